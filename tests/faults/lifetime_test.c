// However the handles are released, the last release writes the profile once and frees everything.
#include "tests/faults/reports.h"
#include "tests/faults/rig.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
  RUNTIME,
  KERNEL,
  BUFFER,
  GRAPH,
  RUN,
  HANDLES
};
enum {
  NODES = 3
};

static reports report;
static yoke_runtime *runtime;
static yoke_kernel *kernel;
static yoke_buffer *buffer;
static yoke_graph *graph;
static yoke_run *run;
static uint32_t word;
static atomic_bool others_released;

static void set_up(void) {
  install_three_devices();
  warm_up();
  driver_arm(
      (driver_fault){DRIVER_DELAY, DRIVER_KERNEL, .times = DRIVER_ALWAYS, .nanoseconds = 1000000});
}

TestSuite(lifetime, .init = set_up, .timeout = 120);

// Leaves a run in flight that crosses the devices, with an optional host node at its end.
static void start(bool wrapped, yoke_run_callback *callback, yoke_host_function *last) {
  reports_open(&report);
  yoke_runtime_options options = {
      .policy = YOKE_POLICY_ROUND_ROBIN, .profile_path = report.path, .cache_path = "off"};
  word = 0;
  yoke_runtime_create(&options, &runtime);
  yoke_kernel_create(runtime, kernel_source, "advance", NULL, &kernel);
  if (wrapped)
    yoke_buffer_wrap(runtime, &word, sizeof word, NULL, &buffer);
  else
    yoke_buffer_create(runtime, sizeof word, NULL, &buffer);
  yoke_graph_create(runtime, &graph);
  yoke_arg arg = yoke_whole(buffer, YOKE_READ_WRITE);
  yoke_launch launch = {.kernel = kernel, .range.global = {1}, .args = &arg, .arg_count = 1};
  for (int i = 0; i < NODES; i++)
    yoke_graph_launch(graph, &launch, NULL);
  if (last)
    yoke_graph_host(graph, last, NULL, &arg, 1, NULL);
  OK(yoke_graph_submit(graph, &(yoke_run_options){.callback = callback}, &run));
}

static void release(size_t handle) {
  if (handle == RUNTIME)
    yoke_runtime_release(runtime);
  else if (handle == KERNEL)
    yoke_kernel_release(kernel);
  else if (handle == BUFFER)
    yoke_buffer_release(buffer);
  else if (handle == GRAPH)
    yoke_graph_release(graph);
  else
    yoke_run_release(run);
}

static void expect_ended_once(bool wrapped) {
  cr_assert_eq(reports_writes(&report), 1);
  cr_assert_eq(reports_rows(&report, "report.csv"), NODES);
  cr_assert_eq(count_entries(report.folder), 1);
  cr_assert(!wrapped || word == advanced(advanced(advanced(0))));
  cr_assert_eq(driver_count().live[DRIVER_QUEUE], 0);
  expect_driver_clean(PATIENCE);
  reports_close(&report);
}

Test(lifetime, handles_are_released_in_any_order_with_work_in_flight) {
  for (size_t permutation = 0; permutation < 120; permutation++) {
    bool wrapped = permutation % 7 < 3;
    start(wrapped, NULL, NULL);
    size_t left[HANDLES] = {RUNTIME, KERNEL, BUFFER, GRAPH, RUN};
    for (size_t count = HANDLES, digits = permutation; count > 0; digits /= count--) {
      cr_assert_eq(reports_writes(&report), 0, "order %zu, %zu handles left", permutation, count);
      release(left[digits % count]);
      left[digits % count] = left[count - 1];
    }
    expect_ended_once(wrapped);
  }
}

Test(lifetime, each_retain_needs_its_release) {
  start(true, NULL, NULL);
  yoke_runtime_retain(runtime);
  yoke_kernel_retain(kernel);
  yoke_buffer_retain(buffer);
  yoke_graph_retain(graph);
  yoke_run_retain(run);
  for (size_t i = 0; i < 2 * (size_t)HANDLES; i++) {
    cr_assert_eq(reports_writes(&report), 0);
    release(i % HANDLES);
  }
  expect_ended_once(true);
}

