// Every set of parameters that the product can be built with.
#pragma once

#include "kernels/devices.h"

// On a GPU, see gpu_block.cl. On a CPU, the block is a work-item's share of C, and the item is its
// patch, whose rows count vectors.
typedef struct yk_shape {
  const char *name; // Says all the rest. Tunings are stored by it.
  const char *source;
  int block_rows, block_columns, depth, item_rows, item_columns;
  const char *options;
} yk_shape;

enum {
  YK_MOST_BUILT_IN_SHAPES = 5,
  YK_MOST_SHAPES = 32,
  YK_LOADERS = 128,
  // llvmpipe silently ends a work-item's loops after 65,535 turns in all. Even with nothing
  // unrolled, its shape takes under 50 turns for each of this many columns.
  YK_EMULATED_DEPTH = 1024
};

// Whether its work-groups have YK_LOADERS more work-items, which only copy.
bool yk_shape_has_loaders(const yk_shape *shape);

// The built-in shapes come first, each followed by those for a device that cannot build or fit it.
// The rest are for tuning.
typedef struct yk_shape_list {
  const yk_shape *items[YK_MOST_SHAPES];
  size_t count, built_in_count;
} yk_shape_list;

// The device is able.
yk_shape_list yk_shapes_for(const yk_blas_device *device);

// Built-in shapes of the GPU code, for products that have too few large blocks to fill a device.
yk_shape_list yk_small_shapes_for(const yk_blas_device *device);
