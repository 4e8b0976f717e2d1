// Short launches that a stream repeats share a job, and each still behaves as it would alone.
#include "tests/faults/scenario.h"
#include "tests/support/coalescing.h"
#include "tests/support/seed.h"
#include "tests/support/spinning.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

enum {
  PART = 64,
  LONGEST_PERIOD = 20
};

// What it touches depends on `first`, and not on `added`.
static const char part_source[] =
    "kernel void advance_part(global uint *words, uint first, uint added) {\n"
    "  size_t i = first + get_global_id(0);\n"
    "  words[i] = words[i] * 3 + added;\n"
    "}\n";

static rig test;
static yoke_kernel *advance_part;
static yoke_stream *second;

static void set_up(void) {
  install_three_modelled_devices();
  warm_up();
  spinning_force(false);
  coalescing_allow();
}

TestSuite(coalescing, .init = set_up, .timeout = 600);

static void open_rig(yoke_runtime_options options) {
  driver_reset();
  options.policy = YOKE_POLICY_AUTO;
  options.fusion = options.fusion ? options.fusion : YOKE_FUSION_FORCE;
  options.analyser = "compiler/analyser/yoke-analyser";
  rig_open(&test, options);
  rig_use_stream(&test);
  OK(yoke_stream_create(test.runtime, &second));
  OK(yoke_kernel_create(test.runtime, part_source, "advance_part", NULL, &advance_part));
}

static void close_rig(void) {
  yoke_kernel_release(advance_part);
  yoke_stream_release(second);
  rig_close(&test);
}

static size_t count_joined(void (*round)(void), int times) {
  coalescing_take_count();
  while (times--)
    round();
  OK(yoke_stream_finish(test.stream));
  return coalescing_take_count();
}

// The round is repeated until it has just begun to be coalesced, and so will be again. Only a long
// burst is held back however slow the machine is.
static void repeat_until_coalesced(void (*round)(void), size_t launches) {
  double since = seconds_now();
  do {
    while (count_joined(round, 1)) {
    }
    count_joined(round, 8);
    cr_assert(seconds_now() - since < PATIENCE, "nothing was coalesced");
  } while (count_joined(round, 1) < launches);
}

static void advance_on(yoke_stream *stream, size_t target) {
  yoke_stream *own = test.stream;
  test.stream = stream;
  rig_advance(&test, target, YOKE_ANY_DEVICE);
  test.stream = own;
}

static void advance_a_part(size_t target, uint32_t first, uint32_t added) {
  for (uint32_t *word = test.arrays[target].expected + first, *end = word + PART; word < end;
       word++)
    *word = *word * 3 + added;
  yoke_arg args[] = {yoke_whole(test.arrays[target].buffer, YOKE_READ_WRITE),
                     yoke_value(&first, sizeof first), yoke_value(&added, sizeof added)};
  OK(yoke_stream_launch(test.stream, &(yoke_launch){.kernel = advance_part,
                                                    .range.global = {PART},
                                                    .args = args,
                                                    .arg_count = 3}));
}

static void fill(size_t target, uint32_t word) {
  for (size_t i = 0; i < WORDS; i++)
    test.arrays[target].expected[i] = word;
  OK(yoke_stream_fill(test.stream, test.arrays[target].buffer, yoke_all(), &word, sizeof word));
}

// ---- Random loops

static struct {
  uint64_t random;
  size_t period, position, launches;
  struct {
    size_t kind, target, source;
  } steps[LONGEST_PERIOD];
} loop;

static size_t below(size_t bound) {
  return random_below(&loop.random, bound);
}

static void take_step(void) {
  size_t index = loop.position++ % loop.period, target = loop.steps[index].target;
  loop.launches++;
  switch (loop.steps[index].kind) {
  case 0:
    fill(target, (uint32_t)below(1000));
    break;
  case 1:
    rig_advance(&test, target, YOKE_ANY_DEVICE);
    break;
  case 2:
  case 3:
    rig_mix(&test, target, loop.steps[index].source, YOKE_ANY_DEVICE);
    break;
  default:
    advance_a_part(target, PART, (uint32_t)below(1000));
  }
}