static void *release_the_next(void *barrier) {
  static atomic_size_t next;
  size_t handle = next++ % HANDLES;
  pthread_barrier_wait(barrier);
  release(handle);
  return NULL;
}

Test(lifetime, handles_are_released_by_several_threads_at_once) {
  pthread_barrier_t barrier;
  pthread_barrier_init(&barrier, NULL, HANDLES);
  for (int round = 0; round < 30; round++) {
    start(round % 2, NULL, NULL);
    pthread_t threads[HANDLES];
    for (size_t i = 0; i < HANDLES; i++)
      cr_assert_eq(pthread_create(&threads[i], NULL, release_the_next, &barrier), 0);
    for (size_t i = 0; i < HANDLES; i++)
      pthread_join(threads[i], NULL);
    expect_ended_once(round % 2);
  }
}

static void release_all_inside(void) {
  while (!others_released)
    nap();
  for (size_t handle = 0; handle < RUN; handle++)
    release(handle);
}

static void release_in_callback(void *user, yoke_status status, const char *message) {
  (void)user, (void)status, (void)message;
  release_all_inside();
}

static yoke_status release_in_host_function(void *user, void *const *args) {
  (void)user, (void)args;
  release_all_inside();
  return YOKE_OK;
}

static void expect_deferred_end(yoke_run_callback *callback, yoke_host_function *last) {
  size_t threads = count_entries("/proc/self/task");
  start(true, callback, last);
  release(RUN);
  others_released = true;
  await(count_entries("/proc/self/task") <= threads);
  cr_assert_eq(reports_writes(&report), 1);
  cr_assert_eq(reports_rows(&report, "report.csv"), NODES + (last != NULL));
  cr_assert_eq(word, advanced(advanced(advanced(0))));
  expect_driver_clean(PATIENCE);
  reports_close(&report);
}

static void start_driver_threads(void) {
  start(false, NULL, NULL);
  for (size_t handle = 0; handle < HANDLES; handle++)
    release(handle);
  expect_ended_once(false);
}

Test(lifetime, the_last_release_may_be_in_a_callback, .init = start_driver_threads) {
  expect_deferred_end(release_in_callback, NULL);
}

Test(lifetime, the_last_release_may_be_in_a_host_function, .init = start_driver_threads) {
  expect_deferred_end(NULL, release_in_host_function);
}

// Each way to a device takes one reference to its context, and so ends in one report.
Test(lifetime, every_kind_of_selector_ends_in_one_report) {
  static const struct {
    const char *selector;
    size_t devices;
  } ways[] = {{"all", 3}, {"gpu", 2}, {"1", 1}, {"gamma/2", 2}, {"gamma/3+1", 2}, {"alpha*2", 2}};
  for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
    rig test;
    reports_open(&report);
    rig_open(&test,
             (yoke_runtime_options){.devices = ways[i].selector, .profile_path = report.path});
    for (size_t node = 0; node < NODES; node++)
      rig_advance(&test, 0, node % ways[i].devices);
    OK(rig_run(&test));
    cr_assert_eq(driver_count().live[DRIVER_CONTEXT], ways[i].devices, "%s", ways[i].selector);
    rig_release(&test);
    expect_ended_once(false);
  }
}

Test(lifetime, two_runtimes_keep_their_work_and_their_reports_apart) {
  static rig first, second;
  reports_open(&report);
  rig_open(&first, (yoke_runtime_options){.profile_path = report.path});
  rig_open(&second, (yoke_runtime_options){.profile_path = report.path});
  rig_advance(&first, 0, ALPHA);
  for (size_t i = 0; i < 9; i++)
    rig_advance(&second, 0, i % DEVICES);
  yoke_run *in_flight = rig_submit(&second, (yoke_run_options){0});
  OK(rig_run(&first));
  expect_right(&first, 0);
  rig_release(&first);
  OK(finish(in_flight));
  expect_right(&second, 0);
  rig_close(&second);
  cr_assert_eq(reports_writes(&report), 1);
  cr_assert_eq(reports_rows(&report, "report.csv"), 1);
  cr_assert_eq(reports_rows(&report, "report.2.csv"), 9);
  reports_close(&report);
}
