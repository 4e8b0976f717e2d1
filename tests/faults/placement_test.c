// Where work goes as it arrives, and when it repeats. The devices report modelled times, so the
// machine's load has no say in their costs.
#include "tests/faults/rig.h"

enum {
  MILLISECOND = 1000000,
  BOTH = 1 << ALPHA | 1 << BETA
};

static rig test;

static void set_up(void) {
  driver_machine machine = three_devices();
  machine.devices[ALPHA].clock = machine.devices[BETA].clock = DRIVER_CLOCK_MODELLED;
  driver_install(&machine);
  warm_up();
  rig_open(&test, (yoke_runtime_options){.devices = "gpu", .policy = YOKE_POLICY_AUTO});
  OK(yoke_kernel_build(test.advance) || yoke_kernel_build(test.mix) ||
     yoke_kernel_build(test.killer));
}

TestSuite(placement, .init = set_up, .timeout = 300);

static void end(void) {
  expect_all_right(&test);
  rig_close(&test);
}

static void delay(driver_moment moment, uint32_t devices, const char *kernel, double milliseconds) {
  driver_arm((driver_fault){DRIVER_DELAY, moment, devices, kernel, .times = DRIVER_ALWAYS,
                            .nanoseconds = (uint64_t)(milliseconds * MILLISECOND)});
}

// Has each device run each kernel until its cost has settled. It uses the last two arrays.
static void measure_kernels(void) {
  for (size_t i = 0; i < 8; i++) {
    rig_advance(&test, 4 + i % 2, i % 2);
    rig_launch(&test, test.killer, 4 + i % 2, i % 2);
    rig_mix(&test, 4 + i % 2, 5 - i % 2, i % 2);
    OK(rig_run(&test));
  }
}

static void put_on(size_t target, size_t device) {
  rig_advance(&test, target, device);
  OK(rig_run(&test));
}

// What the devices did in some passes.
typedef struct usage {
  uint64_t kernels[2], transfers;
} usage;

static usage usage_of(void (*pass)(void), size_t passes) {
  driver_counts before = driver_count();
  while (passes--)
    pass();
  driver_counts after = driver_count();
  usage seen = {.transfers = after.moments[DRIVER_UPLOAD] - before.moments[DRIVER_UPLOAD] +
                             after.moments[DRIVER_DOWNLOAD] - before.moments[DRIVER_DOWNLOAD]};
  for (size_t i = 0; i < 2; i++)
    seen.kernels[i] = after.devices[i].kernels - before.devices[i].kernels;
  return seen;
}

static void repeat_until_logged(void (*pass)(void), const char *text) {
  for (double since = seconds_now(); !rig_has_logged(&test, text); pass())
    cr_assert(seconds_now() - since < PATIENCE, "'%s' is not in: %s", text, test.log);
}

// ---- As work arrives

static void independent_launches(void) {
  for (size_t i = 0; i < 4; i++)
    rig_advance(&test, i, YOKE_ANY_DEVICE);
  OK(rig_run(&test));
}

Test(placement, independent_long_launches_spread_as_they_arrive) {
  delay(DRIVER_KERNEL, BOTH, "advance", 30);
  measure_kernels();
  for (size_t i = 0; i < 4; i++)
    put_on(i, ALPHA);
  rig_use_stream(&test);
  usage seen = usage_of(independent_launches, 1);
  cr_assert(seen.kernels[ALPHA] == 2 && seen.kernels[BETA] == 2, "alpha ran %lu and beta %lu",
            seen.kernels[ALPHA], seen.kernels[BETA]);
  end();
}

// No two of its stretches are alike, so it gets no plan.
static void chain(void) {
  static uint64_t random;
  for (size_t i = 0; i < 300; i++) {
    random = random * 6364136223846793005U + 1442695040888963407U;
    if (random >> 63)
      rig_advance(&test, 0, YOKE_ANY_DEVICE);
    else
      rig_launch(&test, test.killer, 0, YOKE_ANY_DEVICE);
  }
  OK(rig_run(&test));
}

