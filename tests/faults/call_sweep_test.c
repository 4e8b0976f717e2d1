// Each OpenCL call and each command of a three-device scenario goes wrong in turn.
#include "tests/faults/reports.h"
#include "tests/faults/scenario.h"

#include <stdio.h>

TestSuite(call_sweep, .init = install_three_devices);

// Returns how many of the plays ended right. It stops where a faultless play does, since polling
// could go on for ever. A short sweep tries each function's first calls, and a sample of the rest.
static size_t sweep(const scenario *played, driver_fault fault, uint64_t moments, size_t *tried) {
  size_t right = 0;
  for (fault.skip = 0; fault.skip < moments;
       fault.skip += fault.skip < 4 || fault.moment == DRIVER_ANY_COMMAND ? 1 : sweep_stride(29)) {
    driver_reset();
    size_t armed = driver_arm(fault);
    scenario_label("%s at %s number %lu", fault.effect == DRIVER_LOSE ? "a loss" : "a failure",
                   driver_moment_name(fault.moment), fault.skip);
    outcome result = scenario_play(played);
    if (!driver_strikes(armed)) {
      cr_assert_eq(result.status, YOKE_OK, "with no fault: %s", result.message);
      continue;
    }
    ++*tried;
    right += result.status == YOKE_OK;
  }
  return right;
}

static void sweep_all(scenario played, driver_effect effect, driver_moment first,
                      driver_moment last) {
  played.nodes = 12;
  played.options.policy = YOKE_POLICY_ROUND_ROBIN;
  played.options.timing = YOKE_TIMING_FULL;
  scenario_label("no fault");
  for (int pass = 0; pass < 2; pass++) { // The first fills the caches.
    driver_reset();
    outcome result = scenario_play(&played);
    cr_assert_eq(result.status, YOKE_OK, "%s", result.message);
  }
  driver_counts faultless = driver_count();
  size_t tried = 0, right = 0;
  for (driver_moment moment = first; moment <= last; moment++)
    right += sweep(&played, (driver_fault){.effect = effect, .moment = moment},
                   faultless.moments[moment], &tried);
  cr_assert(right > 0, "none of %zu faults was survived", tried);
  printf("%zu faults: %zu right results, %zu clear errors\n", tried, right, tried - right);
}

static const driver_moment first_call = DRIVER_ANY_CALL + 1, last_call = DRIVER_ANY_COMMAND - 1;

Test(call_sweep, each_call_fails_in_turn) {
  sweep_all((scenario){.seed = 1, .options.cache_path = "off"}, DRIVER_FAIL, first_call, last_call);
}

Test(call_sweep, each_call_fails_with_sub_devices_a_warm_cache_and_recoverable_runs) {
  reports cache;
  reports_open(&cache);
  sweep_all((scenario){.seed = 2,
                       .options = {.devices = "beta,gamma/2", .cache_path = cache.folder},
                       .recoverable = true},
            DRIVER_FAIL, first_call, last_call);
  reports_close(&cache);
}

Test(call_sweep, each_command_fails_in_turn) {
  sweep_all((scenario){.seed = 3, .options.cache_path = "off"}, DRIVER_FAIL, DRIVER_ANY_COMMAND,
            DRIVER_ANY_COMMAND);
}

Test(call_sweep, a_device_is_lost_at_each_call_and_command) {
  sweep_all((scenario){.seed = 4, .options.cache_path = "off"}, DRIVER_LOSE, first_call,
            DRIVER_ANY_COMMAND);
}

Test(call_sweep, several_seeded_faults_strike_together) {
  static const driver_moment moments[] = {DRIVER_ANY_CALL,
                                          DRIVER_ANY_COMMAND,
                                          DRIVER_DOWNLOAD,
                                          DRIVER_clCreateBuffer,
                                          DRIVER_clEnqueueNDRangeKernel,
                                          DRIVER_clEnqueueWriteBuffer,
                                          DRIVER_clEnqueueReadBuffer};
  static const cl_int statuses[] = {CL_OUT_OF_RESOURCES, CL_DEVICE_NOT_AVAILABLE,
                                    CL_MEM_OBJECT_ALLOCATION_FAILURE};
  size_t right = 0, seeds = is_long_run() ? 2000 : 100;
  for (uint64_t seed = 0; seed < seeds; seed++) {
    driver_reset();
    uint64_t random = ~seed;
    for (int i = 0; i < 3; i++) {
      driver_fault fault = {.effect = random_below(&random, 3) ? DRIVER_FAIL : DRIVER_LOSE};
      fault.moment = moments[random_below(&random, sizeof moments / sizeof *moments)];
      fault.status = statuses[random_below(&random, sizeof statuses / sizeof *statuses)];
      fault.skip = random_below(&random, fault.moment == DRIVER_ANY_CALL ? 2000 : 40);
      fault.times = fault.moment == DRIVER_ANY_CALL ? 1 : 1 + random_below(&random, 3);
      driver_arm(fault);
    }
    scenario played = {.seed = seed,
                       .nodes = 30,
                       .options = {.policy = YOKE_POLICY_ROUND_ROBIN, .cache_path = "off"},
                       .recoverable = seed % 2};
    scenario_label("seed %lu", seed);
    right += scenario_play(&played).status == YOKE_OK;
  }
  cr_assert(right > 0 && right < seeds);
  printf("%zu seeds: %zu right results, %zu clear errors\n", seeds, right, seeds - right);
}
