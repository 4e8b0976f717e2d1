// The problem of workload `gemm`.
#ifndef YOKE_BENCH_INPUTS_GEMM_H
#define YOKE_BENCH_INPUTS_GEMM_H

#include "bench/inputs/dense.h"

// C = A B, with entries uniform in [-1, 1).
typedef struct bench_gemm {
  bench_dense dense;
  void *a, *b;
} bench_gemm;

// Sets `a` and `b`, which the caller frees even when this fails.
yoke_status bench_gemm_generate(bench_gemm *problem);

// Compares C x with A (B x) for a random x, in O(n²) time. `who` computed C.
yoke_status bench_gemm_check(const bench_gemm *problem, const char *who, const void *c);

#endif
