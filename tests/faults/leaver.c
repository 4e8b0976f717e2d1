// Runs three nodes and ends without releasing anything, in the way that its first argument names.
// A second argument is the shared library, to be used in place of the one linked in.
#include "base/tuning.h"
#include "tests/driver/driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <yoke.h>

static void *library;
static yoke_runtime *runtime;
static yoke_kernel *kernel;
static yoke_buffer *buffer;
static yoke_graph *graph;
static yoke_stream *stream;

#define API(name) (library ? (__typeof__(name) *)dlsym(library, #name) : (name))

static void require(bool condition) {
  if (condition)
    return;
  fprintf(stderr, "leaver: %s\n", API(yoke_last_error)());
  _exit(1);
}

static void run_three_nodes(void) {
  const char *source = "kernel void count(global uint *x) { x[0]++; }";
  API(yoke_runtime_create)(&(yoke_runtime_options){.policy = YOKE_POLICY_ROUND_ROBIN}, &runtime);
  API(yoke_kernel_create)(runtime, source, "count", NULL, &kernel);
  API(yoke_buffer_create)(runtime, sizeof(uint32_t), NULL, &buffer);
  API(yoke_graph_create)(runtime, &graph);
  yoke_arg arg = yoke_whole(buffer, YOKE_READ_WRITE);
  yoke_launch launch = {.kernel = kernel, .range.global = {1}, .args = &arg, .arg_count = 1};
  for (int i = 0; i < 3; i++)
    API(yoke_graph_launch)(graph, &launch, NULL);
  require(API(yoke_graph_run)(graph) == YOKE_OK);
}

static void release_everything(void) {
  API(yoke_graph_release)(graph);
  API(yoke_buffer_release)(buffer);
  API(yoke_kernel_release)(kernel);
  API(yoke_runtime_release)(runtime);
}

static void exit_in_callback(void *user, yoke_status status, const char *message) {
  (void)user, (void)message;
  exit((int)status);
}

static void leave_work_in_flight(void) {
  size_t stall = driver_arm((driver_fault){DRIVER_STALL, DRIVER_KERNEL, .times = DRIVER_ALWAYS});
  require(API(yoke_graph_submit)(graph, NULL, NULL) == YOKE_OK);
  while (!driver_strikes(stall))
    usleep(1000);
}

static void fork_a_child_that_exits(void) {
  pid_t child = fork();
  if (child == 0) {
    alarm(60);
    exit(0);
  }
  int status;
  require(waitpid(child, &status, 0) == child && status == 0);
}

static yoke_status never_return(void *user, void *const *args) {
  (void)user, (void)args;
  pause();
  return YOKE_OK;
}

static void keep_task(void *user, yoke_task *task, void *const *args) {
  (void)user, (void)task, (void)args;
}

static void leave_work_that_waits_for_the_application(void) {
  require(yoke_host_acquire(buffer, yoke_all(), YOKE_READ, NULL) == YOKE_OK);
  yoke_graph_host(graph, never_return, NULL, NULL, 0, NULL);
  yoke_graph_async(graph, &(yoke_async){.start = keep_task}, NULL);
  require(yoke_graph_submit(graph, NULL, NULL) == YOKE_OK);
}

static yoke_run *last_run;

static void require_last_run_ended(void) {
  require(yoke_run_poll(last_run) == YOKE_OK);
}

// PoCL has never seen this source, so it compiles at the build and again at the launch.
static void submit_first_launch(uint32_t *words, size_t count) {
  char source[128];
  snprintf(source, sizeof source, "kernel void count(global uint *x) { x[get_global_id(0)] = %d; }",
           getpid());
  yoke_runtime_create(NULL, &runtime);
  yoke_kernel_create(runtime, source, "count", NULL, &kernel);
  yoke_buffer_wrap(runtime, words, count * sizeof *words, NULL, &buffer);
  yoke_graph_create(runtime, &graph);
  yoke_arg arg = yoke_whole(buffer, YOKE_DISCARD);
  yoke_launch launch = {.kernel = kernel, .range.global = {count}, .args = &arg, .arg_count = 1};
  for (int i = 0; i < 3; i++)
    yoke_graph_launch(graph, &launch, NULL);
  require(yoke_graph_submit(graph, NULL, &last_run) == YOKE_OK);
}

static void *exit_on_this_thread(void *words) {
  submit_first_launch(words, 1024);
  exit(0);
}

// Its memory is that of `main`, whose frame exit then takes over.
static void leave_a_first_launch(const char *way, uint32_t *words) {
  pthread_t thread;
  setenv("YOKE_DEVICES", "portable", 1);
  atexit(require_last_run_ended);
  if (strcmp(way, "compiling") == 0)
    submit_first_launch(words, 1024);
  else if (pthread_create(&thread, NULL, exit_on_this_thread, words) == 0)
    pthread_join(thread, NULL);
}

static uint64_t launches;

static void require_every_launch_ran(void) {
  require(driver_count().devices[0].kernels == launches);
}

