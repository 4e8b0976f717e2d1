#include "bench/workloads/workloads.h"

extern const bench_workload bench_cholesky_workload;
extern const bench_workload bench_gemm_workload;
extern const bench_workload bench_blocksparse_workload;
extern const bench_workload bench_stack_workload;
extern const bench_workload bench_cg_workload;
extern const bench_workload bench_stencil_workload;
extern const bench_workload bench_nbody_workload;
extern const bench_workload bench_stream_workload;
extern const bench_workload bench_inferred_workload;
extern const bench_workload bench_unchanged_workload;
extern const bench_workload bench_llama_workload;
extern const bench_workload bench_overhead_workload;
extern const bench_workload bench_chain_workload;
extern const bench_workload bench_taskgraph_workload;
extern const bench_workload bench_plan_workload;
extern const bench_workload bench_transfer_workload;
extern const bench_workload bench_idle_workload;
extern const bench_workload bench_tune_workload;
extern const bench_workload bench_devices_workload;

const bench_workload *const bench_workloads[] = {
    &bench_cholesky_workload,    &bench_gemm_workload,
    &bench_blocksparse_workload, &bench_stack_workload,
    &bench_cg_workload,          &bench_stencil_workload,
    &bench_nbody_workload,       &bench_stream_workload,
    &bench_inferred_workload,    &bench_unchanged_workload,
    &bench_llama_workload,       &bench_overhead_workload,
    &bench_chain_workload,       &bench_taskgraph_workload,
    &bench_plan_workload,        &bench_transfer_workload,
    &bench_idle_workload,        &bench_tune_workload,
    &bench_devices_workload,     NULL,
};
