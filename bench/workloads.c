#include "bench/bench.h"

extern const bench_workload bench_devices_workload;

const bench_workload *const bench_workloads[] = {
    &bench_devices_workload,
    NULL,
};
