// A node that fails, or is cancelled, takes its dependants with it and nothing else.
#include "tests/faults/rig.h"

#include <stdatomic.h>

TestSuite(failure, .init = install_three_devices, .timeout = 120);

static rig test;
static atomic_int endings, last_status, gate_reached, gate_open;

static void count_ending(void *user, yoke_status status, const char *message) {
  (void)user, (void)message;
  last_status = status;
  endings++;
}

static yoke_status refuse(void *user, void *const *args) {
  (void)user, (void)args;
  return yoke_fail(YOKE_ERROR_HOST, "the pivot is zero");
}

static yoke_status wait_at_gate(void *user, void *const *args) {
  (void)user, (void)args;
  gate_reached = 1;
  while (!gate_open)
    nap();
  return YOKE_OK;
}

static yoke_node add_host(yoke_host_function *function, size_t target) {
  yoke_arg arg = yoke_whole(test.arrays[target].buffer, YOKE_READ_WRITE);
  yoke_node node;
  OK(yoke_graph_host(test.graph, function, NULL, &arg, 1, &node));
  return node;
}

static uint64_t kernels_run(void) {
  return driver_count().moments[DRIVER_KERNEL];
}

// `failing` writes array 0. Adds a diamond below it, a node ordered after it, and independent work.
static void expect_only_dependants_fail(yoke_node failing, yoke_status wanted, const char *cause) {
  OK(yoke_node_set_name(test.graph, failing, "the culprit"));
  rig_mix(&test, 1, 0, ALPHA);
  rig_mix(&test, 2, 0, BETA);
  rig_mix(&test, 1, 2, GAMMA);
  rig_advance_on_host(&test, 1);
  OK(yoke_node_after(test.graph, rig_advance(&test, 3, ALPHA), failing));
  for (size_t device = 0; device < DEVICES; device++)
    rig_mix(&test, 4, 5, device);
  FAILS(finish(rig_submit(&test, (yoke_run_options){.callback = count_ending})), wanted,
        "the culprit");
  SAYS(cause);
  cr_assert_eq(kernels_run(), DEVICES, "only the independent kernels may run");
  cr_assert_eq(test.arrays[1].host_calls, 0);
  for (size_t i = 0; i < 4; i++)
    expect_lost(&test, i);
  expect_right(&test, 4);

  for (uint32_t i = 0; i < 4; i++)
    rig_fill(&test, i, i);
  rig_exercise(&test);
  rig_close(&test);
  cr_assert(endings == 1 && last_status == (int)wanted);
}

Test(failure, a_failed_host_node_fails_its_dependants_only) {
  rig_open(&test, (yoke_runtime_options){0});
  expect_only_dependants_fail(add_host(refuse, 0), YOKE_ERROR_HOST, "the pivot is zero");
}

Test(failure, a_launch_that_every_device_refuses_fails_its_dependants_only) {
  rig_open(&test, (yoke_runtime_options){0});
  driver_arm((driver_fault){DRIVER_FAIL, DRIVER_clEnqueueNDRangeKernel, .kernel = "killer",
                            .times = DRIVER_ALWAYS});
  expect_only_dependants_fail(rig_launch(&test, test.killer, 0, YOKE_ANY_DEVICE), YOKE_ERROR_DEVICE,
                              "CL_OUT_OF_RESOURCES");
}

Test(failure, a_launch_that_one_device_refuses_moves_to_another) {
  rig_open(&test, (yoke_runtime_options){0});
  size_t fault = driver_arm((driver_fault){DRIVER_FAIL, DRIVER_clEnqueueNDRangeKernel, 1U << ALPHA,
                                           .times = DRIVER_ALWAYS});
  rig_exercise(&test);
  cr_assert(driver_strikes(fault) > 0 && !rig_device(&test, ALPHA).lost);
  rig_close(&test);
}

Test(failure, a_later_run_that_reads_lost_bytes_fails) {
  rig_open(&test, (yoke_runtime_options){0});
  add_host(refuse, 0);
  yoke_run *first = rig_submit(&test, (yoke_run_options){0});
  FAILS(finish(first), YOKE_ERROR_HOST, "the pivot is zero");
  rig_mix(&test, 1, 0, YOKE_ANY_DEVICE);
  rig_advance(&test, 2, YOKE_ANY_DEVICE);
  FAILS(rig_run(&test), YOKE_ERROR_DATA_LOST, "array 0");
  expect_lost(&test, 1);
  expect_right(&test, 2);
  rig_close(&test);
}

Test(failure, cancelling_skips_what_has_not_started_and_spares_other_runs) {
  rig_open(&test, (yoke_runtime_options){0});
  add_host(wait_at_gate, 0);
  rig_mix(&test, 1, 0, ALPHA);
  rig_advance_on_host(&test, 1);
  yoke_run *cancelled = rig_submit(&test, (yoke_run_options){.callback = count_ending});
  rig_advance(&test, 2, ALPHA);
  yoke_run *other = rig_submit(&test, (yoke_run_options){0});
  await(gate_reached);
  OK(yoke_run_cancel(cancelled));
  OK(yoke_run_cancel(cancelled));
  OK(finish(other));
  gate_open = 1;
  cr_assert_eq(finish(cancelled), YOKE_ERROR_CANCELLED);
  cr_assert(kernels_run() == 1 && test.arrays[1].host_calls == 0 && endings == 1);
  expect_right(&test, 0);
  expect_lost(&test, 1);
  expect_right(&test, 2);
  rig_close(&test);
}

Test(failure, cancelling_stops_a_long_chain_that_a_device_has_begun) {
  enum {
    CHAIN = 20000
  };
  rig_open(&test, (yoke_runtime_options){0});
  size_t stall = driver_arm((driver_fault){.effect = DRIVER_STALL, .moment = DRIVER_KERNEL});
  for (int i = 0; i < CHAIN; i++)
    rig_advance(&test, 0, ALPHA);
  yoke_run *run = rig_submit(&test, (yoke_run_options){0});
  await(driver_strikes(stall));
  OK(yoke_run_cancel(run));
  expect_right(&test, 1); // A round trip through the scheduler, which has then seen the request.
  driver_wake();
  cr_assert_eq(finish(run), YOKE_ERROR_CANCELLED);
  cr_assert_lt(kernels_run(), CHAIN / 2);
  expect_lost(&test, 0);
  rig_close(&test);
}

Test(failure, cancelling_a_finished_run_changes_nothing) {
  rig_open(&test, (yoke_runtime_options){0});
  rig_advance(&test, 0, ALPHA);
  yoke_run *run = rig_submit(&test, (yoke_run_options){0});
  OK(yoke_run_wait(run, PATIENCE));
  OK(yoke_run_cancel(run));
  OK(finish(run));
  expect_right(&test, 0);
  rig_close(&test);
}
