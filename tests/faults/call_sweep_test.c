// Each OpenCL call and each command of a three-device scenario goes wrong in turn.
#include "tests/faults/reports.h"
#include "tests/faults/verdicts.h"

#include <stdio.h>
#include <yoke_opencl.h>

TestSuite(call_sweep, .init = install_three_devices);

enum {
  FIRST_CALLS = 4,
  CALL_STRIDE = 43,
  TRIES = 3
};

// A short sweep tries each command of a graph, the first few of all else, and a sample of the rest.
static bool is_sampled(const scenario *played, driver_fault fault) {
  return (fault.moment > DRIVER_ANY_COMMAND && !played->streams) || fault.skip < FIRST_CALLS ||
         (fault.skip + seed_offset()) % sweep_stride(CALL_STRIDE) == 0;
}

// It stops where a faultless play does, since polling could go on for ever.
static void sweep(const scenario *played, driver_fault fault, uint64_t moments,
                  size_t counts[VERDICTS]) {
  for (fault.skip = 0; fault.skip < moments; fault.skip++) {
    if (!is_sampled(played, fault))
      continue;
    driver_reset();
    size_t armed = driver_arm(fault);
    scenario_label("%s at %s number %lu", fault.effect == DRIVER_LOSE ? "a loss" : "a failure",
                   driver_moment_name(fault.moment), fault.skip);
    outcome result = scenario_play(played);
    if (driver_strikes(armed))
      counts[verdict_check(played, fault, &result)]++;
    else
      cr_assert_eq(result.status, YOKE_OK, "with no fault: %s", result.message);
  }
}

static void sweep_all(scenario played, driver_effect effect, driver_moment first,
                      driver_moment last) {
  played.seed += seed_offset();
  played.nodes = 12;
  played.options.policy = YOKE_POLICY_ROUND_ROBIN;
  played.options.timing = played.streams ? YOKE_TIMING_SAMPLED : YOKE_TIMING_FULL;
  scenario_label("no fault");
  for (int pass = 0; pass < 2; pass++) { // The first fills the caches.
    driver_reset();
    outcome result = scenario_play(&played);
    cr_assert_eq(result.status, YOKE_OK, "%s", result.message);
  }
  driver_counts faultless = driver_count();
  size_t counts[VERDICTS] = {0};
  for (driver_moment moment = first; moment <= last; moment++)
    if (moment != DRIVER_ANY_COMMAND)
      sweep(&played, (driver_fault){.effect = effect, .moment = moment}, faultless.moments[moment],
            counts);
  for (verdict each = 0; each < VERDICTS; each++)
    printf("%s: %zu%s", verdict_names[each], counts[each], each + 1 < VERDICTS ? ", " : "\n");
  cr_assert_gt(counts[DROPPED] + counts[DATA_LOST], 0, "no fault cost a device");
}

static const driver_moment first_call = DRIVER_ANY_CALL + 1, last_call = DRIVER_ANY_COMMAND - 1;
static const driver_moment first_command = DRIVER_ANY_COMMAND + 1,
                           last_command = DRIVER_MOMENTS - 1;

// The driver aborts on a function that it lacks, so no call of yoke's can escape the table.
Test(call_sweep, the_table_states_every_call_and_command) {
  for (driver_moment moment = first_call; moment <= last_command; moment++)
    cr_expect(moment == DRIVER_ANY_COMMAND || verdict_is_stated(moment), "the table lacks %s",
              driver_moment_name(moment));
}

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
  sweep_all((scenario){.seed = 3, .options.cache_path = "off"}, DRIVER_FAIL, first_command,
            last_command);
}

Test(call_sweep, a_device_is_lost_at_each_call_and_command) {
  sweep_all((scenario){.seed = 4, .options.cache_path = "off"}, DRIVER_LOSE, first_call,
            last_command);
}

Test(call_sweep, each_command_of_a_stream_fails_in_turn) {
  sweep_all((scenario){.seed = 5, .options.cache_path = "off", .streams = true}, DRIVER_FAIL,
            first_command, last_command);
}

// The most calls of each kind that this thread makes in plays that take the short way.
static void count_own_calls(const scenario *played, uint64_t out_counts[DRIVER_MOMENTS]) {
  scenario_label("no fault");
  double start = seconds_now();
  for (size_t good = 0; good < TRIES;) {
    cr_assert_lt(seconds_now() - start, PATIENCE, "the short way was not taken");
    outcome result = scenario_play(played);
    cr_assert_eq(result.status, YOKE_OK, "%s", result.message);
    good += result.own_calls[DRIVER_clEnqueueNDRangeKernel] >= FIRST_CALLS;
    for (size_t i = 0; i < DRIVER_MOMENTS; i++)
      out_counts[i] = result.own_calls[i] > out_counts[i] ? result.own_calls[i] : out_counts[i];
  }
}

