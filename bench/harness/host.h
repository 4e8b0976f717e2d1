// What workloads need on the host: memory and threads.
#ifndef YOKE_BENCH_HARNESS_HOST_H
#define YOKE_BENCH_HARNESS_HOST_H

#include "bench/harness/harness.h"

// The most bytes that a workload may plan to use.
double bench_host_bytes(void);

// Refuses a job of `bytes` in all before any of it is allocated.
yoke_status bench_require_memory(double bytes);

// How many threads pay for a pass over so many elements.
size_t bench_threads_for(size_t elements);

// Calls `function` for each index below `count`, at most YOKE_MAX_DEVICES, in parallel, and
// returns the first failure.
typedef yoke_status bench_parallel_body(void *state, size_t index);
yoke_status bench_parallel_for(bench_parallel_body *function, void *state, size_t count);

#endif
