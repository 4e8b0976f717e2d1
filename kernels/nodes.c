#include "kernels/nodes.h"

#include "kernels/division.h"
#include "kernels/tiles.h"

#include <string.h>

enum {
  MOST_ARGUMENTS = 12
};

// A launch's arguments, with room for the values that they point to.
typedef struct argument_list {
  yoke_arg args[MOST_ARGUMENTS];
  union {
    int32_t integer;
    int32_t layout[4]; // See common.cl.
    float f32;
    double f64;
  } values[MOST_ARGUMENTS];
  size_t count;
} argument_list;

static void push_value(argument_list *list, size_t size) {
  list->args[list->count] = yoke_value(&list->values[list->count], size);
  list->count++;
}

static void push_integer(argument_list *list, size_t value) {
  list->values[list->count].integer = (int32_t)value;
  push_value(list, sizeof(int32_t));
}

static void push_real(argument_list *list, yoke_precision precision, double value) {
  if (precision == YOKE_F64)
    list->values[list->count].f64 = value;
  else
    list->values[list->count].f32 = (float)value;
  push_value(list, precision == YOKE_F64 ? sizeof(double) : sizeof(float));
}

static bool has_gaps(yoke_matrix matrix) {
  return matrix.columns > 1 && matrix.leading > matrix.rows;
}

// Without packing, a device with a memory of its own would keep each tile's gaps as well.
yk_view yk_tile_at(const yk_recorder *recorder, yk_view view, size_t row, size_t column,
                   size_t rows, size_t columns) {
  const yk_kernel_set *kernel_set = recorder->kernel_set;
  yk_view tile = yk_view_part(view, row, column, rows, columns);
  const yoke_matrix stored = tile.stored;
  if (has_gaps(stored) &&
      !yk_tiles_fit_together(kernel_set, kernel_set->fastest.need_copies ? view.stored : stored) &&
      yk_tiles_fit_together(kernel_set,
                            yoke_matrix_of(NULL, stored.precision, stored.rows, stored.columns)))
    tile.frame = stored;
  return tile;
}

// The pointer and the layout. Packing costs a copy, so without a frame it is kept for a matrix
// whose gaps make it too long for a device.
static void push_view(argument_list *list, const yk_kernel_set *kernel_set, yk_view view,
                      yoke_mode mode) {
  const yoke_matrix matrix = view.stored, named = view.frame.buffer ? view.frame : matrix;
  const bool packed =
      view.frame.buffer || (has_gaps(matrix) && !yk_tiles_fit_together(kernel_set, matrix));
  if (mode == YOKE_DISCARD && (named.rows > matrix.rows || named.columns > matrix.columns))
    mode = YOKE_READ_WRITE;
  yoke_arg *arg = &list->args[list->count++];
  *arg = yoke_part(named.buffer, yoke_matrix_region(named), mode);
  arg->layout = packed ? YOKE_LAYOUT_PACKED : YOKE_LAYOUT_REGION;
  const size_t skipped = matrix.offset - named.offset;
  const int32_t layout[4] = {(int32_t)(skipped % named.leading), (int32_t)(skipped / named.leading),
                             (int32_t)(packed ? named.rows : named.leading), view.transposed};
  memcpy(list->values[list->count].layout, layout, sizeof layout);
  push_value(list, sizeof layout);
}

static void launch(yk_recorder *recorder, yk_routine routine, const argument_list *list,
                   yoke_range range) {
  if (recorder->status != YOKE_OK)
    return;
  const yoke_launch node = {.struct_size = sizeof node,
                            .kernel = recorder->kernel_set->kernels[routine],
                            .range = range,
                            .args = list->args,
                            .arg_count = list->count};
  recorder->status = recorder->to.is_stream ? yoke_stream_launch(recorder->to.stream, &node)
                                            : yoke_graph_launch(recorder->to.graph, &node, NULL);
}

void yk_record_host(yk_recorder *recorder, const char *name, yoke_host_function *function,
                    const yoke_arg *args, size_t arg_count) {
  if (recorder->status != YOKE_OK)
    return;
  if (recorder->to.is_stream) {
    recorder->status = yoke_stream_host(recorder->to.stream, function, NULL, args, arg_count);
    return;
  }
  yoke_node node = YOKE_NO_NODE;
  recorder->status = yoke_graph_host(recorder->to.graph, function, NULL, args, arg_count, &node);
  if (recorder->status == YOKE_OK)
    recorder->status = yoke_node_set_name(recorder->to.graph, node, name);
}