// Which thread makes a call depends on timing, so a fault may need several plays to strike.
static bool try_own_fault(scenario played, driver_fault fault) {
  played.fault_once_open = &fault;
  scenario_label("effect %d at the caller's %s number %lu", fault.effect,
                 driver_moment_name(fault.moment), fault.skip);
  for (size_t i = 0; i < TRIES; i++) {
    driver_reset();
    outcome result = scenario_play(&played);
    if (driver_strikes(0))
      return verdict_check(&played, fault, &result), true;
    cr_assert_eq(result.status, YOKE_OK, "with no fault: %s", result.message);
  }
  return false;
}

// Each call that the application's thread makes once the runtime is open, by the same table.
static void sweep_short_way(driver_effect effect) {
  scenario played = {.seed = 6 + seed_offset(),
                     .nodes = 8,
                     .options = {.policy = YOKE_POLICY_AUTO, .cache_path = "off"},
                     .streams = true};
  uint64_t calls[DRIVER_MOMENTS] = {0}, strikes[DRIVER_MOMENTS] = {0};
  count_own_calls(&played, calls);
  driver_fault fault = {.effect = effect, .is_own = true};
  for (fault.moment = first_call; fault.moment <= last_call; fault.moment++) {
    for (fault.skip = 0; fault.skip < calls[fault.moment]; fault.skip++)
      strikes[fault.moment] += is_sampled(&played, fault) && try_own_fault(played, fault);
    if (calls[fault.moment])
      printf("%s: %lu\n", driver_moment_name(fault.moment), strikes[fault.moment]);
  }
  cr_assert(strikes[DRIVER_clEnqueueNDRangeKernel] && strikes[DRIVER_clGetEventInfo]);
}

Test(call_sweep, each_call_of_the_short_way_fails_in_turn) {
  sweep_short_way(DRIVER_FAIL);
}

Test(call_sweep, a_device_is_lost_at_each_call_of_the_short_way) {
  sweep_short_way(DRIVER_LOSE);
}

// A run with no nodes, so that every call is for the event that it waits for or the one it signals.
Test(call_sweep, each_call_on_the_applications_events_fails_in_turn) {
  static const struct {
    driver_moment call;
    uint64_t skip;
    yoke_status submit, run;
  } rows[] = {{DRIVER_clGetEventInfo, 0, YOKE_ERROR_INVALID, YOKE_OK},
              {DRIVER_clGetEventInfo, 1, YOKE_ERROR_INVALID, YOKE_OK},
              {DRIVER_clGetEventInfo, 2, YOKE_ERROR_INVALID, YOKE_OK},
              {DRIVER_clRetainEvent, 0, YOKE_ERROR_INVALID, YOKE_OK},
              {DRIVER_clRetainEvent, 1, YOKE_ERROR_INVALID, YOKE_OK},
              {DRIVER_clGetEventInfo, 3, YOKE_OK, YOKE_ERROR_DEVICE}, // The run is refused.
              {DRIVER_clWaitForEvents, 0, YOKE_OK, YOKE_ERROR_DEVICE},
              {DRIVER_clSetUserEventStatus, 0, YOKE_OK, YOKE_ERROR_DEVICE},
              {DRIVER_clReleaseEvent, 0, YOKE_OK, YOKE_OK},
              {DRIVER_clReleaseEvent, 1, YOKE_OK, YOKE_OK}};
  static rig test;
  for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
    driver_reset();
    rig_open(&test, (yoke_runtime_options){0});
    cl_context context = yoke_runtime_opencl_context(test.runtime, ALPHA);
    cl_event awaited = clCreateUserEvent(context, NULL), signal = clCreateUserEvent(context, NULL);
    cr_assert_eq(clSetUserEventStatus(awaited, CL_COMPLETE), CL_SUCCESS);
    size_t armed = driver_arm((driver_fault){DRIVER_FAIL, rows[i].call, .skip = rows[i].skip});
    yoke_run_options options = {
        .wait_events = &awaited, .wait_event_count = 1, .signal_event = signal};
    yoke_run *run;
    cr_assert_eq(yoke_graph_submit(test.graph, &options, &run), rows[i].submit, "row %zu", i);
    cr_assert(!run || finish(run) == rows[i].run, "row %zu: %s", i, yoke_last_error());
    if (rows[i].submit || rows[i].run)
      SAYS(driver_moment_name(rows[i].call));
    cr_assert_eq(driver_strikes(armed), 1, "row %zu", i);
    cr_assert_not(rig_device(&test, ALPHA).lost);
    clReleaseEvent(awaited);
    clReleaseEvent(signal);
    rig_close(&test);
  }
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
  for (uint64_t first = seed_offset(), seed = first; seed < first + seeds; seed++) {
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
