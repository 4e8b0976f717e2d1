// A device that has less memory than it reports is used up to what it has.
#include "tests/faults/rig.h"

#include <stdlib.h>

enum {
  USABLE = 1 << 20,
  PART_WORDS = USABLE / 16 // Four parts fill the device.
};

static rig test;
static uint32_t *words, *expected;
static size_t word_count;
static yoke_buffer *large;

static void install_shared_card(void) {
  driver_install(&(driver_machine){
      .platforms = {{.name = "only"}},
      .devices = {{.name = "card", .memory_bytes = (uint64_t)16 << 30, .usable_bytes = USABLE}}});
}

TestSuite(capacity, .init = install_shared_card, .timeout = 120);

static void open_with(size_t count, yoke_runtime_options options) {
  rig_open(&test, options);
  words = calloc(word_count = count, sizeof *words);
  expected = calloc(count, sizeof *words);
  for (uint32_t i = 0; i < count; i++)
    words[i] = expected[i] = i;
  OK(yoke_buffer_wrap(test.runtime, words, count * sizeof *words, NULL, &large));
}

static void check_and_close(void) {
  OK(yoke_buffer_release(large));
  cr_assert_arr_eq(words, expected, word_count * sizeof *words);
  cr_assert_not(rig_device(&test, 0).lost);
  expect_all_right(&test);
  rig_close(&test);
  free(words);
  free(expected);
}

static yoke_region words_at(size_t first, size_t count) {
  return yoke_bytes(first * sizeof *words, count * sizeof *words);
}

static void advance_part(size_t first, size_t count, yoke_split split) {
  yoke_arg arg = yoke_part(large, words_at(first, count), YOKE_READ_WRITE);
  arg.slices = &(yoke_slices){.bytes = sizeof *words};
  yoke_launch launch = {.kernel = test.advance,
                        .range.global = {count},
                        .args = &arg,
                        .arg_count = 1,
                        .split = split};
  OK(yoke_graph_launch(test.graph, &launch, NULL));
  for (size_t i = first; i < first + count; i++)
    expected[i] = advanced(expected[i]);
}

static uint64_t refusals(void) {
  return driver_count().devices[0].refused_enqueues;
}

Test(capacity, it_evicts_and_remembers_the_limit) {
  enum {
    PARTS = 24
  };
  open_with((size_t)PARTS * PART_WORDS, (yoke_runtime_options){0});
  uint64_t learning = 0;
  for (int round = 0; round < 3; round++) {
    for (size_t part = 0; part < PARTS; part++)
      advance_part(part * PART_WORDS, PART_WORDS, YOKE_SPLIT_NONE);
    OK(rig_run(&test));
    learning = round ? learning : refusals();
  }
  cr_assert(learning > 0 && learning < 10, "%lu refusals", learning);
  cr_assert_eq(refusals(), learning);
  cr_assert_eq(driver_count().devices[0].kernels, (size_t)3 * PARTS);
  check_and_close();
}

Test(capacity, a_node_that_needs_all_of_it_evicts_everything_else) {
  open_with((size_t)8 * PART_WORDS, (yoke_runtime_options){0});
  rig_exercise(&test);
  rig_advance(&test, 0, 0);
  advance_part(PART_WORDS, (size_t)4 * PART_WORDS, YOKE_SPLIT_NONE);
  OK(rig_run(&test));
  check_and_close();
}

Test(capacity, a_split_launch_is_cut_again_and_earlier_nodes_are_not_repeated) {
  open_with((size_t)20 * PART_WORDS, (yoke_runtime_options){0});
  rig_advance_on_host(&test, 0);
  OK(yoke_node_after(test.graph, rig_advance(&test, 0, 0), 0));
  advance_part(0, 64, YOKE_SPLIT_NONE);
  advance_part(0, word_count, YOKE_SPLIT_X);
  OK(yoke_node_after(test.graph, rig_advance(&test, 0, 0), 1));
  OK(rig_run(&test));
  cr_assert_eq(test.arrays[0].host_calls, 1);
  check_and_close();
}

Test(capacity, a_node_that_cannot_fit_fails_with_the_drivers_words_and_later_ones_run) {
  open_with((size_t)5 * PART_WORDS, (yoke_runtime_options){0});
  advance_part(0, word_count, YOKE_SPLIT_NONE);
  FAILS(rig_run(&test), YOKE_ERROR_MEMORY, "CL_MEM_OBJECT_ALLOCATION_FAILURE");
  const uint8_t pattern[] = {1, 2, 3, 4, 5};
  OK(yoke_graph_fill(test.graph, large, yoke_all(), pattern, sizeof pattern, NULL));
  for (size_t i = 0; i < word_count * sizeof *words; i++)
    ((uint8_t *)expected)[i] = pattern[i % sizeof pattern];
  advance_part(7, (size_t)3 * PART_WORDS, YOKE_SPLIT_NONE);
  OK(rig_run(&test));
  check_and_close();
}

Test(capacity, a_refusal_that_passes_costs_nothing) {
  open_with(PART_WORDS, (yoke_runtime_options){0});
  size_t fault = driver_arm((driver_fault){.effect = DRIVER_FAIL, .moment = DRIVER_clCreateBuffer});
  rig_exercise(&test);
  advance_part(0, PART_WORDS, YOKE_SPLIT_NONE);
  OK(rig_run(&test));
  cr_assert_eq(driver_strikes(fault), 1);
  check_and_close();
}

