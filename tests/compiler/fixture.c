#include "tests/compiler/fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

yoke_runtime *runtime;
size_t builds;

static void count_builds(void *user, yoke_log_level level, const char *message) {
  (void)user;
  (void)level;
  __atomic_fetch_add(&builds, strstr(message, "built a program") != NULL, __ATOMIC_RELAXED);
}

void start_with(yoke_runtime_options options) {
  const char *devices = options.devices ? options.devices : getenv("YOKE_TEST_DEVICES");
  options.devices = devices ? devices : "portable/2";
  options.policy = options.policy ? options.policy : YOKE_POLICY_ROUND_ROBIN;
  options.cache_path = options.cache_path ? options.cache_path : "off";
  options.log = count_builds;
  builds = 0;
  load_drivers_for(options.devices);
  OK(yoke_runtime_create(&options, &runtime));
  cr_assert_eq(chdir(scratch_path("")), 0);
}

void start(void) {
  start_with((yoke_runtime_options){0});
}

void stop(void) {
  yoke_runtime_release(runtime);
  runtime = NULL;
}

yoke_kernel *create(const char *source, const char *options) {
  yoke_kernel *kernel;
  OK(yoke_kernel_create(runtime, source, "k", options, &kernel));
  return kernel;
}

yoke_status run(yoke_kernel *kernel, yoke_split split, const yoke_arg *more, int out[ITEMS]) {
  yoke_buffer *buffer;
  yoke_graph *graph;
  OK(yoke_buffer_wrap(runtime, out, ITEMS * sizeof(int), NULL, &buffer));
  OK(yoke_graph_create(runtime, &graph));
  yoke_slices each = {.bytes = sizeof(int)};
  yoke_arg args[] = {yoke_sliced(buffer, YOKE_READ_WRITE, &each), more ? *more : (yoke_arg){0}};
  yoke_launch launch = {.kernel = kernel,
                        .range = {.global = {ITEMS}, .local = {GROUP}},
                        .args = args,
                        .arg_count = more ? 2 : 1,
                        .split = split};
  OK(yoke_graph_launch(graph, &launch, NULL));
  yoke_status status = yoke_graph_run(graph);
  char *message = strdup(yoke_last_error());
  yoke_graph_release(graph);
  OK(yoke_buffer_release(buffer));
  if (status != YOKE_OK)
    yoke_fail(status, "%s", message);
  free(message);
  return status;
}

void expect_all(yoke_kernel *kernel, yoke_split split, const yoke_arg *more, int expected) {
  int out[ITEMS] = {0};
  cr_assert_eq(run(kernel, split, more, out), YOKE_OK, "where %d is due: %s", expected,
               yoke_last_error());
  for (size_t i = 0; i < ITEMS; i++)
    cr_assert_eq(out[i], expected, "item %zu has %d, not %d", i, out[i], expected);
  yoke_kernel_release(kernel);
}

void expect_refusal(yoke_kernel *kernel, const char *text) {
  FAILS(yoke_kernel_build(kernel), YOKE_ERROR_BUILD, text);
  yoke_kernel_release(kernel);
}

bool compiler_has(const char *options, const char *feature) {
  char source[512];
  snprintf(source, sizeof source, "#if %s\nkernel void k(global int *x) {}\n#endif", feature);
  yoke_kernel *kernel = create(source, options);
  bool has = yoke_kernel_build(kernel) == YOKE_OK;
  yoke_kernel_release(kernel);
  return has;
}

bool is_platform(const char *name) {
  yoke_device_info info = {0};
  OK(yoke_runtime_device(runtime, 0, &info));
  return strstr(info.platform, name) != NULL;
}
