// A runner that runs other runners at the same time. With each on a device of its own, it shows
// what the machine takes from the workload's own kernels when all devices are busy and none waits
// for another.
#ifndef YOKE_BENCH_HARNESS_INDEPENDENT_H
#define YOKE_BENCH_HARNESS_INDEPENDENT_H

#include "bench/harness/timing.h"

// `runners` has YOKE_MAX_DEVICES entries, some NULL, and outlives the runner. Its figure is the
// seconds for one job at the sum of their rates.
yoke_status bench_open_independent(bench_runner *const *runners, bench_runner *out_runner);

#endif