// The last launches are on the short way, with no event and no flush after them.
static void leave_unattended_launches(void) {
  uint32_t word;
  driver_install(&(driver_machine){.platforms = {{.name = "only"}},
                                   .devices = {{.name = "a", .clock = DRIVER_CLOCK_MODELLED}}});
  atexit(require_every_launch_ran); // It runs after any hook that yoke registers.
  yoke_runtime_create(&(yoke_runtime_options){.timing = YOKE_TIMING_SAMPLED}, &runtime);
  yoke_kernel_create(runtime, "kernel void count(global uint *x) { x[0]++; }", "count", NULL,
                     &kernel);
  yoke_buffer_create(runtime, sizeof word, NULL, &buffer);
  yoke_stream_create(runtime, &stream);
  yoke_arg arg = yoke_whole(buffer, YOKE_READ_WRITE);
  yoke_launch launch = {.kernel = kernel, .range.global = {1}, .args = &arg, .arg_count = 1};
  for (; launches < 404; launches++) {
    if (launches % 4 == 0)
      require(yoke_stream_read(stream, buffer, yoke_all(), &word) == YOKE_OK && word == launches);
    require(yoke_stream_launch(stream, &launch) == YOKE_OK);
  }
}

// The drivers' destructors may have run by now, so yoke must not free anything of its own accord.
static void linger_and_require_no_release(void) {
  uint64_t before = driver_count().moments[DRIVER_clReleaseMemObject];
  usleep((YK_TRIM_MILLISECONDS + 500) * 1000);
  require(driver_count().moments[DRIVER_clReleaseMemObject] == before);
}

static void finish_the_stream(void) {
  require(yoke_stream_finish(stream) == YOKE_OK);
}

static void leave_storage_kept_for_reuse(bool waits_at_exit) {
  driver_install(&(driver_machine){.platforms = {{.name = "only"}}, .devices = {{.name = "a"}}});
  atexit(linger_and_require_no_release); // It runs after any hook that yoke registers.
  if (waits_at_exit)
    atexit(finish_the_stream);
  yoke_runtime_create(NULL, &runtime);
  yoke_kernel_create(runtime, "kernel void count(global uint *x) { x[0]++; }", "count", NULL,
                     &kernel);
  yoke_stream_create(runtime, &stream);
  for (int i = 0; i < 3; i++) {
    yoke_buffer_create(runtime, sizeof(uint32_t), NULL, &buffer);
    yoke_arg arg = yoke_whole(buffer, YOKE_READ_WRITE);
    yoke_stream_launch(
        stream,
        &(yoke_launch){.kernel = kernel, .range.global = {1}, .args = &arg, .arg_count = 1});
    require(yoke_stream_finish(stream) == YOKE_OK && yoke_buffer_release(buffer) == YOKE_OK);
    require(yoke_stream_finish(stream) == YOKE_OK); // The engine has then heard of the release.
  }
}

int main(int count, char **arguments) {
  const char *way = count > 1 ? arguments[1] : "return";
  alarm(60);
  uint32_t words[1024];
  if (strstr(way, "compiling"))
    return leave_a_first_launch(way, words), 0;
  if (strcmp(way, "unattended") == 0)
    return leave_unattended_launches(), 0;
  if (strstr(way, "recycling"))
    return leave_storage_kept_for_reuse(strstr(way, "wait")), 0;
  bool on_test_driver = strcmp(way, "pocl") != 0;
  if (on_test_driver)
    driver_install(&(driver_machine){.platforms = {{.name = "only"}},
                                     .devices = {{.name = "a"}, {.name = "b"}}});
  else
    setenv("YOKE_DEVICES", "portable/2", 1);
  if (count > 2 && !(library = dlopen(arguments[2], RTLD_NOW | RTLD_LOCAL)))
    return fprintf(stderr, "leaver: %s\n", dlerror()), 1;
  if (strcmp(way, "release-at-exit") == 0)
    atexit(release_everything); // It runs after any hook that yoke registers.
  run_three_nodes();

  if (strcmp(way, "release") == 0)
    release_everything();
  if (strcmp(way, "busy") == 0)
    leave_work_in_flight();
  if (strcmp(way, "waiting") == 0)
    leave_work_that_waits_for_the_application();
  if (strcmp(way, "fork") == 0)
    fork_a_child_that_exits();
  if (strcmp(way, "callback") == 0) {
    API(yoke_graph_create)(runtime, &graph);
    API(yoke_graph_submit)(graph, &(yoke_run_options){.callback = exit_in_callback}, NULL);
    pause();
  }
  // An OpenCL call on the way out would now hang.
  if (on_test_driver && strcmp(way, "release-at-exit") != 0 && strcmp(way, "waiting") != 0)
    driver_arm((driver_fault){DRIVER_BLOCK, DRIVER_ANY_CALL, .times = DRIVER_ALWAYS});
  if (strcmp(way, "unload") == 0)
    require(library && dlclose(library) == 0);
  if (strcmp(way, "exit") == 0)
    exit(0);
  return 0;
}
