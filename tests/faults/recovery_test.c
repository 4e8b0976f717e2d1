// Recoverable runs give the right bytes whenever a device is lost.
#include "tests/faults/scenario.h"

#include <stdio.h>

TestSuite(recovery, .init = install_three_devices);

static const yoke_run_options recoverable = {.recoverable = 1};
static rig test;

// The calls that a device's thread makes for a run. A build has no time limit.
Test(recovery, survives_a_device_that_is_stuck_in_any_call_of_a_run) {
  static const driver_moment calls[] = {DRIVER_clFlush,
                                        DRIVER_clCreateBuffer,
                                        DRIVER_clSetKernelArg,
                                        DRIVER_clEnqueueNDRangeKernel,
                                        DRIVER_clEnqueueWriteBuffer,
                                        DRIVER_clEnqueueReadBuffer,
                                        DRIVER_clSetEventCallback,
                                        DRIVER_clGetEventInfo,
                                        DRIVER_clWaitForEvents,
                                        DRIVER_clGetEventProfilingInfo,
                                        DRIVER_clReleaseEvent,
                                        DRIVER_clReleaseMemObject,
                                        DRIVER_clReleaseCommandQueue,
                                        DRIVER_clReleaseContext};
  scenario played = {.nodes = 40,
                     .options = {.policy = YOKE_POLICY_ROUND_ROBIN, .cache_path = "off"},
                     .recoverable = true};
  scenario_play(&played); // PoCL compiles the kernels.
  for (size_t i = 0; i < (is_long_run() ? sizeof calls / sizeof *calls : 1); i++) {
    driver_reset();
    scenario_label("stuck in %s", driver_moment_name(calls[i]));
    played.options.device_timeout = 1;
    played.fault_once_open = &(driver_fault){DRIVER_BLOCK, calls[i], .devices = 1U << ALPHA};
    outcome result = scenario_play(&played);
    cr_assert(result.status == YOKE_OK && driver_strikes(0), "%s: %s", driver_moment_name(calls[i]),
              result.message);
  }
}

// Large enough for pinned buffers, and for copies to and from staging that run on workers.
Test(recovery, large_transfers_survive_a_loss_at_each_chunk) {
  enum {
    LARGE_WORDS = 1 << 18,
    NODES = 4
  };
  for (uint64_t skip = 0, struck = 1; struck; skip += sweep_stride(5)) {
    driver_reset();
    rig_open(&test, (yoke_runtime_options){.devices = "gpu"});
    yoke_buffer *large;
    OK(yoke_buffer_create(test.runtime, LARGE_WORDS * sizeof(uint32_t), NULL, &large));
    yoke_arg arg = yoke_whole(large, YOKE_READ_WRITE);
    yoke_launch launch = {
        .kernel = test.advance, .range.global = {LARGE_WORDS}, .args = &arg, .arg_count = 1};
    uint32_t expected = 0;
    for (int i = 0; i < NODES; i++, expected = advanced(expected))
      OK(yoke_graph_launch(test.graph, &launch, NULL));
    size_t loss = driver_arm((driver_fault){DRIVER_LOSE, DRIVER_ANY_COMMAND, .skip = skip});
    OK(finish(rig_submit(&test, recoverable)));
    struck = driver_strikes(loss);
    cr_assert(struck || skip > NODES);
    void *words;
    OK(yoke_host_acquire(large, yoke_all(), YOKE_READ, &words));
    size_t wrong = 0;
    for (size_t i = 0; i < LARGE_WORDS; i++)
      wrong += ((const uint32_t *)words)[i] != expected;
    cr_assert_eq(wrong, 0, "after a loss at command %lu", skip);
    OK(yoke_buffer_release(large));
    rig_close(&test);
  }
}

// Dies as its results are first read, so that they have to be computed again.
static size_t lose_at_download(size_t device, uint64_t skip) {
  return driver_arm((driver_fault){DRIVER_LOSE, DRIVER_DOWNLOAD, 1U << device, .skip = skip});
}

Test(recovery, recomputes_from_a_host_node_without_calling_it_again) {
  rig_open(&test, (yoke_runtime_options){.devices = "alpha,beta"});
  size_t loss = lose_at_download(ALPHA, 0);
  rig_advance_on_host(&test, 0);
  for (int i = 0; i < 6; i++)
    rig_advance(&test, 0, YOKE_ANY_DEVICE);
  rig_advance_on_host(&test, 0);
  OK(finish(rig_submit(&test, recoverable)));
  cr_assert(driver_strikes(loss) == 1 && rig_device(&test, ALPHA).lost);
  cr_assert_eq(test.arrays[0].host_calls, 2);
  expect_right(&test, 0);
  rig_close(&test);
}

Test(recovery, an_input_left_on_a_device_by_an_earlier_run_survives) {
  rig_open(&test, (yoke_runtime_options){.devices = "alpha,beta"});
  rig_advance(&test, 0, ALPHA);
  OK(rig_run(&test));
  size_t loss = driver_arm((driver_fault){DRIVER_LOSE, DRIVER_KERNEL, .devices = 1U << ALPHA});
  for (size_t i = 1; i < ARRAYS; i++)
    rig_mix(&test, i, 0, YOKE_ANY_DEVICE);
  OK(finish(rig_submit(&test, recoverable)));
  cr_assert_eq(driver_strikes(loss), 1);
  expect_all_right(&test);
  rig_close(&test);
}

Test(recovery, results_are_on_the_host_when_the_run_ends) {
  rig_open(&test, (yoke_runtime_options){0});
  for (size_t i = 0; i < ARRAYS; i++)
    rig_advance(&test, i, YOKE_ANY_DEVICE);
  OK(finish(rig_submit(&test, recoverable)));
  for (size_t device = 0; device < DEVICES; device++)
    driver_lose(device, 0);
  expect_all_right(&test);
  rig_close(&test);
}

Test(recovery, survives_a_device_that_falls_silent) {
  warm_up();
  rig_open(&test, (yoke_runtime_options){.device_timeout = 1});
  driver_arm((driver_fault){DRIVER_STALL, DRIVER_KERNEL, 1U << BETA, .skip = 2});
  for (size_t i = 0; i < 24; i++)
    rig_mix(&test, i % 4, (i + 1) % 4, YOKE_ANY_DEVICE);
  OK(finish(rig_submit(&test, recoverable)));
  cr_assert(rig_device(&test, BETA).lost);
  driver_wake();
  expect_all_right(&test);
  rig_close(&test);
}

Test(recovery, losing_every_device_is_an_error) {
  rig_open(&test, (yoke_runtime_options){0});
  driver_arm((driver_fault){DRIVER_LOSE, DRIVER_UPLOAD, .times = DRIVER_ALWAYS});
  driver_arm((driver_fault){DRIVER_LOSE, DRIVER_KERNEL, .times = DRIVER_ALWAYS});
  rig_advance(&test, 0, YOKE_ANY_DEVICE);
  cr_assert_neq(finish(rig_submit(&test, recoverable)), YOKE_OK);
  expect_lost(&test, 0);
  expect_right(&test, 1);
  rig_close(&test);
}
