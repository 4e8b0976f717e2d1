// Planning as an application meets it: a graph recorded through the public API, for real devices.
#ifndef YOKE_BENCH_WORKLOADS_PLAN_RECORDED_H
#define YOKE_BENCH_WORKLOADS_PLAN_RECORDED_H

#include "bench/harness/harness.h"
#include "bench/inputs/plan_problem.h"

// A field of /proc/self/status, or NAN.
double plan_process_bytes(const char *field);

// Records at most `nodes` launches, times yoke_graph_plan, checks the plan and reports on it.
yoke_status plan_recorded(bench_session *session, plan_shape shape, size_t nodes);

#endif
