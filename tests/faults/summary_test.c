// The summary names what an idle device waits for. A stalled device keeps each cause in force for
// as long as the test looks at it.
#include "tests/faults/rig.h"

#include <stdlib.h>

#define LOOK_SECONDS 0.05

static const char other_devices[] = "on other devices", transfers[] = "for transfers";
static rig test;

// The seconds that the summary now gives for `cause` under `heading`.
static double seconds_now_of(const char *heading, const char *cause) {
  yoke_profile *profile;
  OK(yoke_runtime_profile(test.runtime, &profile));
  OK(yoke_profile_write(profile, scratch_path("summary.txt")));
  yoke_profile_release(profile);
  char *text = read_text(scratch_path("summary.txt"));
  double seconds = strstr(text, heading) ? summary_seconds(text, heading, cause) : 0;
  free(text);
  return seconds;
}

static double idle_seconds(const char *cause) {
  return seconds_now_of("of device 1", cause);
}

static void await_growth(const char *cause) {
  double before = idle_seconds(cause);
  await(idle_seconds(cause) >= before + LOOK_SECONDS);
}

// Once the scheduler has seen the stall, all of the time goes to one cause.
static void expect_waiting(size_t stall, const char *cause, const char *other_cause) {
  await(driver_strikes(stall));
  await_growth(cause);
  double other = idle_seconds(other_cause);
  await_growth(cause);
  cr_assert_leq(idle_seconds(other_cause), other, "'%s' grew too", other_cause);
}

Test(summary, tells_waiting_for_a_device_from_waiting_for_a_transfer,
     .init = install_three_devices) {
  rig_open(&test, (yoke_runtime_options){.devices = "alpha,beta", .timing = YOKE_TIMING_SAMPLED});
  rig_advance(&test, 0, ALPHA); // So that the array is there, and no upload comes first.
  OK(rig_run(&test));
  size_t kernel = driver_arm((driver_fault){DRIVER_STALL, DRIVER_KERNEL, .devices = 1U << ALPHA});
  size_t download =
      driver_arm((driver_fault){DRIVER_STALL, DRIVER_DOWNLOAD, .devices = 1U << ALPHA});
  driver_arm((driver_fault){DRIVER_DELAY, DRIVER_UPLOAD, .nanoseconds = 200000000});
  rig_advance(&test, 0, ALPHA);
  rig_advance(&test, 0, BETA);
  yoke_run *run = rig_submit(&test, (yoke_run_options){0});
  expect_waiting(kernel, other_devices, transfers);
  driver_wake();
  expect_waiting(download, transfers, other_devices);
  driver_wake();
  OK(finish(run));
  cr_assert_geq(seconds_now_of("Critical path", "transfers"), 0.19);
  expect_right(&test, 0);
  rig_close(&test);
}
