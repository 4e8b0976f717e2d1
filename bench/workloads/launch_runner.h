// Runs bench_launches with yoke.
#ifndef YOKE_BENCH_WORKLOADS_LAUNCH_RUNNER_H
#define YOKE_BENCH_WORKLOADS_LAUNCH_RUNNER_H

#include "bench/harness/comparison.h"

// Through a stream. The reported runner adds the times of its first and last tenth, and the growth
// of resident memory.
bench_opener bench_open_stream_launches;

// Through graphs and acquires: a fresh graph for each round when nothing waits, and otherwise one
// recorded round for each chain.
bench_opener bench_open_graph_launches;

#endif
