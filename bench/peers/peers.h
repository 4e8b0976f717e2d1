// Other software solving the problems of bench/inputs, for `--peers`.
//
// A peer gets the same data, check and timing as yoke, and its own best settings. It uses the
// devices that the session's runtime opened, but none of its work goes through that runtime. A peer
// that cannot run here says why with YOKE_ERROR_NO_DEVICE, and is left out.
#ifndef YOKE_BENCH_PEERS_PEERS_H
#define YOKE_BENCH_PEERS_PEERS_H

#include "bench/harness/comparison.h"

// For a bench_gemm.
bench_opener bench_open_clblast_gemm, bench_open_openblas_gemm, bench_open_cublas_gemm;

// For a bench_cholesky.
bench_opener bench_open_lapack_cholesky, bench_open_starpu_cholesky, bench_open_cusolver_cholesky;

// For a bench_stack.
bench_opener bench_open_cublas_batch, bench_open_cublas_rounds;

// For bench_tasks.
bench_opener bench_open_starpu_tasks;

// For bench_launches, and for bench_tasks that are ticks dealt to the blocks in turn.
bench_opener bench_open_raw_launches, bench_open_raw_ticks;

// For a bench_chain.
bench_opener bench_open_raw_chain, bench_open_raw_fused_chain;

// For a bench_cg.
bench_opener bench_open_raw_cg;

#endif
