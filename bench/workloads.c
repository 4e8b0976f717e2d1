#include "bench/bench.h"

extern const bench_workload bench_devices_workload;
extern const bench_workload bench_plan_workload;

const bench_workload *const bench_workloads[] = {
    &bench_devices_workload,
    &bench_plan_workload,
    NULL,
};
