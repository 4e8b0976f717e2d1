// The Cholesky factorization: of a panel, by panels and by groups of tiles.
#include "kernels/algorithms.h"
#include "kernels/tiles.h"

// Factors the square at the top of `panel` and solves for the rows below it. Halving the columns
// while keeping all the rows gives three nodes a leaf, each as tall as it can be.
//
// Nothing later in the panel needs a leaf's factor. So with a slot for each leaf, the leaves are
// left for one launch at the end, and each costs the latency of two nodes.
static void factor_panel(yk_recorder *recorder, yk_view panel, size_t before, yk_pivot_log log) {
  const size_t n = yk_view_columns(panel);
  if (n <= recorder->kernel_set->leaf) {
    const yk_triangle top = {yk_view_part(panel, 0, 0, n, n), YK_PART_LOWER, false};
    const yk_view below = yk_view_part(panel, n, 0, YK_REST, n);
    if (log.tile_slots > 1) {
      yk_record_solve_unfactored(recorder, top.view, below);
    } else {
      yk_record_factor_leaves(recorder, top.view, before, log);
      yk_record_solve_leaf(recorder, 1, top, below);
    }
    return;
  }
  const size_t half = yk_split(recorder, n);
  const yk_view rest = yk_view_part(panel, half, half, YK_REST, YK_REST);
  factor_panel(recorder, yk_view_part(panel, 0, 0, YK_REST, half), before, log);
  yk_record_product(recorder, -1, yk_view_part(panel, half, 0, YK_REST, half),
                    yk_view_part(panel, half, 0, n - half, half), 1, rest, YK_PART_LOWER);
  factor_panel(recorder, rest, before + half, log);
}

// For one device that holds the matrix. A panel is first touched when its turn comes and is final
// after it, so copies in both directions overlap the work, and its update is one large product.
static void factor_by_panels(yk_recorder *recorder, yk_view a, size_t width, yk_pivot_log log) {
  for (size_t start = 0; start < yk_view_rows(a) && recorder->status == YOKE_OK; start += width) {
    const yk_view panel = yk_view_part(a, start, start, YK_REST, width);
    yk_record_product(recorder, -1, yk_view_part(a, start, 0, YK_REST, start),
                      yk_view_part(a, start, 0, width, start), 1, panel, YK_PART_LOWER);
    factor_panel(recorder, panel, start, log);
    if (log.tile_slots > 1)
      yk_record_factor_leaves(recorder, yk_view_part(panel, 0, 0, width, width), start, log);
  }
}

// The lower triangle is cut into tiles of `width` columns and bands of `height` rows, a multiple of
// that. A group has half-open ranges of rows and columns, in whole bands.
typedef struct tile_group {
  yk_view a;
  size_t width, height, top, bottom, left, right;
} tile_group;

static size_t next_band(const tile_group *group, size_t row) {
  return (row / group->height + 1) * group->height;
}

// The rows of a tile from `row` on. A tile that crosses the diagonal starts there.
static yk_view tile_from(const yk_recorder *recorder, const tile_group *group, size_t row,
                         size_t column) {
  const size_t bottom = next_band(group, row), top = yk_larger(bottom - group->height, column);
  const yk_view tile = yk_tile_at(recorder, group->a, top, column, bottom - top, group->width);
  return yk_view_part(tile, row - top, 0, YK_REST, YK_REST);
}

static yk_view square_at(const yk_recorder *recorder, const tile_group *group, size_t row,
                         size_t column) {
  return yk_view_part(tile_from(recorder, group, row, column), 0, 0, group->width, YK_REST);
}

// Finishes the group's share of the column of tiles at `step`.
static void finish_tiles(yk_recorder *recorder, const tile_group *group, size_t step,
                         yk_pivot_log log) {
  const yk_triangle diagonal = {square_at(recorder, group, step, step), YK_PART_LOWER, false};
  for (size_t row = yk_larger(group->top, step); row < group->bottom; row = next_band(group, row)) {
    if (row == step)
      factor_panel(recorder, tile_from(recorder, group, row, step), step, log);
    else
      yk_record_solve(recorder, 1, diagonal, tile_from(recorder, group, row, step));
  }
}

