// Drivers that are awkward within the specification, and the settings that work around drivers.
#include "tests/faults/rig.h"

#include <string.h>

TestSuite(drivers, .timeout = 120);

static rig test;

static void install_with_callbacks(driver_callbacks callbacks) {
  driver_machine machine = three_devices();
  for (size_t i = 0; i < DEVICES; i++)
    machine.devices[i].callbacks = callbacks;
  driver_install(&machine);
}

// Long enough that yoke stops spinning and waits.
static void slow_down_kernels(void) {
  driver_arm(
      (driver_fault){DRIVER_DELAY, DRIVER_KERNEL, .times = DRIVER_ALWAYS, .nanoseconds = 2000000});
}

static void exercise_with_callbacks(driver_callbacks callbacks) {
  install_with_callbacks(callbacks);
  rig_open(&test, (yoke_runtime_options){0});
  slow_down_kernels();
  rig_exercise(&test);
  rig_release(&test);
  cr_assert_gt(driver_count().moments[DRIVER_clSetEventCallback], 0);
  driver_wake();
  expect_driver_clean(PATIENCE);
}

Test(drivers, callbacks_that_never_come) {
  exercise_with_callbacks(DRIVER_CALLBACKS_NEVER);
}

Test(drivers, callbacks_inside_the_call_that_registers_them) {
  exercise_with_callbacks(DRIVER_CALLBACKS_INSIDE);
}

Test(drivers, callbacks_after_the_runtime_is_gone) {
  exercise_with_callbacks(DRIVER_CALLBACKS_LATE);
}

Test(drivers, no_callback_after_a_failure) {
  install_with_callbacks(DRIVER_CALLBACKS_ON_SUCCESS);
  rig_open(&test, (yoke_runtime_options){0});
  slow_down_kernels();
  driver_arm((driver_fault){.effect = DRIVER_FAIL, .moment = DRIVER_KERNEL});
  rig_advance(&test, 0, ALPHA);
  rig_mix(&test, 1, 0, BETA);
  FAILS(rig_run(&test), YOKE_ERROR_DEVICE, "alpha");
  expect_lost(&test, 1);
  rig_close(&test);
}

// A consumer behind an unset user event would hold up everything after it on beta.
Test(drivers, ready_work_passes_a_node_that_waits_for_another_device,
     .init = install_three_devices) {
  rig_open(&test, (yoke_runtime_options){0});
  size_t stall = driver_arm((driver_fault){DRIVER_STALL, DRIVER_KERNEL, .devices = 1U << ALPHA});
  rig_advance(&test, 0, ALPHA);
  rig_mix(&test, 1, 0, BETA);
  yoke_run *waiting = rig_submit(&test, (yoke_run_options){0});
  await(driver_strikes(stall));
  rig_advance(&test, 2, BETA);
  OK(rig_run(&test));
  expect_right(&test, 2);
  cr_assert_eq(yoke_run_poll(waiting), YOKE_PENDING);
  driver_wake();
  OK(finish(waiting));
  expect_all_right(&test);
  rig_close(&test);
  cr_assert_eq(driver_count().moments[DRIVER_clCreateUserEvent], 0);
}

// As a decoder's token is, while the next one's launches are on their way. A hold makes the
// launches of both runs ready at once, and the timeout keeps this thread out of the driver.
Test(drivers, a_download_is_enqueued_before_the_launches_that_come_after_it,
     .init = install_three_modelled_devices) {
  rig_open(&test, (yoke_runtime_options){.devices = "alpha", .device_timeout = 600});
  for (size_t i = 0; i < 40; i++)
    rig_mix(&test, 1 + i % 2, 0, ALPHA);
  OK(rig_run(&test));
  OK(yoke_host_acquire(test.arrays[0].buffer, yoke_all(), YOKE_READ_WRITE, &(void *){0}));
  driver_reset();
  size_t block = driver_arm((driver_fault){DRIVER_BLOCK, DRIVER_clEnqueueNDRangeKernel, .skip = 1});
  rig_mix(&test, 2, 0, ALPHA);
  rig_advance_on_host(&test, 2);
  yoke_run *first = rig_submit(&test, (yoke_run_options){0});
  for (size_t i = 0; i < 8; i++)
    rig_mix(&test, 1, 0, ALPHA);
  yoke_run *second = rig_submit(&test, (yoke_run_options){0});
  cr_assert_eq(yoke_run_wait(second, 0.2), YOKE_PENDING);
  OK(yoke_host_release(test.arrays[0].buffer, yoke_all(), YOKE_READ_WRITE));
  await(driver_strikes(block));
  cr_expect_eq(driver_count().moments[DRIVER_clEnqueueReadBuffer], 1);
  driver_wake();
  OK(finish(first));
  OK(finish(second));
  expect_all_right(&test);
  rig_close(&test);
}

