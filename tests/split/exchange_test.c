// Launches that take turns on the same data, on devices that each have their own memory.
#include "tests/driver/driver.h"
#include "tests/split/fixture.h"

#include <stdatomic.h>
#include <unistd.h>

enum {
  ALPHA,
  BETA,
  MILLISECOND = 1000000,
  PATIENCE = 30 // Seconds, after which waiting is a hang.
};
#define MANY ((size_t)1 << 16)

static void install(cl_device_type type) {
  driver_install(
      &(driver_machine){.platforms = {{.name = "first"}, {.name = "second"}},
                        .devices = {{"alpha", 0, .type = type, .clock = DRIVER_CLOCK_MODELLED},
                                    {"beta", 1, .type = type, .clock = DRIVER_CLOCK_MODELLED}}});
}

static void delay(driver_moment moment, uint32_t devices, uint64_t nanoseconds) {
  driver_arm((driver_fault){DRIVER_DELAY, moment, devices, .times = DRIVER_ALWAYS,
                            .nanoseconds = nanoseconds});
}

TestSuite(exchange, .timeout = 120);

Test(exchange, a_cpu_hands_a_result_over_before_it_starts_its_next_launch) {
  install(CL_DEVICE_TYPE_CPU);
  begin((yoke_runtime_options){.devices = "alpha,beta", .discrete = 1});
  yoke_buffer *words = new_words("words", ITEMS), *bins = new_words("bins", BINS);
  add_advance(words);
  add_gather(words, new_words("gathered", ITEMS), 0);
  add_tally(words, bins);
  OK(yoke_node_pin(graph, 0, ALPHA) || yoke_node_pin(graph, 1, ALPHA) ||
     yoke_node_pin(graph, 2, BETA));
  for (int round = 0; round < 20; round++) {
    driver_reset();
    size_t stall = driver_arm((driver_fault){DRIVER_STALL, DRIVER_KERNEL, .kernel = "gather"});
    yoke_run *run;
    OK(yoke_graph_submit(graph, NULL, &run));
    for (int naps = 0; !driver_strikes(stall) || !driver_count().devices[BETA].kernels; naps++) {
      cr_assert_lt(naps, PATIENCE * 1000, "beta waits for alpha's next launch");
      usleep(1000);
    }
    driver_wake();
    OK(yoke_run_wait(run, PATIENCE));
    yoke_run_release(run);
  }
  expect_advanced(words, 20);
  end();
}

Test(exchange, a_launch_is_cut_where_another_has_cut_any_of_its_data) {
  install(CL_DEVICE_TYPE_GPU);
  begin((yoke_runtime_options){.devices = "gpu", .policy = YOKE_POLICY_AUTO});
  yoke_buffer *words = new_words("words", 16 * MANY);
  add_advance(words);
  cut first = {0};
  for (int runs = 0; (double)first.indices[BETA] < 0.6 * 16 * MANY; runs++) {
    cr_assert_lt(runs, 40);
    first = cut_of(0);
    driver_reset();
    delay(DRIVER_KERNEL, 1U << ALPHA, 8 * first.indices[ALPHA]);
    delay(DRIVER_KERNEL, 1U << BETA, 4 * first.indices[BETA]);
    OK(yoke_graph_run(graph));
  }
  clear_graph();
  add_gather(new_words("uncut", 16 * MANY), words, 0);
  OK(yoke_node_set_range(graph, 0, &(yoke_range){1, {16 * MANY}, {GROUP}, .work = 1e6}));
  cr_assert_eq(cut_of(0).indices[BETA], first.indices[BETA]);
  end();
}

static atomic_size_t verdicts;

static void count_verdicts(void *user, yoke_log_level level, const char *message) {
  (void)user, (void)level;
  verdicts += strstr(message, "a graph that took") != NULL;
}

// Of the two launches, only the second needs another device's bytes. Gives the pieces in all.
static uint64_t take_turns(yoke_stream *stream, yoke_buffer *grids[2]) {
  driver_counts before = driver_count();
  OK(yoke_stream_launch(stream,
                        &(yoke_launch){.kernel = kernel_of("advance"),
                                       LINE(MANY),
                                       ARGS(yoke_sliced(grids[0], YOKE_READ_WRITE, &each_word)),
                                       .split = YOKE_SPLIT_X}));
  OK(yoke_stream_launch(stream,
                        &(yoke_launch){.kernel = kernel_of("gather"),
                                       LINE(MANY),
                                       ARGS(SLICED(grids[0], YOKE_READ, .bytes = WORD, .halo = 1),
                                            yoke_sliced(grids[1], YOKE_DISCARD, &each_word),
                                            NUMBER(MANY), NUMBER(1), NUMBER(1)),
                                       .split = YOKE_SPLIT_X}));
  OK(yoke_stream_finish(stream));
  return driver_count().moments[DRIVER_KERNEL] - before.moments[DRIVER_KERNEL];
}

// No device's clock shows what a transfer costs the host, so the plans promise a gain.
Test(exchange, launches_that_lose_by_their_cuts_give_them_up_together) {
  install(CL_DEVICE_TYPE_GPU);
  begin(
      (yoke_runtime_options){.devices = "gpu", .policy = YOKE_POLICY_AUTO, .log = count_verdicts});
  yoke_buffer *grids[] = {new_words("even", MANY), new_words("odd", MANY)};
  delay(DRIVER_KERNEL, 1U << ALPHA | 1U << BETA, MILLISECOND);
  delay(DRIVER_clEnqueueReadBuffer, 1U << ALPHA | 1U << BETA, (uint64_t)50 * MILLISECOND);
  yoke_stream *stream;
  OK(yoke_stream_create(runtime, &stream));
  size_t turns = 0;
  for (; !verdicts; turns++) {
    cr_assert_lt(turns, 200);
    take_turns(stream, grids);
  }
  for (size_t last = turns + 20; turns < last; turns++)
    cr_assert_eq(take_turns(stream, grids), 2, "turn %zu", turns);
  yoke_stream_release(stream);
  expect_advanced(grids[0], turns);
  end();
}
