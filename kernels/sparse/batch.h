// Turns the products of one call into launches.
//
// The blocks of C are gathered into *panels*, which devices can work on side by side. A and B are
// cut into *windows* when a device cannot hold them. A launch has the products of one panel, one
// window of A, one of B and one kernel.
#pragma once

#include "kernels/sparse/products.h"

enum {
  YK_BATCH_KERNELS = 64
};

// Sizes and places count elements.
typedef struct yk_operand {
  yoke_buffer *buffer;
  size_t size;
  size_t largest_block;
  size_t stride; // Window i holds the blocks that start from i times this. 0 for a single window.
} yk_operand;

// A block of C.
typedef struct yk_target {
  size_t offset;
  uint8_t m, n;
  bool is_scaled; // A launch has applied beta.
} yk_target;

typedef struct yk_sparse_batch {
  // The caller sets these, but for the strides, and zeroes the rest.
  yoke_sparse *sparse;
  yoke_graph *graph;
  yoke_precision precision;
  double alpha, beta; // Unless beta is 1, the blocks of C follow each other with no gaps.
  yk_operand a, b;
  yoke_buffer *c;
  const yk_stack_kernel *kernels[YK_BATCH_KERNELS];

  size_t limit;      // The most bytes in one argument.
  double panel_work; // The operations at which a panel is full.

  // The open panel.
  yk_products products;
  YK_ARRAY(yk_target) targets;
  double work;
} yk_sparse_batch;

// `work` is the call's arithmetic operations. It fails if no device has the precision.
yoke_status yk_sparse_batch_start(yk_sparse_batch *batch, double work);

// Adds a block of C, which lies after those before it, with all of its products: at least one.
yoke_status yk_sparse_batch_add(yk_sparse_batch *batch, yk_target target,
                                const yk_product *products, size_t count);

// Adds the last launches if `status` is YOKE_OK, frees the batch and returns the first failure.
yoke_status yk_sparse_batch_finish(yk_sparse_batch *batch, yoke_status status);
