// The workloads of yoke-bench, a file each.
//
// A workload makes a problem from bench/inputs, solves it through yoke's public API, and gives the
// harness that runner together with those of bench/peers. It fails unless the result agrees with an
// independent reference. Its name, its flags and its report's fields are a public interface.
#ifndef YOKE_BENCH_WORKLOADS_WORKLOADS_H
#define YOKE_BENCH_WORKLOADS_WORKLOADS_H

#include "bench/harness/harness.h"

// Ends with NULL. The first is the demonstration.
extern const bench_workload *const bench_workloads[];

#endif