Test(capacity, a_small_fill_takes_little_of_a_large_buffer) {
  open_with((size_t)4 << 20, (yoke_runtime_options){0});
  for (uint32_t at = 1000; at < word_count; at += word_count / 3) {
    OK(yoke_graph_fill(test.graph, large, words_at(at, 16), &at, sizeof at, NULL));
    OK(rig_run(&test));
    for (size_t i = at; i < at + 16; i++)
      expected[i] = at;
  }
  cr_assert_eq(refusals(), 0);
  cr_assert_leq(rig_totals(&test, 0).peak_bytes, USABLE / 2);
  check_and_close();
}

enum {
  SIDE = 1024
};

static yoke_region columns_at(size_t first, size_t count) {
  return yoke_rows(first * sizeof *words, count * sizeof *words, SIDE, SIDE * sizeof *words);
}

// Between regions of as many words, in the order of their rows.
static void copy_words(yoke_region to, yoke_region from) {
  OK(yoke_graph_copy(test.graph, large, to, large, from, NULL));
  for (size_t at = 0; at < to.rows * to.row_bytes; at += sizeof *words)
    expected[(to.offset + at / to.row_bytes * to.pitch + at % to.row_bytes) / sizeof *words] =
        expected[(from.offset + at / from.row_bytes * from.pitch + at % from.row_bytes) /
                 sizeof *words];
}

Test(capacity, copies_of_any_shape_run_under_a_cap) {
  open_with((size_t)2 * SIDE * SIDE, (yoke_runtime_options){.memory_limit = 64 << 10});
  size_t second = (size_t)SIDE * SIDE;
  copy_words(words_at(second, SIDE), columns_at(3, 1));
  OK(yoke_node_pin(test.graph, 0, 0));
  copy_words(columns_at(5, 1), words_at(second + 7, SIDE));
  copy_words(columns_at(second + 9, 2), columns_at(4, 2));
  OK(rig_run(&test));
  cr_assert_eq(driver_count().devices[0].kernels, 3);
  copy_words(words_at(second, (size_t)300 * SIDE), columns_at(0, 300));
  copy_words(yoke_rows(0, 1200, 700, 4000), yoke_rows(second * 4, 2800, 300, 4096));
  OK(rig_run(&test));
  cr_assert_leq(rig_totals(&test, 0).peak_bytes, 64 << 10);
  check_and_close();
}

Test(capacity, a_split_launch_on_a_column_gets_work_groups_that_fit_a_cap) {
  open_with((size_t)SIDE * SIDE, (yoke_runtime_options){.memory_limit = 64 << 10});
  yoke_kernel *tile;
  OK(yoke_kernel_create(test.runtime, kernel_source, "tile", NULL, &tile));
  yoke_arg args[] = {yoke_part(large, columns_at(0, 1), YOKE_READ_WRITE),
                     yoke_value(&(uint32_t){SIDE}, sizeof(uint32_t))};
  args[0].slices = &(yoke_slices){.bytes = sizeof *words, .step = SIDE * sizeof *words};
  yoke_launch launch = {.kernel = tile,
                        .range.global = {1, SIDE},
                        .args = args,
                        .arg_count = 2,
                        .split = YOKE_SPLIT_Y};
  OK(yoke_graph_launch(test.graph, &launch, NULL));
  OK(rig_run(&test));
  for (size_t i = 0; i < word_count; i += SIDE)
    expected[i] = advanced(expected[i]);
  yoke_kernel_release(tile);
  check_and_close();
}

static yoke_buffer *advance_a_new_buffer(void) {
  yoke_buffer *buffer;
  uint32_t *found;
  OK(yoke_buffer_create(test.runtime, 1000 * sizeof *found, NULL, &buffer));
  yoke_arg arg = yoke_whole(buffer, YOKE_READ_WRITE);
  yoke_launch launch = {
      .kernel = test.advance, .range.global = {1000}, .args = &arg, .arg_count = 1};
  OK(yoke_graph_launch(test.graph, &launch, NULL));
  OK(rig_run(&test));
  OK(yoke_host_acquire(buffer, yoke_all(), YOKE_READ, (void **)&found));
  cr_assert_eq(found[999], advanced(0), "a new buffer is zeros, whatever its storage held");
  OK(yoke_host_release(buffer, yoke_all(), YOKE_READ));
  return buffer;
}

Test(capacity, a_loop_that_releases_its_buffers_reuses_their_storage_and_then_gives_it_back) {
  rig_open(&test, (yoke_runtime_options){0});
  rig_advance(&test, 0, 0);
  OK(rig_run(&test));
  expect_right(&test, 0);
  const driver_counts before = driver_count();
  for (size_t turn = 0; turn < 20; turn++) {
    yoke_buffer *buffers[3];
    for (size_t i = 0; i < 3; i++)
      buffers[i] = advance_a_new_buffer();
    for (size_t i = 0; i < 3; i++)
      OK(yoke_buffer_release(buffers[i]));
  }
  cr_expect_leq(
      driver_count().moments[DRIVER_clCreateBuffer] - before.moments[DRIVER_clCreateBuffer], 20);
  await(driver_count().live[DRIVER_BUFFER] == before.live[DRIVER_BUFFER]);
  rig_close(&test);
}
