#include "tests/property/scenario.h"
#include "tests/support/support.h"

// Each case has seeds of its own. Between them, the cases cover every level of every setting.
static void check(yoke_runtime_options options, uint64_t first_seed) {
  options.devices = "portable/2,rusticl";
  options.cache_path = "off";
  scenario_kernels kernels;
  OK(scenario_open(&options, &kernels));
  cr_assert_eq(yoke_runtime_device_count(kernels.runtime), 3);
  for (uint64_t seed = 0; seed < (is_long_run() ? 1000u : 25u); seed++)
    OK(scenario_check(&kernels, first_seed + seed));
  cr_assert_gt(scenario_least_nodes(&kernels), 0);
  scenario_close(&kernels);
}

#define CASE(name, first_seed, ...)                                                                \
  Test(one_rule, name) {                                                                           \
    check((yoke_runtime_options){__VA_ARGS__}, first_seed);                                        \
  }

CASE(auto_shared, 10000, .policy = YOKE_POLICY_AUTO)
CASE(auto_discrete, 20000, .policy = YOKE_POLICY_AUTO, .discrete = 1)
CASE(round_robin_shared, 30000, .policy = YOKE_POLICY_ROUND_ROBIN, .timing = YOKE_TIMING_FULL)
CASE(round_robin_discrete, 40000, .policy = YOKE_POLICY_ROUND_ROBIN, .discrete = 1,
     .timing = YOKE_TIMING_OFF)
CASE(host_waits, 50000, .discrete = 1, .chaining = YOKE_CHAINING_HOST, .timing = YOKE_TIMING_FULL)
CASE(paranoid, 60000, .quirks = YOKE_QUIRKS_PARANOID, .device_timeout = 600)
// Staging slots of under 9 KiB, so that transfers are cut into many chunks.
CASE(small_allocations, 70000, .policy = YOKE_POLICY_ROUND_ROBIN, .allocation_limit = 280000)
// Room for any one node, and seldom for all the buffers.
CASE(eviction, 80000, .policy = YOKE_POLICY_ROUND_ROBIN, .memory_limit = 12200)
