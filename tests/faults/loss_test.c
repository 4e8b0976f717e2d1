// Devices that die or fall silent, in runs that are not recoverable.
#include "tests/faults/rig.h"

#include <string.h>

TestSuite(loss, .timeout = 120);

static rig test;

static size_t lost_devices(void) {
  size_t lost = 0;
  for (size_t i = 0; i < yoke_runtime_device_count(test.runtime); i++)
    lost += rig_device(&test, i).lost != 0;
  return lost;
}

// One node on each array, whose input the host still has.
static void advance_every_array(void) {
  for (size_t i = 0; i < ARRAYS; i++)
    rig_advance(&test, i, YOKE_ANY_DEVICE);
}

static void expect_work_moves_off_alpha(driver_fault fault, double timeout) {
  rig_open(&test, (yoke_runtime_options){.device_timeout = timeout});
  OK(yoke_kernel_build(test.advance));
  fault.devices = 1U << ALPHA;
  driver_arm(fault);
  advance_every_array();
  OK(rig_run(&test));
  expect_all_right(&test);
  cr_assert(rig_device(&test, ALPHA).lost && lost_devices() == 1);
  uint64_t before = driver_count().devices[ALPHA].kernels;
  rig_exercise(&test);
  cr_assert_eq(driver_count().devices[ALPHA].kernels, before);
}

Test(loss, a_lost_device_is_dropped_and_its_work_moves, .init = install_three_devices) {
  expect_work_moves_off_alpha((driver_fault){.effect = DRIVER_LOSE, .moment = DRIVER_KERNEL}, 0);
  rig_close(&test);
  CONTAINS(test.log, "alpha");
}

// Every upload fails. One on another queue might otherwise let its node finish first, and a
// finished node's only copy is rightly lost.
Test(loss, a_failed_event_drops_the_device, .init = install_three_devices) {
  expect_work_moves_off_alpha(
      (driver_fault){DRIVER_FAIL, DRIVER_UPLOAD, .status = -9999, .times = ARRAYS}, 0);
  rig_close(&test);
}

// Once the buffers are released their memory is the application's again, whatever alpha still does.
static void expect_waking_touches_nothing(void) {
  rig_release(&test);
  cr_assert_gt(driver_await_no_objects(0), 0, "the stuck device must have been left behind");
  memset(test.arrays, 0x5A, sizeof test.arrays);
  driver_wake();
  expect_driver_clean(PATIENCE);
  for (size_t i = 0; i < sizeof test.arrays; i++)
    cr_assert_eq(((const unsigned char *)test.arrays)[i], 0x5A);
}

// Alpha shares the host's memory, which a timeout must not let it use.
static void install_unified_alpha(void) {
  driver_machine machine = three_devices();
  machine.devices[ALPHA].type = CL_DEVICE_TYPE_CPU;
  machine.devices[ALPHA].unified = true;
  driver_install(&machine);
  warm_up();
}

Test(loss, a_silent_device_is_dropped_and_harmless_when_it_wakes, .init = install_unified_alpha) {
  expect_work_moves_off_alpha((driver_fault){.effect = DRIVER_STALL, .moment = DRIVER_KERNEL}, 1);
  expect_waking_touches_nothing();
}

Test(loss, a_device_stuck_in_a_call_is_abandoned_and_frees_itself, .init = install_unified_alpha) {
  size_t threads = count_entries("/proc/self/task");
  expect_work_moves_off_alpha(
      (driver_fault){.effect = DRIVER_BLOCK, .moment = DRIVER_clEnqueueNDRangeKernel}, 1);
  expect_waking_touches_nothing();
  await(count_entries("/proc/self/task") <= threads);
}

Test(loss, a_download_that_ends_after_the_timeout_touches_nothing, .init = install_unified_alpha) {
  rig_open(&test, (yoke_runtime_options){.device_timeout = 1});
  rig_advance(&test, 0, ALPHA);
  OK(rig_run(&test));
  driver_arm((driver_fault){.effect = DRIVER_STALL, .moment = DRIVER_DOWNLOAD});
  expect_lost(&test, 0);
  expect_waking_touches_nothing();
}

Test(loss, short_kernels_that_turn_long_still_show_progress, .init = install_three_devices) {
  enum {
    NODES = 40
  };
  warm_up();
  rig_open(&test, (yoke_runtime_options){.device_timeout = 1});
  for (int round = 0; round < 2; round++) {
    for (int i = 0; i < NODES; i++)
      rig_advance(&test, 0, ALPHA);
    OK(rig_run(&test));
    driver_arm(
        (driver_fault){DRIVER_DELAY, DRIVER_KERNEL, .times = NODES, .nanoseconds = 50000000});
  }
  expect_all_right(&test);
  rig_close(&test);
}

