// The kernels of one precision, with the variant that each device runs.
#pragma once

#include "kernels/matrix.h"
#include "kernels/shapes.h"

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

enum {
  YK_MOST_VARIANTS = YOKE_MAX_DEVICES * (1 + YK_MOST_BUILT_IN_SHAPES)
};

typedef struct yk_choice {
  size_t device;
  const yk_shape *shape;
} yk_choice;

// All that depends on the precision. With no device for it, `fastest.count` is 0.
typedef struct yk_kernel_set {
  yoke_kernel *kernels[YK_ROUTINE_COUNT];
  size_t leaf;  // The largest triangle that every variant of YK_TRSM and YK_POTRF takes.
  size_t depth; // The largest k that every variant of the products takes.
  yk_fastest_devices fastest;
  yk_choice choices[YK_MOST_VARIANTS]; // The products' variants, device by device.
  size_t choice_count;
} yk_kernel_set;

// Completes a kernel set that has only its choices, for devices described in one precision. Destroy
// it even when this fails.
yoke_status yk_kernel_set_init(yk_kernel_set *kernel_set, yoke_runtime *runtime,
                               const yk_blas_device *devices, size_t device_count);
void yk_kernel_set_destroy(yk_kernel_set *kernel_set);

static inline yoke_status yk_blas_out_of_memory(void) {
  yoke_fail(YOKE_ERROR_MEMORY, "yoke_blas: the host is out of memory");
  return YOKE_ERROR_MEMORY;
}
