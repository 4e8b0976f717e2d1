#include "kernels/algorithms.h"

#include "kernels/tiles.h"

// The operands of C = alpha A B' + beta C, and the rows and the depth of their tiles.
typedef struct tiled_product {
  double alpha, beta;
  yk_view a, b, c;
  size_t tile, step;
} tiled_product;

// Finishes the square of C that has `group` rows from (`top`, `left`).
static void multiply_group(yk_recorder *recorder, const tiled_product *self, size_t top,
                           size_t left, size_t group) {
  const size_t tile = self->tile, step = self->step;
  const size_t depth = self->alpha == 0 ? 0 : yk_view_columns(self->a);
  const size_t bottom = yk_smaller(top + group, yk_view_rows(self->c));
  const size_t right = yk_smaller(left + group, yk_view_columns(self->c));
  for (size_t done = 0; (done == 0 || done < depth) && recorder->status == YOKE_OK; done += step)
    for (size_t column = left; column < right; column += tile)
      for (size_t row = top; row < bottom; row += tile)
        yk_record_product(
            recorder, self->alpha, yk_tile_at(recorder, self->a, row, done, tile, step),
            yk_tile_at(recorder, self->b, column, done, tile, step), done == 0 ? self->beta : 1,
            yk_tile_at(recorder, self->c, row, column, tile, tile), YK_PART_ALL);
}

void yk_record_tiled_product(yk_recorder *recorder, double alpha, yk_view a, yk_view b, double beta,
                             yk_view c, size_t tile) {
  if (yk_matrix_is_empty(c.stored))
    return;
  // Cutting the depth would round the sums to f16 on their way.
  const size_t step = c.stored.precision == YOKE_F16 ? yk_larger(yk_view_columns(a), 1) : tile;
  const tiled_product self = {alpha, beta, a, b, c, tile, step};
  const yk_kernel_set *kernel_set = recorder->kernel_set;
  const bool fits = yk_tiles_fit_together(kernel_set, a.stored) &&
                    yk_tiles_fit_together(kernel_set, b.stored) &&
                    yk_tiles_fit_together(kernel_set, c.stored);
  const size_t group = fits ? tile : yk_tiles_group(kernel_set, c.stored.precision, tile, step);
  for (size_t left = 0; left < yk_view_columns(c); left += group)
    for (size_t top = 0; top < yk_view_rows(c); top += group)
      multiply_group(recorder, &self, top, left, group);
}

size_t yk_split(const yk_recorder *recorder, size_t columns) {
  const size_t leaf = recorder->kernel_set->leaf;
  return yk_pieces(yk_pieces(columns, leaf), 2) * leaf;
}

static yk_triangle corner(yk_triangle a, size_t start, size_t size) {
  a.view = yk_view_part(a.view, start, start, size, size);
  return a;
}

void yk_record_solve(yk_recorder *recorder, double alpha, yk_triangle a, yk_view b) {
  const size_t n = yk_view_columns(b);
  if (alpha == 0 || yk_matrix_is_empty(b.stored)) {
    yk_record_scale(recorder, 0, b, YK_PART_ALL);
    return;
  }
  if (n <= recorder->kernel_set->leaf) {
    yk_record_solve_leaf(recorder, alpha, a, b);
    return;
  }
  // Substitution runs forward through a lower triangle and backward through an upper one.
  const size_t early_size = yk_split(recorder, n), late_size = n - early_size;
  const size_t early = a.part == YK_PART_LOWER ? 0 : late_size;
  const size_t late = a.part == YK_PART_LOWER ? early_size : 0;
  const yk_view early_b = yk_view_part(b, 0, early, YK_REST, early_size);
  const yk_view late_b = yk_view_part(b, 0, late, YK_REST, late_size);
  yk_record_solve(recorder, alpha, corner(a, early, early_size), early_b);
  yk_record_product(recorder, -1, early_b, yk_view_part(a.view, late, early, late_size, early_size),
                    alpha, late_b, YK_PART_ALL);
  yk_record_solve(recorder, 1, corner(a, late, late_size), late_b);
}
