// Works on more data than a GPU has free while another process holds most of its memory.
// Usage: shared_card GIB_OF_DATA
#include <stdio.h>
#include <stdlib.h>
#include <yoke.h>

enum {
  PART_WORDS = 64 << 20,
  ROUNDS = 3
};

static yoke_runtime *runtime;

static void require(yoke_status status) {
  if (status == YOKE_OK)
    return;
  fprintf(stderr, "shared_card: %s\n", yoke_last_error());
  exit(1);
}

static void report(const char *step) {
  yoke_profile *profile;
  yoke_device_totals totals = {0};
  require(yoke_runtime_profile(runtime, &profile));
  require(yoke_profile_device(profile, 0, &totals));
  printf("%s: %lu nodes on the card so far, and at most %lu bytes planned there\n", step,
         totals.nodes, totals.peak_bytes);
  yoke_profile_release(profile);
}

static void add_launch(yoke_graph *graph, yoke_kernel *kernel, yoke_buffer *buffer, size_t first,
                       size_t count, yoke_split split) {
  yoke_arg arg = yoke_part(buffer, yoke_bytes(first * 4, count * 4), YOKE_READ_WRITE);
  arg.slices = &(yoke_slices){.bytes = 4};
  yoke_launch launch = {
      .kernel = kernel, .range.global = {count}, .args = &arg, .arg_count = 1, .split = split};
  require(yoke_graph_launch(graph, &launch, NULL));
}

int main(int count, char **arguments) {
  size_t words = (count > 1 ? strtoul(arguments[1], NULL, 10) : 3) << 28;
  uint32_t *data = calloc(words, sizeof *data), one = 1;
  yoke_kernel *add;
  yoke_buffer *buffer;
  yoke_graph *fill, *parts, *split;
  yoke_runtime_create(&(yoke_runtime_options){.devices = "gpu"}, &runtime);
  yoke_kernel_create(runtime, "kernel void add(global uint *x) { x[get_global_id(0)]++; }", "add",
                     NULL, &add);
  yoke_buffer_wrap(runtime, data, words * sizeof *data, NULL, &buffer);
  yoke_graph_create(runtime, &fill);
  yoke_graph_create(runtime, &parts);
  yoke_graph_create(runtime, &split);
  yoke_graph_fill(fill, buffer, yoke_bytes(0, 64), &one, sizeof one, NULL);
  require(yoke_graph_run(fill));
  report("a fill of 64 bytes");
  for (size_t first = 0; first < words; first += PART_WORDS)
    add_launch(parts, add, buffer, first, PART_WORDS, YOKE_SPLIT_NONE);
  add_launch(split, add, buffer, 0, words, YOKE_SPLIT_X);
  for (int round = 0; round < ROUNDS; round++)
    require(yoke_graph_run(parts));
  report("launches on parts");
  for (int round = 0; round < ROUNDS; round++)
    require(yoke_graph_run(split));
  report("split launches");
  require(yoke_buffer_release(buffer));
  size_t wrong = 0;
  for (size_t i = 0; data && i < words; i++)
    wrong += data[i] != 2 * ROUNDS + (uint32_t)(i < 16);
  printf("%zu wrong words\n", wrong);
  free(data);
  return wrong != 0;
}
