// A run that changes nothing loses nothing, and cannot go unnoticed by what depends on it.
#include "tests/faults/rig.h"

#include <poll.h>
#include <stdatomic.h>
#include <yoke_loop.h>

TestSuite(refusal, .init = install_three_devices, .timeout = 120);

static rig test;
static yoke_kernel *broken;
static atomic_int endings, skips;

static void open_rig(void) {
  rig_open(&test, (yoke_runtime_options){0});
  OK(yoke_kernel_create(test.runtime, "kernel void k(global int *x) { *x = 1; }", "missing", NULL,
                        &broken));
}

static void close_rig(void) {
  yoke_kernel_release(broken);
  rig_close(&test);
}

static void add_broken(size_t target, yoke_region region, yoke_mode mode) {
  yoke_arg arg = yoke_part(test.arrays[target].buffer, region, mode);
  OK(yoke_graph_launch(
      test.graph,
      &(yoke_launch){.kernel = broken, .range.global = {1}, .args = &arg, .arg_count = 1}, NULL));
}

static void refuse_unasked(size_t target) {
  add_broken(target, yoke_all(), YOKE_READ_WRITE);
  yoke_run_release(rig_submit(&test, (yoke_run_options){0}));
}

// For nodes that will not run: what the rig expects stays as it was.
static array before[ARRAYS];

static void remember(void) {
  for (size_t i = 0; i < ARRAYS; i++)
    memcpy(before[i].expected, test.arrays[i].expected, sizeof before[i].expected);
}

static void forget(size_t index) {
  memcpy(test.arrays[index].expected, before[index].expected, sizeof before[index].expected);
}

static void hold(size_t index, yoke_mode mode) {
  OK(yoke_host_acquire(test.arrays[index].buffer, yoke_all(), mode, NULL));
}

static void let_go(size_t index, yoke_mode mode) {
  OK(yoke_host_release(test.arrays[index].buffer, yoke_all(), mode));
}

// Until the run has been built and issued.
static void await_hold(yoke_run *run) {
  await(yoke_run_poll(run) == YOKE_PENDING && strstr(yoke_last_error(), "hold"));
}

static void count_ending(void *user, yoke_status status, const char *message) {
  (void)user, (void)status, (void)message;
  endings++;
}

Test(refusal, reaches_an_acquire_once) {
  open_rig();
  rig_advance(&test, 0, ALPHA);
  OK(rig_run(&test));
  refuse_unasked(0);
  expect_right(&test, 1);
  expect_lost(&test, 0);
  SAYS("no kernel 'missing'");
  expect_right(&test, 0);
  close_rig();
}

Test(refusal, reaches_a_release_which_still_writes_back) {
  open_rig();
  rig_advance(&test, 0, ALPHA);
  OK(rig_run(&test));
  refuse_unasked(0);
  FAILS(yoke_buffer_release(test.arrays[0].buffer), YOKE_ERROR_DATA_LOST, "no kernel 'missing'");
  test.arrays[0].buffer = NULL;
  cr_assert_arr_eq(test.arrays[0].words, test.arrays[0].expected, sizeof test.arrays[0].words);
  close_rig();
}

Test(refusal, passes_through_runs_that_nobody_asks_about) {
  open_rig();
  remember();
  refuse_unasked(0);
  for (size_t i = 1; i < 4; i++) {
    rig_mix(&test, i, i - 1, YOKE_ANY_DEVICE);
    yoke_run_release(rig_submit(&test, (yoke_run_options){0}));
    forget(i);
  }
  rig_advance(&test, 4, YOKE_ANY_DEVICE);
  OK(rig_run(&test));
  expect_lost(&test, 3);
  SAYS("no kernel 'missing'");
  expect_right(&test, 3);
  expect_right(&test, 4);
  close_rig();
}

Test(refusal, reaches_what_was_submitted_before_the_application_was_told_and_nothing_after) {
  open_rig();
  add_broken(0, yoke_all(), YOKE_DISCARD);
  yoke_run *refused = rig_submit(&test, (yoke_run_options){0});
  remember();
  rig_mix(&test, 1, 0, BETA);
  forget(1);
  yoke_run *dependant = rig_submit(&test, (yoke_run_options){0});
  cr_assert_eq(finish(refused), YOKE_ERROR_BUILD);
  rig_mix(&test, 2, 0, BETA);
  OK(rig_run(&test));
  FAILS(finish(dependant), YOKE_ERROR_DATA_LOST, "no kernel 'missing'");
  expect_all_right(&test);
  close_rig();
}

Test(refusal, concerns_only_its_own_bytes_until_they_are_overwritten) {
  open_rig();
  add_broken(0, yoke_bytes(16, 16), YOKE_READ_WRITE);
  add_broken(1, yoke_all(), YOKE_READ);
  add_broken(2, yoke_all(), YOKE_READ_WRITE);
  yoke_run_release(rig_submit(&test, (yoke_run_options){0}));
  OK(yoke_host_acquire(test.arrays[0].buffer, yoke_bytes(32, 16), YOKE_READ, NULL));
  expect_right(&test, 1);
  rig_fill(&test, 2, 5);
  rig_advance(&test, 2, ALPHA);
  OK(rig_run(&test));
  expect_right(&test, 2);
  expect_lost(&test, 0);
  SAYS("bytes 16 to 31");
  close_rig();
}