Test(placement, a_chain_of_short_launches_stays_with_its_data) {
  measure_kernels();
  put_on(0, BETA);
  rig_use_stream(&test);
  usage seen = usage_of(chain, 3);
  cr_assert(!seen.kernels[ALPHA] && !seen.transfers, "alpha ran %lu, with %lu transfers",
            seen.kernels[ALPHA], seen.transfers);
  end();
}

static void one_launch(void) {
  put_on(0, YOKE_ANY_DEVICE);
}

// A launch gains 0.9 ms, and moving its data there and back takes 8.
Test(placement, data_move_to_a_much_faster_device_once_that_has_paid) {
  delay(DRIVER_KERNEL, 1 << ALPHA, NULL, 1);
  delay(DRIVER_KERNEL, 1 << BETA, NULL, 0.1);
  delay(DRIVER_UPLOAD, BOTH, NULL, 2);
  delay(DRIVER_DOWNLOAD, BOTH, NULL, 2);
  measure_kernels();
  put_on(0, ALPHA);
  rig_use_stream(&test);
  cr_assert_eq(usage_of(one_launch, 3).kernels[BETA], 0, "it moved before that could pay");
  cr_assert_eq(usage_of(one_launch, 15).transfers, 2);
  cr_assert_eq(usage_of(one_launch, 20).kernels[BETA], 20);
  end();
}

// ---- Graphs

static yoke_graph *take_graph(void) {
  yoke_graph *taken = test.graph;
  OK(yoke_graph_create(test.runtime, &test.graph));
  return taken;
}

Test(placement, a_plan_avoids_the_device_that_other_work_keeps_busy) {
  delay(DRIVER_KERNEL, BOTH, "advance", 1);
  delay(DRIVER_KERNEL, BOTH, "killer", 10);
  measure_kernels();
  for (size_t busy = ALPHA; busy <= BETA; busy++) {
    put_on(0, busy);
    put_on(1, busy);
    expect_all_right(&test); // A stalled device would not give them back.
    size_t stall = driver_arm((driver_fault){DRIVER_STALL, DRIVER_KERNEL, .kernel = "killer"});
    for (int i = 0; i < 5; i++)
      rig_launch(&test, test.killer, 3, busy);
    yoke_run *other = rig_submit(&test, (yoke_run_options){0});
    await(driver_strikes(stall));
    for (size_t i = 0; i < 4; i++)
      rig_advance(&test, i % 2, YOKE_ANY_DEVICE);
    OK(rig_run(&test));
    driver_wake();
    OK(finish(other));
  }
  end();
}

static yoke_graph *graphs[2];

static void both_graphs(void) {
  OK(yoke_graph_run(graphs[0]) || yoke_graph_run(graphs[1]));
}

// The rig does not follow replays, so their arrays get new contents.
static void end_replays(void) {
  yoke_graph_release(graphs[0]);
  yoke_graph_release(graphs[1]);
  for (size_t i = 0; i < 4; i++)
    rig_fill(&test, i, 0);
  OK(rig_run(&test));
  end();
}

// `mix` adds the buffer to array 1, and `advance` changes it.
static void launch_on_large(yoke_kernel *kernel, yoke_buffer *large, size_t device) {
  bool mixes = kernel == test.mix;
  yoke_arg args[] = {yoke_whole(mixes ? test.arrays[1].buffer : large, YOKE_READ_WRITE),
                     yoke_whole(large, YOKE_READ)};
  yoke_launch launch = {
      .kernel = kernel, .range.global = {WORDS}, .args = args, .arg_count = 1 + mixes};
  yoke_node node;
  OK(yoke_graph_launch(test.graph, &launch, &node) || yoke_node_pin(test.graph, node, device));
}

