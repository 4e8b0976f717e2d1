#include "tests/property/cases.h"

#include "tests/property/scenario.h"

void check_seeds(yoke_runtime_options options, uint64_t first_seed, uint64_t seeds, bool splits) {
  options.devices = options.devices && !is_long_run() ? options.devices : "portable/2,rusticl";
  options.cache_path = "off";
  splits |= is_long_run();
  scenario_kernels kernels;
  OK(scenario_open(&options, splits, &kernels));
  cr_assert_eq(yoke_runtime_device_count(kernels.runtime), strchr(options.devices, ',') ? 3 : 2);
  scenario_cuts cuts = {0};
  // The usual seeds are known to pass the checks of coverage below. Fresh ones need numbers.
  seeds = is_long_run() ? 200 : seed_offset() ? 30 : seeds;
  for (uint64_t seed = 0; seed < seeds; seed++)
    OK(scenario_check(&kernels, first_seed + seed_offset() + seed, &cuts));
  if (splits && options.policy == YOKE_POLICY_ROUND_ROBIN) // Some are pinned, or have one slice.
    cr_assert_gt(cuts.cut, cuts.launches / 3, "%lu of %lu were cut", cuts.cut, cuts.launches);
  if (options.allocation_limit && options.memory_limit)
    cr_assert_gt(cuts.chunked, 0);
  cr_assert_gt(scenario_least_nodes(&kernels), 0);
  scenario_close(&kernels);
}