// Each must come after the launches before it, and before those after it.
static void interrupt(size_t target) {
  uint32_t *expected = test.arrays[target].expected, word = (uint32_t)below(1000);
  yoke_buffer *buffer = test.arrays[target].buffer;
  yoke_region one = yoke_bytes(PART * sizeof word, sizeof word);
  switch (below(7)) {
  case 0:
    advance_on(second, target);
    loop.launches++;
    break;
  case 1:
    advance_on(NULL, target);
    OK(yoke_graph_submit(test.graph, NULL, NULL));
    yoke_graph_release(test.graph);
    OK(yoke_graph_create(test.runtime, &test.graph));
    loop.launches++;
    break;
  case 2:
    expect_right(&test, target);
    break;
  case 3:
    OK(yoke_stream_read(below(2) ? second : test.stream, buffer, one, &word));
    cr_assert_eq(word, expected[PART]);
    break;
  case 4:
    OK(yoke_host_acquire(buffer, yoke_all(), YOKE_READ_WRITE, NULL));
    take_step(); // It may have to wait for the hold.
    OK(yoke_host_release(buffer, yoke_all(), YOKE_READ_WRITE));
    break;
  case 5: // In the place of a step, with other bytes to touch or another buffer.
    advance_a_part(loop.steps[loop.position++ % loop.period].target, 2 * PART, word);
    loop.launches++;
    break;
  default:
    loop.steps[loop.position % loop.period].target = target;
    loop.steps[loop.position % loop.period].source = (target + 1) % ARRAYS;
  }
}

static void run_loop(uint64_t seed, yoke_runtime_options options) {
  loop.random = seed;
  loop.period = 1 + below(options.fusion == YOKE_FUSION_OFF ? LONGEST_PERIOD : 4);
  loop.position = loop.launches = 0;
  for (size_t i = 0; i < loop.period; i++) {
    // A fill cannot work in place on the arrays, and would keep gamma waiting for their copies.
    loop.steps[i].kind = strcmp(options.devices, "gamma") == 0 ? 1 + below(5) : below(6);
    loop.steps[i].target = below(ARRAYS);
    loop.steps[i].source = (loop.steps[i].target + 1 + below(ARRAYS - 1)) % ARRAYS;
  }
  open_rig(options);
  coalescing_take_count();
  uint64_t joined = 0, lengths = seed;
  for (double since = seconds_now(); joined < 100; joined += coalescing_take_count()) {
    cr_assert(seconds_now() - since < PATIENCE, "nothing was coalesced with seed %lu", seed);
    OK(yoke_stream_finish(test.stream));
    for (size_t count = COALESCING_BURST + random_below(&lengths, COALESCING_BURST); count; count--)
      take_step();
  }
  for (int round = 0; round < (options.fusion == YOKE_FUSION_OFF ? 60 : 2); round++) {
    for (size_t count = 100 + below(100); count; count--)
      take_step();
    interrupt(below(ARRAYS));
  }
  OK(yoke_stream_finish(test.stream));
  OK(yoke_stream_finish(second));
  expect_all_right(&test);
  cr_assert_eq(rig_totals(&test, 0).nodes, loop.launches, "seed %lu", seed);
  close_rig();
}

Test(coalescing, random_loops_keep_their_order_with_all_other_work) {
  for (uint64_t i = 0; i < (is_long_run() ? 90 : 6); i++)
    run_loop(seed_offset() + i, (yoke_runtime_options){.devices = i % 2 ? "gamma" : "alpha",
                                                       .fusion = YOKE_FUSION_OFF});
}

Test(coalescing, so_do_fused_ones_with_cores_to_spare) {
  spinning_force(true);
  for (uint64_t i = 0; i < (is_long_run() ? 20 : 1); i++)
    run_loop(seed_offset() + i, (yoke_runtime_options){.devices = i % 2 ? "gamma" : "alpha"});
}