// The writer would gain 0.5 ms on alpha, and the reader on beta. Moving the bytes takes longer.
Test(placement, two_graphs_that_share_data_in_turn_do_not_pull_it_back_and_forth) {
  delay(DRIVER_KERNEL, 1 << BETA, "advance", 0.25);
  delay(DRIVER_KERNEL, 1 << ALPHA, "mix_in", 0.25);
  measure_kernels();
  delay(DRIVER_UPLOAD, BOTH, NULL, 1);
  delay(DRIVER_DOWNLOAD, BOTH, NULL, 1);
  yoke_buffer *large;
  OK(yoke_buffer_create(test.runtime, 512 << 10, NULL, &large));
  for (size_t i = 0; i < 8; i++)
    launch_on_large(test.advance, large, i % 2);
  OK(rig_run(&test));
  for (size_t i = 0; i < 2; i++) {
    launch_on_large(i ? test.mix : test.advance, large, YOKE_ANY_DEVICE);
    launch_on_large(i ? test.mix : test.advance, large, YOKE_ANY_DEVICE);
    graphs[i] = take_graph();
  }
  usage_of(both_graphs, 20);
  usage seen = usage_of(both_graphs, 400);
  cr_assert_leq(seen.transfers, 80, "%lu transfers in 800 runs", seen.transfers);
  OK(yoke_buffer_release(large));
  end_replays();
}

// ---- Sequences

static void two_chains(void) {
  for (size_t i = 0; i < 4; i++)
    rig_advance(&test, i % 2, YOKE_ANY_DEVICE);
  OK(rig_run(&test));
}

static void start_sequence(void) {
  delay(DRIVER_KERNEL, BOTH, NULL, 1);
  measure_kernels();
  rig_use_stream(&test);
}

Test(placement, a_sequence_that_repeats_is_planned_and_follows_its_plan) {
  start_sequence();
  repeat_until_logged(two_chains, "a sequence of 5 operations that repeats, on several devices");
  usage_of(two_chains, 2);
  usage seen = usage_of(two_chains, 8);
  cr_assert(seen.kernels[ALPHA] == 16 && seen.kernels[BETA] == 16 && !seen.transfers,
            "alpha ran %lu and beta %lu, with %lu transfers", seen.kernels[ALPHA],
            seen.kernels[BETA], seen.transfers);
  end();
}

static void swapping_pass(void) {
  static size_t turn;
  turn = !turn;
  rig_mix(&test, turn, !turn, YOKE_ANY_DEVICE);
  rig_advance(&test, turn, YOKE_ANY_DEVICE);
  uint32_t word;
  OK(yoke_stream_read(test.stream, test.arrays[turn].buffer, yoke_bytes(0, sizeof word), &word));
  cr_assert_eq(word, test.arrays[turn].expected[0]);
}

Test(placement, so_is_one_that_swaps_its_buffers_and_reads) {
  start_sequence();
  repeat_until_logged(swapping_pass, "a sequence of 3 operations that repeats, on one device");
  usage_of(swapping_pass, 2);
  cr_assert_eq(usage_of(swapping_pass, 10).transfers, 10);
  end();
}

static void fresh_pass(void) {
  yoke_buffer *fresh;
  uint32_t word;
  OK(yoke_buffer_create(test.runtime, sizeof test.arrays[0].words, NULL, &fresh));
  yoke_arg args[] = {yoke_whole(fresh, YOKE_READ_WRITE),
                     yoke_whole(test.arrays[0].buffer, YOKE_READ)};
  rig_advance(&test, 0, YOKE_ANY_DEVICE);
  OK(yoke_stream_launch(
      test.stream,
      &(yoke_launch){.kernel = test.mix, .range.global = {WORDS}, .args = args, .arg_count = 2}));
  OK(yoke_stream_read(test.stream, fresh, yoke_bytes(0, sizeof word), &word));
  OK(yoke_buffer_release(fresh));
  cr_assert_eq(word, advanced(0) + test.arrays[0].expected[0]);
}

