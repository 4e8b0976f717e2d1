// The application's signal handlers are put back after a driver displaces them.
#include "tests/faults/rig.h"

#include <signal.h>

static const int numbers[] = {SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGPIPE, SIGXCPU};
static volatile sig_atomic_t latest;
static rig test;

static void note_signal(int number) {
  latest = number;
}

static void install_handlers(void) {
  struct sigaction action = {.sa_handler = note_signal};
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
    sigaction(numbers[i], &action, NULL);
  sigaction(SIGFPE, &action, NULL);
}

TestSuite(signals, .init = install_handlers, .timeout = 120);

static bool is_mine(int number) {
  struct sigaction action;
  return sigaction(number, NULL, &action) == 0 && action.sa_handler == note_signal;
}

static void expect_handlers_kept(void) {
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
    cr_assert(is_mine(numbers[i]), "the handler of signal %d is gone", numbers[i]);
    cr_assert(raise(numbers[i]) == 0 && latest == numbers[i]);
  }
}

Test(signals, pocl_keeps_only_the_handler_that_it_needs) {
  rig_open(&test, (yoke_runtime_options){.devices = "portable"});
  expect_handlers_kept();
  rig_exercise(&test);
  expect_handlers_kept();
  cr_assert(!is_mine(SIGFPE), "without PoCL's, a kernel that divides by zero ends the process");
  rig_release(&test);
  expect_handlers_kept();
}

static void expect_put_back_after(driver_moment moment) {
  install_three_devices();
  size_t fault =
      driver_arm((driver_fault){DRIVER_DISPLACE_SIGNALS, moment, .times = DRIVER_ALWAYS});
  rig_open(&test, (yoke_runtime_options){0});
  rig_exercise(&test);
  cr_assert_gt(driver_strikes(fault), 0);
  expect_handlers_kept();
  rig_close(&test);
}

Test(signals, displaced_during_discovery) {
  expect_put_back_after(DRIVER_clGetDeviceIDs);
}

Test(signals, displaced_while_a_context_is_created) {
  expect_put_back_after(DRIVER_clCreateContext);
}

Test(signals, displaced_by_builds_that_run_side_by_side) {
  expect_put_back_after(DRIVER_clBuildProgram);
}

Test(signals, a_handler_installed_later_is_not_undone, .init = install_three_devices) {
  signal(SIGUSR1, SIG_IGN);
  rig_open(&test, (yoke_runtime_options){0});
  install_handlers();
  rig_exercise(&test);
  rig_close(&test);
  expect_handlers_kept();
}
