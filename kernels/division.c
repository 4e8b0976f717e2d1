#include "kernels/division.h"

#include <math.h>

enum {
  MOST_SLICES = 64,
  MOST_SLICE_BYTES = 256 << 20,
  ENOUGH_ROUNDS = 16 // With this many blocks for each unit, the last round wastes little.
};

// The figures are an H100's. Only their ratios matter.
static const double LAUNCH_SECONDS = 5e-6, BYTES_PER_SECOND = 2.5e12;

// A compute unit's multiply-adds a second, the entries of a block that reaches half of that, and
// the time that a block takes to start and end.
typedef struct unit_model {
  double rate, half_entries, seconds;
} unit_model;
static const unit_model HALF_TENSORS = {3.5e12, 8192, 3e-6}, OTHERS = {2.5e11, 768, 1.5e-6};

static double seconds_of(const yk_kernel_set *kernel_set, yoke_matrix c, double share, size_t depth,
                         yk_product_division division) {
  const yk_shape *shape = kernel_set->shapes[division.is_small];
  const unit_model model = yk_shape_has_loaders(shape) ? HALF_TENSORS : OTHERS;
  const double down = (double)yk_pieces(c.rows, shape->block_rows);
  const double across = (double)yk_pieces(c.columns, shape->block_columns);
  // Blocks on the diagonal are computed whole.
  const double blocks =
      fmin(down * across, share * down * across + fmax(fmin(down, across), 1) / 2);
  const double rounds = ceil(blocks * (double)division.slices / (double)kernel_set->units);
  const double entries = shape->block_rows * shape->block_columns + model.half_entries;
  const double seconds =
      rounds * (model.seconds + entries * (double)yk_pieces(depth, division.slices) / model.rate);
  return division.slices == 1
             ? seconds
             : seconds + LAUNCH_SECONDS +
                   2 * share * (double)yk_slice_bytes(c, division.slices) / BYTES_PER_SECOND;
}

static bool can_slice(const yk_kernel_set *kernel_set, yoke_matrix c, size_t depth, size_t slices) {
  const size_t each = yk_pieces(depth, slices * YK_SLICE_UNIT) * YK_SLICE_UNIT;
  return (slices - 1) * each < depth &&
         yk_slice_bytes(c, slices) <=
             yk_smaller(MOST_SLICE_BYTES, kernel_set->fastest.span_bytes / MOST_SLICES);
}

yk_product_division yk_divide_product(const yk_kernel_set *kernel_set, yoke_matrix c, double share,
                                      size_t depth) {
  yk_product_division best = {false, 1};
  const yk_shape *large = kernel_set->shapes[0];
  if (!kernel_set->units ||
      (double)c.rows * (double)c.columns >= (double)ENOUGH_ROUNDS * (double)kernel_set->units *
                                                large->block_rows * large->block_columns)
    return best;
  double least = INFINITY;
  for (size_t slices = 1; slices <= MOST_SLICES; slices++) {
    for (int is_small = 0; is_small < 2 && (slices == 1 || can_slice(kernel_set, c, depth, slices));
         is_small++) {
      const yk_product_division own = {is_small, slices};
      const double seconds = seconds_of(kernel_set, c, share, depth, own);
      best = seconds < least ? own : best;
      least = fmin(least, seconds);
    }
  }
  return best;
}
