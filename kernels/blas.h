// The handle: the kernels for a runtime, and what its devices ask of the nodes.
#pragma once

#include "kernels/kernel_set.h"

#include <stdatomic.h>

// Constant once created, but for the count.
struct yoke_blas {
  atomic_size_t references;
  yoke_runtime *runtime;
  yoke_blas_family family;
  yk_kernel_set kernel_sets[YK_PRECISION_COUNT];
};

// `precision` is valid.
static inline const yk_kernel_set *yk_blas_kernel_set(const yoke_blas *blas,
                                                      yoke_precision precision) {
  return &blas->kernel_sets[precision - 1];
}