Test(refusal, is_not_hidden_by_an_overwrite_that_never_runs) {
  open_rig();
  refuse_unasked(0);
  hold(1, YOKE_READ_WRITE);
  remember();
  yoke_node mix = rig_mix(&test, 2, 1, ALPHA);
  OK(yoke_node_after(test.graph, rig_fill(&test, 0, 5), mix));
  forget(0);
  forget(2);
  yoke_run *overwrite = rig_submit(&test, (yoke_run_options){0});
  await_hold(overwrite);
  OK(yoke_run_cancel(overwrite));
  cr_assert_eq(finish(overwrite), YOKE_ERROR_CANCELLED);
  expect_lost(&test, 0);
  SAYS("no kernel 'missing'");
  let_go(1, YOKE_READ_WRITE);
  expect_all_right(&test);
  close_rig();
}

Test(refusal, is_told_by_a_callback_unless_that_only_relays) {
  open_rig();
  for (int relayed = 0; relayed < 2; relayed++) {
    add_broken(relayed, yoke_all(), YOKE_READ_WRITE);
    yoke_run_release(
        rig_submit(&test, (yoke_run_options){.callback = count_ending, .relayed = relayed}));
    await(endings > relayed);
  }
  expect_right(&test, 0);
  expect_lost(&test, 1);
  close_rig();
}

Test(refusal, is_told_by_an_event_loop_when_that_calls_back) {
  open_rig();
  yoke_loop *loop;
  OK(yoke_loop_create(&loop));
  add_broken(0, yoke_all(), YOKE_READ_WRITE);
  for (int is_dispatched = 0; is_dispatched < 2; is_dispatched++) {
    OK(yoke_loop_submit(loop, test.graph, &(yoke_run_options){.callback = count_ending}, NULL));
    cr_assert_eq(poll(&(struct pollfd){yoke_loop_descriptor(loop), POLLIN, 0}, 1, 30000), 1);
    if (!is_dispatched)
      expect_lost(&test, 0);
    cr_assert_eq(yoke_loop_dispatch(loop), 1);
    expect_right(&test, 0);
  }
  yoke_loop_release(loop);
  close_rig();
}

Test(refusal, cancelling_runs_that_wait_behind_a_hold_loses_nothing) {
  enum {
    RUNS = 3
  };
  open_rig();
  for (int recoverable = 0; recoverable < 2; recoverable++) {
    rig_advance(&test, 0, ALPHA);
    rig_advance(&test, 1, BETA);
    OK(rig_run(&test));
    hold(0, YOKE_READ_WRITE);
    remember();
    yoke_run *runs[RUNS];
    for (size_t i = 0; i < RUNS; i++) {
      rig_advance(&test, 0, i);
      rig_mix(&test, 1, 0, i);
      runs[i] = rig_submit(&test, (yoke_run_options){.recoverable = recoverable});
    }
    await_hold(runs[RUNS - 1]);
    OK(yoke_run_cancel(runs[0]));
    cr_assert_eq(finish(runs[0]), YOKE_ERROR_CANCELLED);
    for (size_t i = 1; i < RUNS; i++)
      FAILS(finish(runs[i]), YOKE_ERROR_DATA_LOST, "cancelled");
    let_go(0, YOKE_READ_WRITE);
    forget(0);
    forget(1);
    expect_all_right(&test);
  }
  close_rig();
}

Test(refusal, a_later_run_that_has_begun_loses_only_what_depended_on_the_cancelled_one) {
  open_rig();
  hold(0, YOKE_READ);
  remember();
  rig_advance(&test, 0, ALPHA);
  forget(0);
  yoke_run *cancelled = rig_submit(&test, (yoke_run_options){0});
  rig_advance_on_host(&test, 2);
  rig_mix(&test, 1, 0, BETA);
  rig_fill(&test, 0, 7);
  yoke_run *later = rig_submit(&test, (yoke_run_options){0});
  await_hold(later);
  expect_right(&test, 2);
  OK(yoke_run_cancel(cancelled));
  cr_assert_eq(finish(cancelled), YOKE_ERROR_CANCELLED);
  let_go(0, YOKE_READ);
  FAILS(finish(later), YOKE_ERROR_DATA_LOST, "cancelled");
  expect_lost(&test, 1);
  expect_right(&test, 0);
  cr_assert_eq(test.arrays[2].host_calls, 1);
  close_rig();
}

static void never_start(void *user, yoke_task *task, void *const *args) {
  (void)user, (void)args;
  yoke_task_finish(task, yoke_fail(YOKE_ERROR_HOST, "it was started"));
}

static void count_skip(void *user, void *const *args, yoke_status status, const char *message) {
  (void)user, (void)args, (void)message;
  skips += status == YOKE_ERROR_CANCELLED;
}

Test(refusal, a_cancelled_run_still_tells_its_asynchronous_nodes) {
  open_rig();
  hold(0, YOKE_READ);
  yoke_arg arg = yoke_whole(test.arrays[0].buffer, YOKE_DISCARD);
  yoke_async async = {.start = never_start, .skipped = count_skip, .args = &arg, .arg_count = 1};
  OK(yoke_graph_async(test.graph, &async, NULL));
  yoke_run *run = rig_submit(&test, (yoke_run_options){0});
  await_hold(run);
  OK(yoke_run_cancel(run));
  cr_assert_eq(finish(run), YOKE_ERROR_CANCELLED);
  cr_assert_eq(skips, 1);
  expect_right(&test, 0);
  close_rig();
}
