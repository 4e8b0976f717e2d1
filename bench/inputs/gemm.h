// The problem of workload `gemm`.
#ifndef YOKE_BENCH_INPUTS_GEMM_H
#define YOKE_BENCH_INPUTS_GEMM_H

#include "bench/inputs/dense.h"

typedef struct bench_gemm_shape {
  size_t m, n, k;
  bool transposes_a, transposes_b;
} bench_gemm_shape;

// C = op(A) op(B), with entries uniform in [-1, 1). `dense.n` is the longest side.
typedef struct bench_gemm {
  bench_dense dense;
  bench_gemm_shape shape;
  void *a, *b;
} bench_gemm;

// The rows of A and B as they are stored.
static inline size_t bench_gemm_a_rows(bench_gemm_shape shape) {
  return shape.transposes_a ? shape.k : shape.m;
}

static inline size_t bench_gemm_b_rows(bench_gemm_shape shape) {
  return shape.transposes_b ? shape.n : shape.k;
}

typedef struct bench_gemm_bytes {
  size_t a, b, c;
} bench_gemm_bytes;

static inline bench_gemm_bytes bench_gemm_bytes_of(const bench_gemm *problem) {
  const size_t size = problem->dense.element_size, m = problem->shape.m, n = problem->shape.n,
               k = problem->shape.k;
  return (bench_gemm_bytes){m * k * size, k * n * size, m * n * size};
}

// Sets `a` and `b`, which the caller frees even when this fails.
yoke_status bench_gemm_generate(bench_gemm *problem);

// Compares C x with A (B x) for a random x, in O(n²) time. `who` computed C.
yoke_status bench_gemm_check(const bench_gemm *problem, const char *who, const void *c);

#endif
