// Each host allocation of a three-device scenario fails in turn.
#include "tests/faults/allocator.h"
#include "tests/faults/reports.h"
#include "tests/faults/scenario.h"
#include "tests/support/coalescing.h"
#include "tests/support/spinning.h"

#include <stdio.h>

static void set_up(void) {
  allocator_install();
  install_three_devices();
}

TestSuite(allocation_sweep, .init = set_up);

// Fails `length` allocations in a row, from every `brief`th in a short sweep.
static void sweep(scenario played, uint64_t length, uint64_t brief) {
  played.seed += seed_offset();
  played.nodes = 12;
  played.options.policy = played.options.policy ? played.options.policy : YOKE_POLICY_ROUND_ROBIN;
  scenario_label("no fault");
  for (int pass = 0; pass < 2; pass++) { // The first fills the caches.
    allocator_fail(0, 0);
    outcome result = scenario_play(&played);
    cr_assert_eq(result.status, YOKE_OK, "%s", result.message);
  }
  const uint64_t faultless = allocator_count();
  const size_t live = allocator_live(), threads = count_entries("/proc/self/task"),
               descriptors = count_entries("/proc/self/fd");
  size_t tried = 0, errors = 0;
  for (uint64_t step = 0; step < faultless; step += sweep_stride(brief)) {
    // The seed chooses the sample, and where a long sweep starts, since one may be cut short.
    const uint64_t first = (step + seed_offset()) % faultless;
    scenario_label("allocation %lu of %lu", first, faultless);
    allocator_fail(first, first + length);
    outcome result = scenario_play(&played);
    tried += allocator_count() > first;
    errors += result.status != YOKE_OK;
    cr_assert_leq(allocator_live(), live, "allocation %lu leaked %zu blocks, after \"%s\"", first,
                  allocator_live() - live, result.message);
    cr_assert_eq(count_entries("/proc/self/fd"), descriptors, "allocation %lu", first);
    await(count_entries("/proc/self/task") <= threads);
  }
  cr_assert_gt(errors, 0, "the allocations are not intercepted");
  printf("%zu faults: %zu right results, %zu clear errors\n", tried, tried - errors, errors);
}

Test(allocation_sweep, each_allocation_fails_in_turn) {
  sweep((scenario){.seed = 1, .options.cache_path = "off"}, 1, 17);
}

Test(allocation_sweep, memory_runs_out_for_good) {
  sweep((scenario){.seed = 2, .options.cache_path = "off"}, UINT32_MAX, 37);
}

Test(allocation_sweep, with_a_cache_a_trace_sub_devices_and_recoverable_runs) {
  reports folder;
  reports_open(&folder);
  char trace[PATH_MAX];
  snprintf(trace, sizeof trace, "%s/trace.json", folder.folder);
  sweep((scenario){.seed = 3,
                   .options = {.devices = "beta,gamma/2",
                               .policy = YOKE_POLICY_AUTO,
                               .cache_path = folder.folder,
                               .profile_path = trace},
                   .recoverable = true},
        1, 37);
  reports_close(&folder);
}

Test(allocation_sweep, each_allocation_of_a_stream_fails_in_turn) {
  sweep((scenario){.seed = 4,
                   .options = {.policy = YOKE_POLICY_AUTO, .cache_path = "off"},
                   .streams = true},
        1, 83);
}

Test(allocation_sweep, memory_runs_out_for_good_under_a_stream) {
  sweep((scenario){.seed = 5,
                   .options = {.policy = YOKE_POLICY_AUTO, .cache_path = "off"},
                   .streams = true},
        UINT32_MAX, 199);
}

// ---- Launches that share a job

static void set_up_coalescing(void) {
  allocator_install();
  install_three_modelled_devices();
  spinning_force(false);
  coalescing_force();
}

static rig test;

// Unlike rig_advance, it may fail.
static yoke_status advance(void) {
  array *own = &test.arrays[0];
  yoke_arg arg = yoke_whole(own->buffer, YOKE_READ_WRITE);
  yoke_launch launch = {
      .kernel = test.advance, .range.global = {WORDS}, .args = &arg, .arg_count = 1};
  yoke_status status = yoke_stream_launch(test.stream, &launch);
  for (size_t i = 0; status == YOKE_OK && i < WORDS; i++)
    own->expected[i] = advanced(own->expected[i]);
  return status;
}

// It stops after two jobs' worth, or at an error.
static yoke_status advance_until_coalesced(void) {
  uint64_t joined = 0, random = 0, left = 0;
  yoke_status status = YOKE_OK;
  coalescing_take_count();
  for (double since = seconds_now(); status == YOKE_OK && joined < 32;
       joined += coalescing_take_count()) {
    cr_assert(seconds_now() - since < PATIENCE, "nothing was coalesced");
    status = left ? advance() : yoke_stream_finish(test.stream);
    left = left ? left - 1 : COALESCING_BURST + random_below(&random, COALESCING_BURST);
  }
  return status;
}

// Returns how many allocations it took to coalesce launches while the one numbered `first` failed.
static uint64_t coalesce_despite(uint64_t first) {
  rig_open(&test, (yoke_runtime_options){
                      .devices = "alpha", .policy = YOKE_POLICY_AUTO, .fusion = YOKE_FUSION_OFF});
  rig_use_stream(&test);
  for (size_t i = 0; i < 8; i++) { // The kernel gets built and measured.
    OK(advance());
    OK(yoke_stream_finish(test.stream));
  }
  allocator_fail(first, first + 1);
  yoke_status status = advance_until_coalesced();
  uint64_t count = allocator_count();
  allocator_fail(0, 0);
  status = status == YOKE_OK ? yoke_stream_finish(test.stream) : status;
  cr_assert(status == YOKE_OK || status == YOKE_ERROR_MEMORY, "allocation %lu: %s", first,
            yoke_last_error());
  if (status == YOKE_OK)
    expect_right(&test, 0);
  rig_close(&test);
  return count;
}

// The last allocations are those of the trace and of the coalesced jobs, so the sweep goes back.
Test(coalescing_sweep, each_allocation_fails_in_turn, .init = set_up_coalescing) {
  uint64_t faultless = UINT64_MAX;
  for (int pass = 0; pass < 2; pass++) {
    uint64_t count = coalesce_despite(UINT32_MAX);
    faultless = count < faultless ? count : faultless;
  }
  const size_t live = allocator_live();
  for (uint64_t back = 1 + seed_offset() % sweep_stride(9); back <= faultless && back < 100;
       back += sweep_stride(9)) {
    coalesce_despite(faultless - back);
    cr_assert_leq(allocator_live(), live, "allocation %lu leaked", faultless - back);
  }
}
