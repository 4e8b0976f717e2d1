// How a product is divided among a GPU's compute units.
#pragma once

#include "kernels/kernel_set.h"

typedef struct yk_product_division {
  bool is_small; // It takes the small shape.
  size_t slices; // Of its depth. With several, none is empty.
} yk_product_division;

// The division that should end soonest. `share` is the fraction of C that is computed.
yk_product_division yk_divide_product(const yk_kernel_set *kernel_set, yoke_matrix c, double share,
                                      size_t depth);

// Of the sums that the slices leave.
static inline size_t yk_slice_bytes(yoke_matrix c, size_t slices) {
  return slices * c.rows * c.columns * (c.precision == YOKE_F64 ? sizeof(double) : sizeof(float));
}
