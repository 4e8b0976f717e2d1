// On real hardware: a kernel that faults on the GPU gives an error, and the same runtime then
// finishes other work on the CPU. It needs a GPU with memory protection, and a CPU driver.
#include <stdio.h>
#include <yoke.h>

enum {
  WORDS = 1024
};

static const char source[] =
    "kernel void wild(global uint *x, ulong far) { x[far + get_global_id(0)] = 1; }\n"
    "kernel void tame(global uint *x, ulong n) { x[get_global_id(0)] += n + get_global_id(0); }\n";

static size_t find_device(const yoke_runtime *runtime, yoke_capability kind) {
  for (size_t device = 0; device < yoke_runtime_device_count(runtime); device++) {
    yoke_device_info info = {.struct_size = sizeof info};
    if (yoke_runtime_device(runtime, device, &info) == YOKE_OK && (info.capabilities & kind))
      return device;
  }
  return YOKE_ANY_DEVICE;
}

// Launches a kernel over `words` and brings the result back to them.
static yoke_status launch(yoke_runtime *runtime, const char *name, uint32_t *words, uint64_t value,
                          size_t device) {
  yoke_kernel *kernel;
  yoke_buffer *buffer;
  yoke_graph *graph;
  yoke_node node = 0;
  yoke_kernel_create(runtime, source, name, NULL, &kernel);
  yoke_buffer_wrap(runtime, words, WORDS * sizeof *words, NULL, &buffer);
  yoke_graph_create(runtime, &graph);
  yoke_arg args[] = {yoke_whole(buffer, YOKE_READ_WRITE), yoke_value(&value, sizeof value)};
  yoke_graph_launch(
      graph,
      &(yoke_launch){.kernel = kernel, .range.global = {WORDS}, .args = args, .arg_count = 2},
      &node);
  yoke_node_pin(graph, node, device);
  yoke_status status = yoke_graph_run(graph);
  printf("%s: %s\n", name, status ? yoke_last_error() : yoke_status_text(status));
  yoke_graph_release(graph);
  yoke_kernel_release(kernel);
  yoke_status write_back = yoke_buffer_release(buffer);
  return status ? status : write_back;
}

static const char *check(yoke_runtime *runtime, size_t gpu) {
  static uint32_t doomed[WORDS], words[WORDS];
  if (launch(runtime, "tame", words, 1, gpu))
    return "the GPU does not work to begin with";
  if (launch(runtime, "wild", doomed, (uint64_t)1 << 44, gpu) != YOKE_ERROR_DEVICE)
    return "the fault was not reported as a device's failure";
  yoke_device_info info = {.struct_size = sizeof info};
  if (yoke_runtime_device(runtime, gpu, &info) || !info.lost)
    return "the GPU was not dropped";
  if (launch(runtime, "tame", words, 2, YOKE_ANY_DEVICE))
    return "later work failed";
  for (uint32_t i = 0; i < WORDS; i++)
    if (words[i] != 3 + 2 * i)
      return "later work is wrong";
  return NULL;
}

int main(void) {
  yoke_runtime *runtime;
  if (yoke_runtime_create(&(yoke_runtime_options){.cache_path = "off"}, &runtime))
    return printf("FAIL: %s\n", yoke_last_error()), 1;
  size_t gpu = find_device(runtime, YOKE_DEVICE_GPU);
  if (gpu == YOKE_ANY_DEVICE || find_device(runtime, YOKE_DEVICE_CPU) == YOKE_ANY_DEVICE) {
    yoke_runtime_release(runtime);
    return puts("SKIP: this needs a GPU and a CPU device"), 0;
  }
  const char *problem = check(runtime, gpu);
  yoke_runtime_release(runtime);
  printf("%s\n", problem ? problem : "PASS");
  return problem != NULL;
}
