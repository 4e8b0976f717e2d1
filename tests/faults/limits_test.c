// No allocation exceeds a device's limit, whether it is a buffer's, staging or scratch.
#include "tests/faults/rig.h"

#include <stdio.h>

enum {
  LARGE_WORDS = 1 << 18
};

static const uint64_t limits[DEVICES] = {51200, 300000, 70000};
static rig test;
static yoke_buffer *large; // Larger than every limit.
static uint32_t expected[LARGE_WORDS];

static void install_small_devices(void) {
  driver_machine machine = three_devices();
  for (size_t i = 0; i < DEVICES; i++)
    machine.devices[i].allocation_bytes = limits[i];
  driver_install(&machine);
}

TestSuite(limits, .init = install_small_devices, .timeout = 120);

static void open_with(yoke_runtime_options options) {
  rig_open(&test, options);
  OK(yoke_buffer_create(test.runtime, sizeof expected, NULL, &large));
}

// Advances `rows` rows of `columns` words, `pitch` words apart, as one dense range.
static void add_rows(size_t first, size_t columns, size_t rows, size_t pitch) {
  yoke_arg arg =
      yoke_part(large, yoke_rows(first * 4, columns * 4, rows, pitch * 4), YOKE_READ_WRITE);
  arg.layout = rows > 1 ? YOKE_LAYOUT_PACKED : YOKE_LAYOUT_REGION;
  yoke_launch launch = {
      .kernel = test.advance, .range.global = {columns * rows}, .args = &arg, .arg_count = 1};
  OK(yoke_graph_launch(test.graph, &launch, NULL));
  for (size_t row = 0; row < rows; row++)
    for (size_t at = first + row * pitch; at < first + row * pitch + columns; at++)
      expected[at] = advanced(expected[at]);
}

static void add_tiles(size_t words) {
  for (size_t first = 0; first + words <= LARGE_WORDS; first += words)
    add_rows(first, words, 1, 0);
}

static void expect_right_within_limits(uint64_t cap) {
  void *words;
  OK(yoke_host_acquire(large, yoke_all(), YOKE_READ, &words));
  cr_assert_arr_eq(words, expected, sizeof expected);
  for (size_t i = 0; i < DEVICES; i++) {
    uint64_t largest = driver_count().devices[i].largest_allocation;
    cr_assert(largest <= limits[i] && largest <= cap, "device %zu allocated %lu", i, largest);
    cr_assert_eq(rig_totals(&test, i).largest_allocation, largest, "device %zu", i);
  }
  OK(yoke_buffer_release(large));
  rig_close(&test);
}

Test(limits, a_buffer_larger_than_any_allocation_is_worked_on_in_parts) {
  open_with((yoke_runtime_options){0});
  add_tiles(12000);
  add_tiles(7001); // Across the edges of the first tiles.
  OK(rig_run(&test));
  for (size_t i = 0; i < DEVICES; i++)
    cr_assert_gt(driver_count().devices[i].kernels, 0);
  expect_right_within_limits(UINT64_MAX);
}

Test(limits, the_application_can_lower_the_limit) {
  open_with((yoke_runtime_options){.allocation_limit = 20000});
  add_tiles(5000);
  OK(rig_run(&test));
  expect_right_within_limits(20000);
}

Test(limits, the_log_says_when_a_limit_shrank_the_staging) {
  open_with((yoke_runtime_options){0});
  add_tiles(12000);
  OK(rig_run(&test));
  expect_right_within_limits(UINT64_MAX);
  CONTAINS(test.log, "staging");
  CONTAINS(test.log, "alpha");
  CONTAINS(test.log, "51200");
}

Test(limits, a_node_too_large_for_some_devices_goes_to_another) {
  open_with((yoke_runtime_options){0});
  add_tiles(60000);
  OK(rig_run(&test));
  cr_assert_eq(driver_count().devices[BETA].kernels, LARGE_WORDS / 60000);
  expect_right_within_limits(UINT64_MAX);
}

Test(limits, packed_scratch_too_large_for_some_devices_goes_to_another) {
  open_with((yoke_runtime_options){0});
  for (size_t i = 0; i < DEVICES; i++)
    add_rows(i, 100, 200, 101);
  OK(rig_run(&test));
  cr_assert_eq(driver_count().devices[BETA].kernels, DEVICES);
  expect_right_within_limits(UINT64_MAX);
}

Test(limits, a_node_too_large_for_all_is_told_its_size_and_each_limit) {
  open_with((yoke_runtime_options){0});
  yoke_arg arg = yoke_part(large, yoke_bytes(0, 400004), YOKE_READ_WRITE);
  yoke_launch launch = {.kernel = test.advance, .range.global = {1}, .args = &arg, .arg_count = 1};
  OK(yoke_graph_launch(test.graph, &launch, NULL));
  cr_assert_neq(rig_run(&test), YOKE_OK);
  SAYS("400004");
  for (size_t i = 0; i < DEVICES; i++) {
    char limit[32];
    snprintf(limit, sizeof limit, "%lu", limits[i]);
    SAYS(limit);
    SAYS(three_devices().devices[i].name);
  }
  rig_exercise(&test);
  expect_right_within_limits(UINT64_MAX);
}