static void advance_a_chain(void) {
  for (size_t i = 0; i < 5; i++) {
    rig_advance(&test, 0, YOKE_ANY_DEVICE);
    rig_mix(&test, 1, 0, YOKE_ANY_DEVICE);
    rig_mix(&test, 0, 1, YOKE_ANY_DEVICE);
  }
}

Test(coalescing, a_chain_moves_on_when_its_device_refuses_a_launch) {
  open_rig((yoke_runtime_options){.devices = "gpu", .fusion = YOKE_FUSION_OFF});
  repeat_until_coalesced(advance_a_chain, 15);
  size_t fault = driver_arm((driver_fault){DRIVER_FAIL, DRIVER_clEnqueueNDRangeKernel, .skip = 4});
  advance_a_chain();
  OK(yoke_stream_finish(test.stream));
  cr_assert_eq(driver_strikes(fault), 1);
  expect_all_right(&test);
  close_rig();
}

static void advance_one_part(void) {
  for (uint32_t i = 0; i < 16; i++)
    advance_a_part(0, PART, i);
}

Test(coalescing, a_scalar_that_moves_the_accesses_ends_a_match) {
  open_rig((yoke_runtime_options){.devices = "alpha", .fusion = YOKE_FUSION_OFF});
  repeat_until_coalesced(advance_one_part, 16);
  for (uint32_t first = WORDS - PART; first; first -= PART) {
    expect_right(&test, 0);
    for (uint32_t i = 0; i < 16; i++)
      advance_a_part(0, i == 5 ? first : PART, i);
  }
  expect_right(&test, 0);
  close_rig();
}

// ---- Two independent chains

static size_t pair_count;

static void advance_pairs(size_t count) {
  for (pair_count += count; count; count--) {
    advance_on(test.stream, 0);
    advance_on(test.stream, 1);
  }
}

static void advance_eight_pairs(void) {
  advance_pairs(8);
}

static void open_in_a_loop(yoke_runtime_options options) {
  options.devices = "alpha";
  options.fusion = YOKE_FUSION_OFF;
  open_rig(options);
  pair_count = 0;
  repeat_until_coalesced(advance_eight_pairs, 16);
}

Test(coalescing, launches_that_nothing_follows_still_run) {
  for (size_t pairs = 1; pairs < 8; pairs += 3) {
    open_in_a_loop((yoke_runtime_options){0});
    uv_sleep(30); // Until yoke's threads have gone to sleep.
    advance_pairs(pairs);
    await(rig_totals(&test, 0).nodes == 2 * pair_count);
    expect_all_right(&test);
    close_rig();
  }
}

Test(coalescing, a_refusal_stops_only_the_launches_that_depend_on_it) {
  open_in_a_loop((yoke_runtime_options){0});
  yoke_arg arg = yoke_whole(test.arrays[1].buffer, YOKE_READ_WRITE); // One is missing.
  OK(yoke_stream_launch(
      second,
      &(yoke_launch){.kernel = test.mix, .range.global = {1}, .args = &arg, .arg_count = 1}));
  await(rig_has_logged(&test, "a run was refused"));
  array before = test.arrays[1];
  advance_eight_pairs();
  FAILS(yoke_stream_finish(test.stream), YOKE_ERROR_DATA_LOST, "array 1");
  FAILS(yoke_stream_finish(second), YOKE_ERROR_INVALID, "takes 2 arguments");
  memcpy(test.arrays[1].expected, before.expected, sizeof before.expected);
  expect_all_right(&test);
  close_rig();
}

// Returns whether any of the launches were coalesced.
static bool launch_on_a_lost_device(void) {
  open_in_a_loop((yoke_runtime_options){0});
  expect_all_right(&test); // The host now has every byte.
  array before[] = {test.arrays[0], test.arrays[1]};
  driver_lose(ALPHA, CL_DEVICE_NOT_AVAILABLE);
  advance_on(second, 2);
  cr_assert_neq(yoke_stream_finish(second), YOKE_OK);
  advance_eight_pairs();
  FAILS(yoke_stream_finish(test.stream), YOKE_ERROR_DEVICE, "was lost");
  for (size_t i = 0; i < 2; i++) {
    memcpy(test.arrays[i].expected, before[i].expected, sizeof before[i].expected);
    expect_right(&test, i);
  }
  close_rig();
  return coalescing_take_count();
}

