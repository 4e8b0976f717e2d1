// Long use leaves memory, threads and descriptors flat. Times are printed, not judged.
#include "tests/faults/scenario.h"

#include <malloc.h>
#include <stdio.h>
#include <uv.h>

// Room for the allocator's caches, and for arrays that reach their largest size late.
enum {
  HEAP_SLACK = 256 << 10,
  RESIDENT_SLACK = 16 << 20,
  BACKLOG_SLACK = 512 << 10 // For spare operations and batches, which follow the longest backlog.
};

typedef struct footprint {
  size_t heap, resident, threads, descriptors;
} footprint;

// Otherwise the driver's store of stale handles would grow at first.
static void install_recycling_devices(void) {
  driver_machine machine = three_devices();
  machine.recycle_handles = true;
  driver_install(&machine);
}

TestSuite(endurance, .init = install_recycling_devices);

static footprint measure(void) {
  struct mallinfo2 heap = mallinfo2();
  footprint taken = {.heap = heap.uordblks + heap.hblkhd,
                     .threads = count_entries("/proc/self/task"),
                     .descriptors = count_entries("/proc/self/fd")};
  cr_assert_eq(uv_resident_set_memory(&taken.resident), 0);
  return taken;
}

static void expect_flat(footprint early) {
  await(count_entries("/proc/self/task") <= early.threads);
  footprint late = measure();
  printf("heap %zu to %zu, resident %zu to %zu, threads %zu to %zu, descriptors %zu to %zu\n",
         early.heap, late.heap, early.resident, late.resident, early.threads, late.threads,
         early.descriptors, late.descriptors);
  cr_assert_leq(late.heap, early.heap + HEAP_SLACK);
  cr_assert_leq(late.resident, early.resident + RESIDENT_SLACK);
  cr_assert_eq(late.descriptors, early.descriptors);
}

// Returns the mean seconds of a cycle.
static double cycle(size_t count) {
  double start = seconds_now();
  for (size_t i = 0; i < count; i++) {
    scenario played = {.seed = i % 10,
                       .nodes = 12,
                       .options = {.policy = YOKE_POLICY_ROUND_ROBIN, .cache_path = "off"},
                       .recoverable = i % 2};
    outcome result = scenario_play(&played);
    cr_assert_eq(result.status, YOKE_OK, "%s", result.message);
  }
  return (seconds_now() - start) / (double)count;
}

Test(endurance, opening_using_and_closing) {
  size_t half = is_long_run() ? 500 : 50;
  scenario_label("a cycle");
  cycle(20);
  footprint early = measure();
  double first = cycle(half), second = cycle(half);
  printf("%zu cycles: %.2f ms each in the first half, %.2f in the second\n", 2 * half, first * 1e3,
         second * 1e3);
  expect_flat(early);
}

enum {
  GRAPH_NODES = 1000
};

// Records a graph and runs it `runs` times. Returns the mean seconds of a node.
static double run_nodes(rig *test, size_t runs) {
  double start = seconds_now();
  for (size_t i = 0; i < GRAPH_NODES; i++)
    rig_advance(test, i % ARRAYS, i % DEVICES);
  for (size_t run = 1; run < runs; run++) {
    OK(yoke_graph_run(test->graph));
    for (size_t i = 0; i < GRAPH_NODES; i++)
      for (uint32_t *word = test->arrays[i % ARRAYS].expected, *end = word + WORDS; word < end;
           word++)
        *word = advanced(*word);
  }
  OK(rig_run(test));
  expect_all_right(test);
  return (seconds_now() - start) / (double)(runs * GRAPH_NODES);
}

Test(endurance, many_nodes_with_sampled_timing) {
  static rig test;
  size_t runs = is_long_run() ? 1000 : 100;
  rig_open(&test, (yoke_runtime_options){.timing = YOKE_TIMING_SAMPLED});
  footprint early = {0};
  printf("microseconds a node, in each tenth of %zu nodes:", 10 * runs * GRAPH_NODES);
  for (int tenth = 0; tenth < 10; tenth++) {
    printf(" %.1f", run_nodes(&test, runs) * 1e6);
    if (tenth == (is_long_run() ? 0 : 5)) // The profile's store of samples is full by now.
      early = measure();
  }
  putchar('\n');
  expect_flat(early);
  uint64_t nodes = 0;
  for (size_t device = 0; device < DEVICES; device++)
    nodes += rig_totals(&test, device).nodes;
  cr_assert_eq(nodes, 10 * runs * GRAPH_NODES);
  rig_close(&test);
}

static rig streamed;

static void add_launch(void) {
  rig_advance(&streamed, 0, YOKE_ANY_DEVICE);
}

static void add_marker(void) {
  OK(yoke_stream_mark(streamed.stream, NULL, NULL));
}

static void add_launch_and_marker(void) {
  add_launch();
  add_marker();
}

// It lacks an argument.
static void add_refused_launch(void) {
  yoke_arg arg = yoke_whole(streamed.arrays[1].buffer, YOKE_READ_WRITE);
  OK(yoke_stream_launch(
      streamed.stream,
      &(yoke_launch){.kernel = streamed.mix, .range.global = {1}, .args = &arg, .arg_count = 1}));
}

static void add_refused_launch_and_marker(void) {
  add_refused_launch();
  add_marker();
}

// A full backlog takes about 2 MB, which is kept for the next. Other programs' load can bring one
// about at any time, so there must have been some before the first measurement.
static void fill_the_backlog(void (*add)(void)) {
  for (int round = 0; round < 16; round++) {
    driver_arm((driver_fault){DRIVER_DELAY,
                              round % 2 ? DRIVER_KERNEL : DRIVER_clEnqueueNDRangeKernel,
                              .nanoseconds = 30000000});
    for (int i = 0; i < 2500; i++)
      add();
    driver_reset();
  }
}

// No marker is waited for until the end. An acquire lets the launches drain before each
// measurement.
static void endure_stream(void (*add)(void), const char *devices, yoke_status ending) {
  size_t count = is_long_run() ? 5000000 : 50000;
  rig_open(&streamed, (yoke_runtime_options){.devices = devices,
                                             .policy = YOKE_POLICY_AUTO,
                                             .timing = YOKE_TIMING_OFF});
  OK(yoke_kernel_build(streamed.advance) || yoke_kernel_build(streamed.mix));
  rig_use_stream(&streamed);
  fill_the_backlog(add);
  footprint early = {0};
  for (int half = 0; half < 2; half++) {
    double start = seconds_now();
    for (size_t i = 0; i < count; i++)
      add();
    expect_right(&streamed, 0);
    printf("%.1f microseconds each\n", (seconds_now() - start) / (double)count * 1e6);
    early = half ? early : measure();
  }
  early.heap += BACKLOG_SLACK;
  expect_flat(early);
  cr_assert_eq(yoke_stream_finish(streamed.stream), ending);
  OK(yoke_stream_finish(streamed.stream));
  expect_all_right(&streamed);
  rig_close(&streamed);
}

Test(endurance, launches_that_nobody_waits_for) {
  endure_stream(add_launch, "alpha", YOKE_OK);
  endure_stream(add_launch, "gpu", YOKE_OK);
}

Test(endurance, markers_that_nobody_waits_for) {
  endure_stream(add_marker, "gpu", YOKE_OK);
  endure_stream(add_launch_and_marker, "gpu", YOKE_OK);
}

Test(endurance, refused_launches_that_nobody_hears_of) {
  endure_stream(add_refused_launch, "gpu", YOKE_ERROR_INVALID);
  endure_stream(add_refused_launch_and_marker, "gpu", YOKE_ERROR_INVALID);
}
