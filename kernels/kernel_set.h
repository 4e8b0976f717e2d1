// The kernels of one precision, with the variant that each device runs.
#pragma once

#include "kernels/matrix.h"
#include "kernels/shapes.h"

// The products compute A B'. Each is a sum of the first four: whether A and B are stored
// transposed, whether it has small blocks, and whether its depth is cut into slices for
// YK_ADD_SLICES.
typedef enum yk_routine {
  YK_GEMM_A_TRANSPOSED = 1,
  YK_GEMM_B_TRANSPOSED = 2,
  YK_GEMM_SMALL = 4,
  YK_GEMM_SLICED = 8,
  YK_SCALE = 16,
  YK_ADD_SLICES,
  YK_TRSM, // f16 lacks these four,
  YK_POTRF,
  YK_SOLVE_UNFACTORED,
  YK_POTRF_LEAVES,
  YK_WIDEN, // and alone has these.
  YK_NARROW,
  YK_ROUTINE_COUNT
} yk_routine;

enum {
  YK_MOST_VARIANTS = YOKE_MAX_DEVICES * (1 + YK_MOST_BUILT_IN_SHAPES),
  YK_SLICE_RANGE = 6, // Of dimension 2, for each slice. Every work-group's depth divides it.
  YK_SLICE_UNIT = 64  // Each slice but the last is a multiple of this deep.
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
  // For a fastest device that runs the GPU code: its compute units, and its large and small shapes.
  // With 0 units, there are no routines that only the GPU code has: no product is small or sliced,
  // and no leaf is factored late.
  size_t units;
  const yk_shape *shapes[2];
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