Test(coalescing, launches_that_no_device_is_left_for_are_refused_and_lose_nothing) {
  await(launch_on_a_lost_device());
}

// The loss comes before any launch since the host read the arrays, so the other device can do
// them all.
Test(coalescing, launches_move_on_from_a_lost_device) {
  open_rig((yoke_runtime_options){.devices = "gpu", .fusion = YOKE_FUSION_OFF});
  repeat_until_coalesced(advance_a_chain, 15);
  expect_all_right(&test);
  driver_arm((driver_fault){DRIVER_LOSE, DRIVER_KERNEL, .skip = 0});
  count_joined(advance_a_chain, 4);
  cr_assert(rig_device(&test, ALPHA).lost != rig_device(&test, BETA).lost);
  expect_all_right(&test);
  close_rig();
}

// A kernel that has held a wait up is taken for long, so the queue then has room for only some of a
// job's launches.
Test(coalescing, a_cancellation_loses_no_bytes) {
  for (size_t round = 0; round < 4; round++) {
    open_in_a_loop((yoke_runtime_options){0});
    driver_arm((driver_fault){DRIVER_DELAY, DRIVER_KERNEL, .nanoseconds = 100000000});
    advance_eight_pairs();
    OK(yoke_stream_finish(test.stream));
    uint32_t words[] = {test.arrays[0].expected[0], test.arrays[1].expected[0]};
    size_t stall = driver_arm((driver_fault){DRIVER_STALL, DRIVER_KERNEL, .skip = 0});
    advance_pairs(16);
    await(driver_strikes(stall));
    yoke_run *marker = rig_submit(&test, (yoke_run_options){0});
    yoke_run_cancel(marker);
    cr_assert_eq(yoke_run_wait(marker, 0.05), YOKE_PENDING);
    driver_wake();
    yoke_status status = finish(marker);
    cr_assert(status == YOKE_OK || status == YOKE_ERROR_CANCELLED, "%s", yoke_last_error());
    for (size_t i = 0; i < 2; i++) {
      OK(yoke_host_acquire(test.arrays[i].buffer, yoke_all(), YOKE_READ, NULL));
      for (size_t done = 0; words[i] != test.arrays[i].words[0]; words[i] = advanced(words[i]))
        cr_assert_lt(++done, 17, "array %zu has the result of no number of launches", i);
      OK(yoke_host_release(test.arrays[i].buffer, yoke_all(), YOKE_READ));
    }
    close_rig();
  }
}

Test(coalescing, each_launch_is_a_run_in_the_profile) {
  open_in_a_loop((yoke_runtime_options){.timing = YOKE_TIMING_FULL});
  advance_eight_pairs();
  OK(yoke_stream_finish(test.stream));
  yoke_profile *profile;
  char path[PATH_MAX], line[512];
  snprintf(path, sizeof path, "%s/coalesced.csv", getenv("TEST_TMPDIR"));
  OK(yoke_runtime_profile(test.runtime, &profile));
  OK(yoke_profile_write(profile, path));
  yoke_profile_release(profile);
  FILE *file = fopen(path, "r");
  cr_assert_not_null(file);
  bool *is_seen = calloc(2 * pair_count, sizeof *is_seen);
  size_t count = 0;
  while (fgets(line, sizeof line, file)) {
    char *rest;
    size_t run = strtoul(line, &rest, 10);
    if (!strstr(line, ",advance,"))
      continue;
    cr_assert(run - 1 < 2 * pair_count && !is_seen[run - 1] && strncmp(rest, ",0,", 3) == 0, "%s",
              line);
    is_seen[run - 1] = ++count;
  }
  fclose(file);
  free(is_seen);
  cr_assert_eq(count, 2 * pair_count);
  close_rig();
}
