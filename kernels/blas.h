// The handle: the kernels for a runtime, and what its devices ask of the nodes.
#ifndef YK_KERNELS_BLAS_H
#define YK_KERNELS_BLAS_H

#include "kernels/shapes.h"

#include <stdatomic.h>

// The products compute A B', and are named for whether A and B are stored transposed.
typedef enum yk_routine {
  YK_GEMM_PLAIN,
  YK_GEMM_A_TRANSPOSED,
  YK_GEMM_B_TRANSPOSED,
  YK_GEMM_BOTH_TRANSPOSED,
  YK_SCALE,
  YK_TRSM, // f16 lacks these two,
  YK_POTRF,
  YK_WIDEN, // and alone has these.
  YK_NARROW,
  YK_ROUTINE_COUNT
} yk_routine;

#define YK_PRECISION_COUNT 3

enum {
  YK_MOST_VARIANTS = YOKE_MAX_DEVICES * (1 + YK_MOST_BUILT_IN_SHAPES)
};

typedef struct yk_choice {
  size_t device;
  const yk_shape *shape;
} yk_choice;

// All that depends on the precision. With no device for it, `leaders.count` is 0.
typedef struct yk_suite {
  yoke_kernel *kernels[YK_ROUTINE_COUNT];
  size_t leaf;  // The largest triangle that every variant of YK_TRSM and YK_POTRF takes.
  size_t depth; // The largest k that every variant of the products takes.
  yk_leaders leaders;
  yk_choice choices[YK_MOST_VARIANTS]; // The products' variants, device by device.
  size_t choice_count;
} yk_suite;

// Constant once created, but for the count.
struct yoke_blas {
  atomic_size_t references;
  yoke_runtime *runtime;
  yoke_blas_family family;
  yk_suite suites[YK_PRECISION_COUNT];
};

// `precision` is valid.
static inline const yk_suite *yk_blas_suite(const yoke_blas *blas, yoke_precision precision) {
  return &blas->suites[precision - 1];
}

// Completes a suite that has only its choices, for devices described in one precision. Destroy it
// even when this fails.
yoke_status yk_suite_init(yk_suite *suite, yoke_runtime *runtime, const yk_blas_device *devices,
                          size_t device_count);
void yk_suite_destroy(yk_suite *suite);

static inline yoke_status yk_blas_out_of_memory(void) {
  yoke_fail(YOKE_ERROR_MEMORY, "yoke_blas: the host is out of memory");
  return YOKE_ERROR_MEMORY;
}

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
