// Long use leaves memory, threads and descriptors flat. Times are printed, not judged.
#include "tests/faults/scenario.h"

#include <malloc.h>
#include <stdio.h>
#include <uv.h>

// Room for the allocator's caches, and for arrays that reach their largest size late.
enum {
  HEAP_SLACK = 256 << 10,
  RESIDENT_SLACK = 16 << 20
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
