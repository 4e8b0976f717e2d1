// The handle: the kernels for a runtime, and what its devices ask of the nodes.
#ifndef YK_KERNELS_BLAS_H
#define YK_KERNELS_BLAS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <yoke_blas.h>

// The products compute A B', and are named for whether A and B are stored transposed.
typedef enum yk_routine {
  YK_GEMM_PLAIN,
  YK_GEMM_A_TRANSPOSED,
  YK_GEMM_B_TRANSPOSED,
  YK_GEMM_BOTH_TRANSPOSED,
  YK_TRSM,
  YK_POTRF,
  YK_SCALE,
  YK_ROUTINE_COUNT
} yk_routine;

// The devices of the fastest kind present. Nodes are sized for these, since a slower kind adds too
// little to be worth slowing them for.
typedef struct yk_leaders {
  size_t count;
  bool are_gpus;
  uint64_t span_bytes; // The longest stretch of a buffer that each can take as one argument.
} yk_leaders;

// All that depends on the precision. With no device for it, `leaders.count` is 0.
typedef struct yk_suite {
  yoke_kernel *kernels[YK_ROUTINE_COUNT];
  size_t leaf;  // The largest triangle that every variant of YK_TRSM and YK_POTRF takes.
  size_t depth; // The largest k that every variant of the products takes.
  yk_leaders leaders;
} yk_suite;

// Constant once created, but for the count.
struct yoke_blas {
  atomic_size_t references;
  yoke_runtime *runtime;
  yk_suite f32, f64;
};

// `precision` is valid.
static inline const yk_suite *yk_blas_suite(const yoke_blas *blas, yoke_precision precision) {
  return precision == YOKE_F64 ? &blas->f64 : &blas->f32;
}

// Fills a zeroed suite. After a failure, the caller releases the kernels that it holds.
yoke_status yk_suite_init(yk_suite *suite, yoke_runtime *runtime, yoke_blas_family family,
                          yoke_precision precision);

static inline size_t yk_smaller(size_t first, size_t second) {
  return first < second ? first : second;
}

static inline size_t yk_larger(size_t first, size_t second) {
  return first > second ? first : second;
}

// How many pieces of at most `piece` make up `size`.
static inline size_t yk_pieces(size_t size, size_t piece) {
  return size / piece + (size % piece != 0);
}

#endif