// The device's thread is held up, so that it finds the launches of both runs together.
Test(drivers, a_run_of_short_launches_ends_while_a_long_one_behind_it_goes_on,
     .init = install_three_modelled_devices) {
  rig_open(&test, (yoke_runtime_options){.devices = "alpha"});
  for (size_t i = 0; i < 40; i++)
    rig_advance(&test, 0, ALPHA);
  rig_launch(&test, test.killer, 1, ALPHA);
  OK(rig_run(&test));
  size_t block =
      driver_arm((driver_fault){DRIVER_BLOCK, DRIVER_clEnqueueNDRangeKernel, .times = 1});
  for (size_t i = 0; i < 60; i++)
    rig_advance(&test, 0, ALPHA);
  yoke_run *first = rig_submit(&test, (yoke_run_options){0});
  await(driver_strikes(block));
  rig_launch(&test, test.killer, 1, ALPHA);
  yoke_run *second = rig_submit(&test, (yoke_run_options){0});
  cr_assert_eq(yoke_run_wait(second, 0.2), YOKE_PENDING);
  driver_arm((driver_fault){DRIVER_STALL, DRIVER_KERNEL, .kernel = "killer"});
  driver_wake();
  OK(yoke_run_wait(first, PATIENCE));
  yoke_run_release(first);
  while (yoke_run_wait(second, 0.01) == YOKE_PENDING)
    driver_wake();
  OK(finish(second));
  expect_all_right(&test);
  rig_close(&test);
}

Test(drivers, an_allocation_that_fails_only_at_enqueue) {
  driver_machine machine = three_devices();
  machine.devices[ALPHA].usable_bytes = 1;
  driver_install(&machine);
  rig_open(&test, (yoke_runtime_options){0});
  rig_exercise(&test);
  cr_assert_gt(driver_count().devices[ALPHA].refused_enqueues, 0);
  rig_advance(&test, 0, ALPHA);
  FAILS(rig_run(&test), YOKE_ERROR_MEMORY, "alpha");
  rig_close(&test);
}

static bool skipped_with(const char *part) {
  const char *reason;
  for (size_t i = 0; (reason = yoke_runtime_skipped(test.runtime, i)); i++)
    if (strstr(reason, part))
      return true;
  return false;
}

static void open_and_expect_devices(const driver_machine *machine, size_t count) {
  driver_install(machine);
  rig_open(&test, (yoke_runtime_options){0});
  cr_assert_eq(yoke_runtime_device_count(test.runtime), count);
  rig_exercise(&test);
}

Test(drivers, a_card_listed_by_two_platforms_is_used_once) {
  open_and_expect_devices(
      &(driver_machine){.platforms = {{.name = "vendor"}, {.name = "community"}},
                        .devices = {{"by uuid", 0, .uuid = 1},
                                    {"by address", 0, .pci_bus = 3},
                                    {"by both", 0, .uuid = 4, .pci_bus = 4},
                                    {"uuid again", 1, .uuid = 1},
                                    {"address again", 1, .pci_bus = 3},
                                    {"one of both again", 1, .pci_bus = 4},
                                    {"another", 1, .uuid = 2, .pci_bus = 5}}},
      4);
  driver_counts counts = driver_count();
  for (size_t i = 0; i < 3; i++)
    cr_assert(!counts.devices[i].kernels != !counts.devices[i + 3].kernels, "card %zu", i);
  cr_assert(skipped_with("again"));
  rig_close(&test);
}

Test(drivers, two_devices_that_share_a_name_stay_apart) {
  open_and_expect_devices(&(driver_machine){.platforms = {{.name = "only"}},
                                            .devices = {{.name = "twin"}, {.name = "twin"}}},
                          2);
  rig_advance(&test, 0, 1);
  OK(rig_run(&test));
  for (size_t i = 0; i < 2; i++)
    cr_assert_eq(rig_totals(&test, i).nodes, driver_count().devices[i].kernels);
  cr_assert_gt(rig_totals(&test, 0).nodes, 0);
  rig_close(&test);
}

Test(drivers, empty_and_broken_platforms_are_skipped_with_a_reason) {
  open_and_expect_devices(
      &(driver_machine){.platforms = {{.name = "hollow"}, {"wrecked", true}, {.name = "good"}},
                        .devices = {{.name = "card", .platform = 2}}},
      1);
  cr_assert(skipped_with("hollow") && skipped_with("wrecked"));
  rig_close(&test);
}

static uint64_t wait_lists_under(yoke_runtime_options options) {
  driver_reset();
  rig_open(&test, options);
  driver_arm(
      (driver_fault){DRIVER_DELAY, DRIVER_UPLOAD, .times = DRIVER_ALWAYS, .nanoseconds = 1000000});
  rig_exercise(&test);
  rig_close(&test);
  return driver_count().wait_lists;
}

Test(drivers, chaining_switches_from_events_to_host_waits, .init = install_three_devices) {
  cr_assert_gt(wait_lists_under((yoke_runtime_options){0}), 0);
  cr_assert_eq(wait_lists_under((yoke_runtime_options){.chaining = YOKE_CHAINING_HOST}), 0);
}

Test(drivers, each_level_of_workarounds_gives_the_same_results, .init = install_three_devices) {
  for (yoke_quirks level = YOKE_QUIRKS_NONE; level <= YOKE_QUIRKS_PARANOID; level++) {
    rig_open(&test, (yoke_runtime_options){.quirks = level});
    const char *active = rig_device(&test, ALPHA).quirks;
    cr_assert(level == YOKE_QUIRKS_KNOWN || !active[0] == (level == YOKE_QUIRKS_NONE), "%s",
              active);
    rig_exercise(&test);
    rig_close(&test);
  }
}