// Subtracts the column of tiles at `step` from the group's later ones.
static void eliminate_tiles(yk_recorder *recorder, const tile_group *group, size_t step) {
  for (size_t column = yk_larger(group->left, step + group->width); column < group->right;
       column += group->width)
    for (size_t row = yk_larger(group->top, column); row < group->bottom;
         row = next_band(group, row))
      yk_record_product(recorder, -1, tile_from(recorder, group, row, step),
                        square_at(recorder, group, column, step), 1,
                        tile_from(recorder, group, row, column),
                        row == column ? YK_PART_LOWER : YK_PART_ALL);
}

// Each group is finished before the next is touched, so a tile goes to the host once. A matrix that
// fits is one group. Tall tiles need fewer of the leaves, whose time is mostly latency.
static void factor_by_tiles(yk_recorder *recorder, yk_view a, size_t width, bool are_tall,
                            yk_pivot_log log) {
  const size_t n = yk_view_rows(a), bytes = yoke_precision_bytes(a.stored.precision);
  const size_t most = yk_tiles_group(recorder->kernel_set, a.stored.precision, width, width);
  const size_t squares =
      are_tall ? recorder->kernel_set->fastest.span_bytes / bytes / width / width : 1;
  const size_t height = yk_smaller(yk_larger(squares, 1) * width, most);
  const size_t side = most / height * height;
  for (size_t left = 0; left < n; left += side) {
    for (size_t top = left; top < n; top += side) {
      const tile_group group = {
          a, width, height, top, yk_smaller(top + side, n), left, yk_smaller(left + side, n)};
      for (size_t step = 0; step < group.right && recorder->status == YOKE_OK; step += width) {
        if (step >= left)
          finish_tiles(recorder, &group, step, log);
        eliminate_tiles(recorder, &group, step);
      }
    }
  }
}

// For several devices that all work in the host's memory, where a tile can be any part of the
// matrix. Large tiles make the fastest kernels, but the last few would leave devices idle.
static void factor_by_shrinking_tiles(yk_recorder *recorder, yk_view a, size_t width,
                                      yk_pivot_log log) {
  const size_t n = yk_view_rows(a);
  tile_group group = {a, width, width, 0, n, 0, n};
  for (size_t step = 0; step < n && recorder->status == YOKE_OK; step += group.width) {
    group.width = group.height =
        yk_tiles_shrink(&recorder->kernel_set->fastest, group.width, n, n - step);
    finish_tiles(recorder, &group, step, log);
    eliminate_tiles(recorder, &group, step);
  }
}

// A size of the caller's own is taken as the wish to give slower devices a share.
static bool is_for_one_device(const yk_recorder *recorder, yk_view a, size_t tile) {
  const yk_fastest_devices *fastest = &recorder->kernel_set->fastest;
  return fastest->count == 1 &&
         (!fastest->have_slower ||
          tile == yoke_blas_cholesky_tile(recorder->blas, a.stored.precision, yk_view_rows(a)));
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
  const size_t n = yk_view_rows(a);
  if (n == 0 || recorder->status != YOKE_OK)
    return;
  const yk_kernel_set *kernel_set = recorder->kernel_set;
  const bool is_alone = is_for_one_device(recorder, a, tile);
  const bool fits = yk_tiles_fit_together(kernel_set, a.stored);
  const bool defers = fits && is_alone && kernel_set->units;
  yk_pivot_log log = {NULL, tile, defers ? yk_pieces(yk_smaller(tile, n), kernel_set->leaf) : 1};
  const size_t slots = yk_pieces(n, tile) * log.tile_slots;
  const yoke_buffer_options options = {.struct_size = sizeof options, .name = "Cholesky pivots"};
  recorder->status =
      yoke_buffer_create(recorder->blas->runtime, slots * sizeof(int32_t), &options, &log.failures);
  if (fits && is_alone)
    factor_by_panels(recorder, a, tile, log);
  else if (fits && !kernel_set->fastest.need_copies)
    factor_by_shrinking_tiles(recorder, a, tile, log);
  else
    factor_by_tiles(recorder, a, tile, is_alone, log);
  const yoke_arg args[] = {yoke_whole(log.failures, YOKE_READ), yoke_value(&slots, sizeof slots)};
  yk_record_host(recorder, "check pivots", check_pivots, args, 2);
  yoke_buffer_release(log.failures);
}