static double entries_in(yoke_matrix matrix, yk_part part) {
  const double all = (double)matrix.rows * (double)matrix.columns;
  if (part == YK_PART_ALL)
    return all;
  const double diagonal = (double)yk_smaller(matrix.rows, matrix.columns);
  const double length = (double)(part == YK_PART_LOWER ? matrix.rows : matrix.columns);
  return diagonal * (length - (diagonal - 1) / 2);
}

// The last four arguments of a kernel that updates a part of C by beta.
static void push_target(argument_list *list, const yk_kernel_set *kernel_set, double beta,
                        yk_view c, yk_part part) {
  push_real(list, c.stored.precision, beta);
  push_view(list, kernel_set, c, beta == 0 && part == YK_PART_ALL ? YOKE_DISCARD : YOKE_READ_WRITE);
  push_integer(list, part);
}

// The kernels write their result as it is stored.
static void make_upright(yk_view *view, yk_part *part) {
  if (view->transposed)
    *part = yk_part_transpose(*part);
  view->transposed = false;
}

void yk_record_conversion(yk_recorder *recorder, yk_view from, yk_view to, yk_part part) {
  const bool widens = from.stored.precision == YOKE_F16;
  from.transposed = false;
  make_upright(&to, &part);
  argument_list list = {0};
  push_integer(&list, to.stored.rows);
  push_integer(&list, to.stored.columns);
  push_view(&list, recorder->kernel_set, from, YOKE_READ);
  push_view(&list, recorder->kernel_set, to,
            widens || part == YK_PART_ALL ? YOKE_DISCARD : YOKE_READ_WRITE);
  push_integer(&list, part);
  launch(recorder, widens ? YK_WIDEN : YK_NARROW, &list,
         (yoke_range){.global = {to.stored.rows, to.stored.columns}});
}

void yk_record_scale(yk_recorder *recorder, double beta, yk_view c, yk_part part) {
  if (beta == 1 || yk_matrix_is_empty(c.stored))
    return;
  make_upright(&c, &part);
  argument_list list = {0};
  push_integer(&list, c.stored.rows);
  push_integer(&list, c.stored.columns);
  push_target(&list, recorder->kernel_set, beta, c, part);
  launch(recorder, YK_SCALE, &list,
         (yoke_range){.global = {c.stored.rows, c.stored.columns},
                      .work = entries_in(c.stored, part)});
}

// The graph or the stream keeps it for as long as it needs it.
static yoke_buffer *create_sums(yk_recorder *recorder, size_t bytes) {
  const yoke_buffer_options options = {.struct_size = sizeof options,
                                       .name = "sums of slices",
                                       .temporary = !recorder->to.is_stream,
                                       .pageable = recorder->to.is_stream};
  yoke_buffer *sums = NULL;
  if (recorder->status == YOKE_OK)
    recorder->status = yoke_buffer_create(recorder->blas->runtime, bytes, &options, &sums);
  return sums;
}

static void add_slices(yk_recorder *recorder, double alpha, yoke_buffer *sums, size_t slices,
                       double beta, yk_view target, yk_part part) {
  const yoke_matrix c = target.stored;
  argument_list list = {0};
  push_integer(&list, c.rows);
  push_integer(&list, c.columns);
  push_integer(&list, slices);
  push_real(&list, c.precision, alpha);
  list.args[list.count++] = yoke_whole(sums, YOKE_READ);
  push_target(&list, recorder->kernel_set, beta, target, part);
  launch(recorder, YK_ADD_SLICES, &list,
         (yoke_range){.global = {c.rows, c.columns}, .work = entries_in(c, part) * (double)slices});
}