Test(loss, a_slow_device_that_makes_progress_is_kept, .init = install_three_devices) {
  warm_up();
  rig_open(&test, (yoke_runtime_options){.device_timeout = 1});
  driver_arm(
      (driver_fault){DRIVER_DELAY, DRIVER_KERNEL, .times = DRIVER_ALWAYS, .nanoseconds = 50000000});
  for (int i = 0; i < 30; i++)
    rig_advance(&test, 0, ALPHA);
  OK(rig_run(&test));
  expect_right(&test, 0);
  cr_assert_eq(lost_devices(), 0);
  rig_close(&test);
}

Test(loss, only_the_range_that_died_with_the_device_is_lost, .init = install_three_devices) {
  rig_open(&test, (yoke_runtime_options){0});
  rig_advance(&test, 1, ALPHA);
  OK(rig_run(&test));
  expect_right(&test, 1); // Now the host has a copy too.
  yoke_buffer *buffer = test.arrays[0].buffer;
  yoke_arg part = yoke_part(buffer, yoke_bytes(400, 200), YOKE_READ_WRITE);
  yoke_node node;
  yoke_graph_launch(
      test.graph,
      &(yoke_launch){.kernel = test.advance, .range.global = {50}, .args = &part, .arg_count = 1},
      &node);
  yoke_node_pin(test.graph, node, ALPHA);
  OK(rig_run(&test));
  driver_lose(ALPHA, 0);

  expect_lost(&test, 0);
  SAYS("400");
  expect_right(&test, 1);
  OK(yoke_host_acquire(buffer, yoke_bytes(0, 400), YOKE_READ, NULL));
  cr_assert_arr_eq(test.arrays[0].words, test.arrays[0].expected, 400);
  OK(yoke_host_release(buffer, yoke_bytes(0, 400), YOKE_READ));
  rig_mix(&test, 2, 0, BETA);
  FAILS(rig_run(&test), YOKE_ERROR_DATA_LOST, "array 0");
  FAILS(yoke_buffer_release(buffer), YOKE_ERROR_DATA_LOST, "array 0");
  test.arrays[0].buffer = NULL;
  rig_close(&test);
}

Test(loss, a_node_pinned_to_a_lost_device_fails, .init = install_three_devices) {
  rig_open(&test, (yoke_runtime_options){0});
  driver_arm((driver_fault){.effect = DRIVER_LOSE, .moment = DRIVER_KERNEL});
  for (size_t run = 0; run < 2; run++) {
    rig_advance(&test, run, ALPHA);
    cr_assert_neq(rig_run(&test), YOKE_OK);
    SAYS("alpha");
  }
  cr_assert_eq(driver_count().moments[DRIVER_KERNEL], 1);
  rig_close(&test);
}

static void run_killer(const char *devices, cl_int status, int recoverable) {
  driver_reset();
  rig_open(&test, (yoke_runtime_options){.devices = devices});
  driver_arm((driver_fault){DRIVER_LOSE, DRIVER_KERNEL, .kernel = "killer", .times = DRIVER_ALWAYS,
                            .status = status});
  rig_launch(&test, test.killer, 0, YOKE_ANY_DEVICE);
  FAILS(finish(rig_submit(&test, (yoke_run_options){.recoverable = recoverable})),
        YOKE_ERROR_DEVICE, "killer");
  expect_lost(&test, 0);
  rig_fill(&test, 0, 7);
  rig_exercise(&test);
}

Test(loss, a_kernel_that_kills_devices_stops_at_the_second) {
  driver_install(
      &(driver_machine){.platforms = {{.name = "only"}},
                        .devices = {{.name = "a"}, {.name = "b"}, {.name = "c"}, {.name = "d"}}});
  for (int recoverable = 0; recoverable < 2; recoverable++) {
    run_killer("all", CL_DEVICE_NOT_AVAILABLE, recoverable);
    cr_assert_eq(lost_devices(), 2);
    rig_close(&test);
  }
}

Test(loss, a_kernel_that_faults_a_gpu_is_not_tried_on_a_cpu, .init = install_three_devices) {
  for (int recoverable = 0; recoverable < 2; recoverable++) {
    run_killer("alpha,gamma", CL_OUT_OF_RESOURCES, recoverable);
    cr_assert(driver_count().devices[ALPHA].lost && !driver_count().devices[GAMMA].lost);
    rig_close(&test);
  }
}
