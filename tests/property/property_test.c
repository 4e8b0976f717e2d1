#include "tests/property/cases.h"
#include "tests/support/spinning.h"

#define CASE(name, first_seed, ...)                                                                \
  Test(one_rule, name) {                                                                           \
    check_seeds((yoke_runtime_options){__VA_ARGS__}, first_seed, 16, false);                       \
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

Test(one_rule, spinning) {
  spinning_force(true);
  check_seeds((yoke_runtime_options){.policy = YOKE_POLICY_ROUND_ROBIN, .discrete = 1}, 160000, 16,
              false);
  cr_assert_gt(spinning_device_count(), 0);
}
