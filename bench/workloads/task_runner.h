// yoke running bench_tasks, for the workloads `overhead` and `taskgraph`.
#ifndef YOKE_BENCH_WORKLOADS_TASK_RUNNER_H
#define YOKE_BENCH_WORKLOADS_TASK_RUNNER_H

#include "bench/harness/comparison.h"

// The first replays the graph. The second records, plans and runs it anew each time.
bench_opener bench_open_task_replay, bench_open_task_first_run;

#endif