Test(placement, so_is_one_that_makes_a_buffer_in_each_pass) {
  start_sequence();
  repeat_until_logged(fresh_pass, "a sequence of 3 operations that repeats");
  usage_of(fresh_pass, 30);
  end();
}

Test(placement, launches_that_do_not_repeat_are_not_planned) {
  rig_use_stream(&test);
  usage_of(chain, 3);
  cr_assert_not(rig_has_logged(&test, "a sequence"), "%s", test.log);
  end();
}

// ---- Going back to one device

static void fork_and_join(void) {
  for (size_t i = 0; i < 4; i++)
    rig_advance(&test, i % 2, YOKE_ANY_DEVICE);
  rig_mix(&test, 0, 1, YOKE_ANY_DEVICE);
}

static void streamed_fork_and_join(void) {
  fork_and_join();
  OK(rig_run(&test));
}

static void first_graph(void) {
  OK(yoke_graph_run(graphs[0]));
}

// A spread gains 2 ms. No device's clock shows what its transfer costs the host.
static void expect_going_back(void (*pass)(void), const char *what) {
  delay(DRIVER_clEnqueueReadBuffer, BOTH, NULL, 25);
  repeat_until_logged(pass, "on several devices will now run on one");
  cr_assert(rig_has_logged(&test, what), "%s", test.log);
  usage_of(pass, 2);
  usage seen = usage_of(pass, 100);
  cr_assert_leq(seen.transfers, 8, "%lu transfers in 100 passes: %s", seen.transfers, test.log);
}

Test(placement, a_sequence_whose_spread_measures_slower_goes_back_to_one_device) {
  start_sequence();
  expect_going_back(streamed_fork_and_join, "a sequence that took");
  end();
}

Test(placement, so_does_a_graph) {
  delay(DRIVER_KERNEL, BOTH, NULL, 1);
  measure_kernels();
  fork_and_join();
  graphs[0] = take_graph();
  expect_going_back(first_graph, "a graph that took");
  end_replays();
}

// ---- Measuring again

static void ten_launches(void) {
  for (int i = 0; i < 10; i++)
    rig_advance(&test, 0, YOKE_ANY_DEVICE);
  OK(rig_run(&test));
}

// Beta starts three times as slow, so a launch there is paid for by about 0.7 s of alpha's work.
static void slow_down_beta(void) {
  delay(DRIVER_KERNEL, 1 << ALPHA, NULL, 1);
  delay(DRIVER_KERNEL, 1 << BETA, NULL, 3);
  measure_kernels();
}

static void expect_measuring_again(void (*ten)(void)) {
  usage_of(ten, 2);
  usage seen = usage_of(ten, 100);
  cr_assert(seen.kernels[BETA] >= 1 && seen.kernels[BETA] <= 3, "beta ran %lu of 1,000",
            seen.kernels[BETA]);
  driver_reset();
  delay(DRIVER_KERNEL, 1 << ALPHA, NULL, 1);
  delay(DRIVER_KERNEL, 1 << BETA, NULL, 0.2);
  for (size_t passes = 0; usage_of(ten, 1).kernels[BETA] < 10; passes++)
    cr_assert_lt(passes, 200, "beta never got the work: %s", test.log);
  cr_assert_geq(usage_of(ten, 20).kernels[BETA], 190);
}

Test(placement, an_idle_device_is_measured_now_and_then_and_gets_a_stream_once_it_is_faster) {
  slow_down_beta();
  rig_use_stream(&test);
  expect_measuring_again(ten_launches);
  end();
}

Test(placement, so_it_gets_a_graph) {
  slow_down_beta();
  for (int i = 0; i < 10; i++)
    rig_advance(&test, 0, YOKE_ANY_DEVICE);
  graphs[0] = take_graph();
  expect_measuring_again(first_graph);
  end_replays();
}
