#include "kernels/algorithms.h"

void yk_record_tiled_product(yk_recorder *recorder, double alpha, yk_view a, yk_view b, double beta,
                             yk_view c, size_t tile) {
  const size_t depth = alpha == 0 ? 0 : yk_view_columns(a);
  if (yk_matrix_is_empty(c.stored))
    return;
  for (size_t column = 0; column < yk_view_columns(c); column += tile) {
    for (size_t row = 0; row < yk_view_rows(c) && recorder->status == YOKE_OK; row += tile) {
      for (size_t done = 0; done == 0 || done < depth; done += tile)
        yk_record_product(recorder, alpha, yk_view_part(a, row, done, tile, tile),
                          yk_view_part(b, column, done, tile, tile), done == 0 ? beta : 1,
                          yk_view_part(c, row, column, tile, tile), YK_PART_ALL);
    }
  }
}

// About half of more than a leaf's columns, in whole leaves.
static size_t split(const yk_recorder *recorder, size_t columns) {
  const size_t leaf = recorder->suite->leaf;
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
  if (n <= recorder->suite->leaf) {
    yk_record_solve_leaf(recorder, alpha, a, b);
    return;
  }
  // Substitution runs forward through a lower triangle and backward through an upper one.
  const size_t early_size = split(recorder, n), late_size = n - early_size;
  const size_t early = a.part == YK_PART_LOWER ? 0 : late_size;
  const size_t late = a.part == YK_PART_LOWER ? early_size : 0;
  const yk_view early_b = yk_view_part(b, 0, early, YK_REST, early_size);
  const yk_view late_b = yk_view_part(b, 0, late, YK_REST, late_size);
  yk_record_solve(recorder, alpha, corner(a, early, early_size), early_b);
  yk_record_product(recorder, -1, early_b, yk_view_part(a.view, late, early, late_size, early_size),
                    alpha, late_b, YK_PART_ALL);
  yk_record_solve(recorder, 1, corner(a, late, late_size), late_b);
}

// Each leaf overwrites a slot of its own, so none waits for another and a replay needs no reset.
typedef struct pivot_log {
  yoke_buffer *failures;
  size_t used;
} pivot_log;

// Factors the square at the top of `panel` and solves for the rows below it. Halving the columns
// while keeping all the rows gives three nodes a leaf, each as tall as it can be.
static void factor_panel(yk_recorder *recorder, yk_view panel, size_t before, pivot_log *log) {
  const size_t n = yk_view_columns(panel);
  if (n <= recorder->suite->leaf) {
    const yk_triangle top = {yk_view_part(panel, 0, 0, n, n), YK_PART_LOWER, false};
    yk_record_factor_leaf(recorder, top.view, before, log->failures, log->used++);
    yk_record_solve_leaf(recorder, 1, top, yk_view_part(panel, n, 0, YK_REST, n));
    return;
  }
  const size_t half = split(recorder, n);
  const yk_view rest = yk_view_part(panel, half, half, YK_REST, YK_REST);
  factor_panel(recorder, yk_view_part(panel, 0, 0, YK_REST, half), before, log);
  yk_record_product(recorder, -1, yk_view_part(panel, half, 0, YK_REST, half),
                    yk_view_part(panel, half, 0, n - half, half), 1, rest, YK_PART_LOWER);
  factor_panel(recorder, rest, before + half, log);
}

// Finishes the column of tiles at `step` and subtracts it from all the later ones.
static void eliminate_tiles(yk_recorder *recorder, yk_view a, size_t step, size_t tile,
                            pivot_log *log) {
  const size_t n = yk_view_rows(a);
  const yk_triangle diagonal = {yk_view_part(a, step, step, tile, tile), YK_PART_LOWER, false};
  factor_panel(recorder, diagonal.view, step, log);
  for (size_t row = step + tile; row < n; row += tile)
    yk_record_solve(recorder, 1, diagonal, yk_view_part(a, row, step, tile, tile));
  for (size_t column = step + tile; column < n; column += tile)
    for (size_t row = column; row < n; row += tile)
      yk_record_product(recorder, -1, yk_view_part(a, row, step, tile, tile),
                        yk_view_part(a, column, step, tile, tile), 1,
                        yk_view_part(a, row, column, tile, tile),
                        row == column ? YK_PART_LOWER : YK_PART_ALL);
}

static yoke_status check_pivots(void *user, void *const *args) {
  (void)user;
  const int32_t *failures = args[0];
  const size_t count = *(const size_t *)args[1];
  for (size_t slot = 0; slot < count; slot++)
    if (failures[slot] != 0)
      return yoke_fail(YOKE_ERROR_HOST,
                       "the matrix is not positive definite: pivot %d is not a positive number",
                       (int)failures[slot]);
  return YOKE_OK;
}

void yk_record_cholesky(yk_recorder *recorder, yk_view a, size_t tile) {
  const size_t n = yk_view_rows(a), leaf = recorder->suite->leaf;
  if (n == 0)
    return;
  const size_t leaves = n / tile * yk_pieces(tile, leaf) + yk_pieces(n % tile, leaf);
  const yoke_buffer_options options = {.struct_size = sizeof options, .name = "Cholesky pivots"};
  pivot_log log = {0};
  recorder->status = yoke_buffer_create(recorder->blas->runtime, leaves * sizeof(int32_t), &options,
                                        &log.failures);
  for (size_t step = 0; step < n && recorder->status == YOKE_OK; step += tile)
    eliminate_tiles(recorder, a, step, tile, &log);
  const yoke_arg args[] = {yoke_whole(log.failures, YOKE_READ), yoke_value(&leaves, sizeof leaves)};
  yoke_node check = YOKE_NO_NODE;
  if (recorder->status == YOKE_OK)
    recorder->status = yoke_graph_host(recorder->graph, check_pivots, NULL, args, 2, &check);
  if (recorder->status == YOKE_OK)
    recorder->status = yoke_node_set_name(recorder->graph, check, "check pivots");
  yoke_buffer_release(log.failures);
}