static void launch_product(yk_recorder *recorder, double alpha, yk_view a, yk_view b, double beta,
                           yk_view target, yk_part part) {
  const yk_kernel_set *kernel_set = recorder->kernel_set;
  const yoke_matrix c = target.stored;
  const size_t depth = yk_view_columns(a);
  const double entries = entries_in(c, part);
  const yk_product_division division =
      yk_divide_product(kernel_set, c, entries / entries_in(c, YK_PART_ALL), depth);
  const bool is_sliced = division.slices > 1;
  yoke_buffer *sums = is_sliced ? create_sums(recorder, yk_slice_bytes(c, division.slices)) : NULL;
  argument_list list = {0};
  push_integer(&list, c.rows);
  push_integer(&list, c.columns);
  push_integer(&list, depth);
  push_real(&list, c.precision, alpha);
  push_view(&list, kernel_set, a, YOKE_READ);
  push_view(&list, kernel_set, b, YOKE_READ);
  const size_t result = list.count + 1; // After beta.
  push_target(&list, kernel_set, beta, target, part);
  if (is_sliced)
    list.args[result] = yoke_whole(sums, YOKE_DISCARD);
  launch(
      recorder,
      a.transposed * YK_GEMM_A_TRANSPOSED + b.transposed * YK_GEMM_B_TRANSPOSED +
          division.is_small * YK_GEMM_SMALL + is_sliced * YK_GEMM_SLICED,
      &list,
      (yoke_range){.global = {c.rows, c.columns, is_sliced ? division.slices * YK_SLICE_RANGE : 0},
                   .work = 2 * entries * (double)depth});
  if (is_sliced)
    add_slices(recorder, alpha, sums, division.slices, beta, target, part);
  yoke_buffer_release(sums);
}

void yk_record_product(yk_recorder *recorder, double alpha, yk_view a, yk_view b, double beta,
                       yk_view c, yk_part part) {
  const size_t depth = yk_view_columns(a), most = recorder->kernel_set->depth;
  if (alpha == 0 || depth == 0 || yk_matrix_is_empty(c.stored)) {
    yk_record_scale(recorder, beta, c, part);
    return;
  }
  // C' is B A'.
  const yk_view left = c.transposed ? b : a, right = c.transposed ? a : b;
  make_upright(&c, &part);
  for (size_t done = 0; done < depth; done += most)
    launch_product(recorder, alpha, yk_view_part(left, 0, done, YK_REST, most),
                   yk_view_part(right, 0, done, YK_REST, most), done == 0 ? beta : 1, c, part);
}

void yk_record_solve_leaf(yk_recorder *recorder, double alpha, yk_triangle a, yk_view b) {
  if (yk_matrix_is_empty(b.stored))
    return;
  const size_t m = yk_view_rows(b), n = yk_view_columns(b);
  argument_list list = {0};
  push_integer(&list, m);
  push_integer(&list, n);
  push_real(&list, b.stored.precision, alpha);
  push_view(&list, recorder->kernel_set, a.view, YOKE_READ);
  push_integer(&list, a.part);
  push_integer(&list, a.unit);
  push_view(&list, recorder->kernel_set, b, YOKE_READ_WRITE);
  launch(recorder, YK_TRSM, &list,
         (yoke_range){.global = {m}, .work = (double)m * (double)n * (double)n});
}

void yk_record_solve_unfactored(yk_recorder *recorder, yk_view a, yk_view b) {
  if (yk_matrix_is_empty(b.stored))
    return;
  const size_t m = yk_view_rows(b), n = yk_view_columns(b);
  argument_list list = {0};
  push_integer(&list, m);
  push_integer(&list, n);
  push_view(&list, recorder->kernel_set, a, YOKE_READ);
  push_view(&list, recorder->kernel_set, b, YOKE_READ_WRITE);
  launch(recorder, YK_SOLVE_UNFACTORED, &list,
         (yoke_range){.global = {m}, .work = (double)m * (double)n * (double)n});
}

void yk_record_factor_leaves(yk_recorder *recorder, yk_view a, size_t before, yk_pivot_log log) {
  const size_t n = yk_view_rows(a), leaf = yk_smaller(n, recorder->kernel_set->leaf);
  const size_t count = yk_pieces(n, leaf), slot = before / log.tile * log.tile_slots;
  const bool is_first = before % log.tile == 0;
  argument_list list = {0};
  push_integer(&list, n);
  push_view(&list, recorder->kernel_set, a, YOKE_READ_WRITE);
  push_integer(&list, before);
  push_integer(&list, is_first);
  list.args[list.count++] =
      yoke_part(log.failures, yoke_bytes(slot * sizeof(int32_t), count * sizeof(int32_t)),
                is_first ? YOKE_DISCARD : YOKE_READ_WRITE);
  launch(recorder, count > 1 ? YK_POTRF_LEAVES : YK_POTRF, &list,
         (yoke_range){.global = {count > 1 ? n : 1}, .work = (double)(n * leaf * leaf) / 3});
}
