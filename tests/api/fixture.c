#include "tests/api/fixture.h"

#include <stdio.h>
#include <stdlib.h>

extern const char fixture_source[];

enum {
  MOST_HANDLES = 256
};

yoke_runtime *runtime;
yoke_graph *graph;
yoke_buffer *numbers;
char logged[1 << 16];

static yoke_buffer *buffers[MOST_HANDLES];
static yoke_kernel *kernels[MOST_HANDLES], *adder;
static size_t buffer_count, kernel_count;

void open_with(yoke_runtime_options options) {
  if (!options.devices)
    options.devices = getenv("YOKE_TEST_DEVICES") ? getenv("YOKE_TEST_DEVICES") : "portable/2";
  if (!options.cache_path)
    options.cache_path = "off";
  logged[0] = '\0';
  load_drivers_for(options.devices);
  OK(yoke_runtime_create(&options, &runtime));
  OK(yoke_graph_create(runtime, &graph));
  numbers = new_buffer(COUNT * sizeof(int), "numbers");
  adder = kernel_named("add");
}

void open_plain(void) {
  open_with((yoke_runtime_options){0});
}

void open_discrete(void) {
  open_with((yoke_runtime_options){.discrete = 1});
}

void close_all(void) {
  yoke_runtime_release(runtime);
  yoke_graph_release(graph);
  runtime = NULL;
  graph = NULL;
  while (buffer_count)
    yoke_buffer_release(buffers[--buffer_count]);
  while (kernel_count)
    yoke_kernel_release(kernels[--kernel_count]);
}

yoke_buffer *keep_buffer(yoke_buffer *buffer) {
  cr_assert_lt(buffer_count, MOST_HANDLES);
  return buffers[buffer_count++] = buffer;
}

yoke_kernel *keep_kernel(yoke_kernel *kernel) {
  cr_assert_lt(kernel_count, MOST_HANDLES);
  return kernels[kernel_count++] = kernel;
}

yoke_buffer *new_buffer(size_t size, const char *name) {
  yoke_buffer *buffer;
  OK(yoke_buffer_create(runtime, size, &(yoke_buffer_options){.name = name}, &buffer));
  return keep_buffer(buffer);
}

yoke_kernel *kernel_from(const char *source, const char *name, const char *options) {
  yoke_kernel *kernel;
  OK(yoke_kernel_create(runtime, source, name, options, &kernel));
  return keep_kernel(kernel);
}

yoke_kernel *kernel_named(const char *name) {
  return kernel_from(fixture_source, name, NULL);
}

yoke_node launch(yoke_kernel *kernel, yoke_range range, const yoke_arg *args, size_t arg_count) {
  yoke_node node;
  yoke_graph_launch(
      graph, &(yoke_launch){.kernel = kernel, .range = range, .args = args, .arg_count = arg_count},
      &node);
  return node;
}

yoke_node add(yoke_buffer *buffer, int amount) {
  return LAUNCH(adder, COUNT,
                yoke_part(buffer, yoke_bytes(0, COUNT * sizeof(int)), YOKE_READ_WRITE),
                INT(amount));
}

void start_new_graph(void) {
  yoke_graph_release(graph);
  OK(yoke_graph_create(runtime, &graph));
}

int value_at(yoke_buffer *buffer, size_t index) {
  yoke_region region = yoke_bytes(index * sizeof(int), sizeof(int));
  void *data;
  OK(yoke_host_acquire(buffer, region, YOKE_READ, &data));
  int value = *(const int *)data;
  OK(yoke_host_release(buffer, region, YOKE_READ));
  return value;
}

yoke_device_totals totals_of(size_t device) {
  yoke_profile *profile;
  yoke_device_totals totals = {0};
  OK(yoke_runtime_profile(runtime, &profile));
  OK(yoke_profile_device(profile, device, &totals));
  yoke_profile_release(profile);
  totals.name = NULL;
  return totals;
}

static yoke_status pass_gate(void *user, void *const *args) {
  (void)args;
  gate *own = user;
  sem_post(&own->entered);
  sem_wait(&own->opened);
  return YOKE_OK;
}

yoke_node add_gate(gate *own, yoke_buffer *buffer) {
  sem_init(&own->entered, 0, 0);
  sem_init(&own->opened, 0, 0);
  yoke_node node;
  yoke_arg arg = yoke_whole(buffer, YOKE_READ_WRITE);
  OK(yoke_graph_host(graph, pass_gate, own, &arg, 1, &node));
  return node;
}

void collect_log(void *user, yoke_log_level level, const char *message) {
  (void)user;
  (void)level;
  size_t length = strlen(logged);
  snprintf(logged + length, sizeof logged - length, "%s\n", message);
}

size_t occurrences(const char *text, const char *part) {
  size_t count = 0;
  for (; (text = strstr(text, part)); text++)
    count++;
  return count;
}
