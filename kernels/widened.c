#include "kernels/widened.h"

#include "kernels/algorithms.h"

static void convert(yk_recorder *recorder, yk_view from, yk_view to, yk_part part, size_t tile) {
  for (size_t column = 0; column < yk_view_columns(to); column += tile)
    for (size_t row = 0; row < yk_view_rows(to) && recorder->status == YOKE_OK; row += tile)
      if (part == YK_PART_ALL || (part == YK_PART_LOWER ? row >= column : row <= column))
        yk_record_conversion(recorder, yk_tile_at(recorder, from, row, column, tile, tile),
                             yk_tile_at(recorder, to, row, column, tile, tile),
                             row == column ? part : YK_PART_ALL);
}

// A new f32 matrix, transposed as `view` is, and filled from a part of it if that `is_read`.
static yk_view widen(yk_recorder *recorder, yk_view view, yk_part part, bool is_read, size_t tile) {
  yoke_matrix wide = yoke_matrix_of(NULL, YOKE_F32, view.stored.rows, view.stored.columns);
  const yoke_buffer_options options = {.struct_size = sizeof options, .name = "f32 copy of f16"};
  if (recorder->status == YOKE_OK && !yk_matrix_is_empty(wide))
    recorder->status = yoke_buffer_create(
        recorder->blas->runtime, wide.rows * wide.columns * sizeof(float), &options, &wide.buffer);
  if (is_read)
    convert(recorder, view, yk_view_of(wide, view.transposed), part, tile);
  return yk_view_of(wide, view.transposed);
}

// The graph or the stream keeps the memory for as long as it needs it.
static void release(yk_view wide) {
  yoke_buffer_release(wide.stored.buffer);
}

// So that what is zero to a kernel is zero to the host too.
static double rounded(double value, yoke_precision precision) {
  return precision == YOKE_F64 ? value : (float)value;
}

// For the work on f32 copies. Its status goes back into `recorder` afterwards.
static yk_recorder in_f32(const yk_recorder *recorder) {
  yk_recorder wide = *recorder;
  wide.kernel_set = yk_blas_kernel_set(recorder->blas, YOKE_F32);
  return wide;
}

static void record_product(yk_recorder *recorder, double alpha, yk_view a, yk_view b, double beta,
                           yk_view c, yk_part part, size_t tile) {
  if (part == YK_PART_ALL)
    yk_record_tiled_product(recorder, alpha, a, b, beta, c, tile);
  else
    yk_record_product(recorder, alpha, a, b, beta, c, part);
}

// An f16 product is widened only when it is too deep for one node.
void yk_multiply_views(yk_recorder *recorder, double alpha, yk_view a, yk_view b, double beta,
                       yk_view c, yk_part part, size_t tile) {
  alpha = rounded(alpha, c.stored.precision);
  beta = rounded(beta, c.stored.precision);
  if (c.stored.precision != YOKE_F16 || alpha == 0 ||
      yk_view_columns(a) <= recorder->kernel_set->depth) {
    record_product(recorder, alpha, a, b, beta, c, part, tile);
    return;
  }
  const yk_view wide_a = widen(recorder, a, YK_PART_ALL, true, tile);
  const yk_view wide_b = widen(recorder, b, YK_PART_ALL, true, tile);
  const yk_view wide_c = widen(recorder, c, part, beta != 0, tile);
  yk_recorder wide = in_f32(recorder);
  record_product(&wide, alpha, wide_a, wide_b, beta, wide_c, part, tile);
  recorder->status = wide.status;
  convert(recorder, wide_c, c, part, tile);
  release(wide_a);
  release(wide_b);
  release(wide_c);
}

void yk_solve_views(yk_recorder *recorder, double alpha, yk_triangle a, yk_view b) {
  alpha = rounded(alpha, b.stored.precision);
  if (b.stored.precision != YOKE_F16 || alpha == 0) {
    a.view = yk_tile_at(recorder, a.view, 0, 0, YK_REST, YK_REST);
    yk_record_solve(recorder, alpha, a, yk_tile_at(recorder, b, 0, 0, YK_REST, YK_REST));
    return;
  }
  a.view = widen(recorder, a.view, a.part, true, YK_WHOLE);
  const yk_view wide_b = widen(recorder, b, YK_PART_ALL, true, YK_WHOLE);
  yk_recorder wide = in_f32(recorder);
  yk_record_solve(&wide, alpha, a, wide_b);
  recorder->status = wide.status;
  convert(recorder, wide_b, b, YK_PART_ALL, YK_WHOLE);
  release(a.view);
  release(wide_b);
}

void yk_factor_view(yk_recorder *recorder, yk_view a, size_t tile) {
  if (a.stored.precision != YOKE_F16) {
    yk_record_cholesky(recorder, a, tile);
    return;
  }
  const yk_view wide_a = widen(recorder, a, YK_PART_LOWER, true, tile);
  yk_recorder wide = in_f32(recorder);
  yk_record_cholesky(&wide, wide_a, tile);
  recorder->status = wide.status;
  convert(recorder, wide_a, a, YK_PART_LOWER, tile);
  release(wide_a);
}
