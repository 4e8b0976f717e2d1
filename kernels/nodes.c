#include "kernels/nodes.h"

enum {
  MOST_ARGUMENTS = 14
};

// A launch's arguments, with room for the values that they point to.
typedef struct argument_list {
  yoke_arg args[MOST_ARGUMENTS];
  union {
    int32_t integer;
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
  push_value(list, yoke_precision_bytes(precision));
}

// The pointer and the leading dimension. Packing costs a copy, so it is kept for a matrix whose
// gaps make it too long for a device.
static void push_matrix(argument_list *list, const yk_suite *suite, yoke_matrix matrix,
                        yoke_mode mode) {
  const size_t span = yk_matrix_span(matrix);
  const bool packed = span > matrix.rows * matrix.columns &&
                      span * yoke_precision_bytes(matrix.precision) > suite->leaders.span_bytes;
  yoke_arg *arg = &list->args[list->count++];
  *arg = yoke_part(matrix.buffer, yoke_matrix_region(matrix), mode);
  arg->layout = packed ? YOKE_LAYOUT_PACKED : YOKE_LAYOUT_REGION;
  push_integer(list, packed ? matrix.rows : matrix.leading);
}

static void push_view(argument_list *list, const yk_suite *suite, yk_view view, yoke_mode mode) {
  push_matrix(list, suite, view.stored, mode);
  push_integer(list, view.transposed);
}

static void launch(yk_recorder *recorder, yk_routine routine, const argument_list *list,
                   yoke_range range) {
  if (recorder->status != YOKE_OK)
    return;
  const yoke_launch node = {.struct_size = sizeof node,
                            .kernel = recorder->suite->kernels[routine],
                            .range = range,
                            .args = list->args,
                            .arg_count = list->count};
  recorder->status = yoke_graph_launch(recorder->graph, &node, NULL);
}

static double entries_in(yoke_matrix matrix, yk_part part) {
  const double all = (double)matrix.rows * (double)matrix.columns;
  if (part == YK_PART_ALL)
    return all;
  const double diagonal = (double)yk_smaller(matrix.rows, matrix.columns);
  const double length = (double)(part == YK_PART_LOWER ? matrix.rows : matrix.columns);
  return diagonal * (length - (diagonal - 1) / 2);
}

// The last three arguments of a kernel that updates C by beta, and the part.
static void push_target(argument_list *list, const yk_suite *suite, double beta, yoke_matrix c,
                        yk_part part) {
  push_real(list, c.precision, beta);
  push_matrix(list, suite, c, beta == 0 && part == YK_PART_ALL ? YOKE_DISCARD : YOKE_READ_WRITE);
  push_integer(list, part);
}

void yk_record_scale(yk_recorder *recorder, double beta, yk_view c, yk_part part) {
  if (beta == 1 || yk_matrix_is_empty(c.stored))
    return;
  if (c.transposed)
    part = yk_part_transpose(part);
  argument_list list = {0};
  push_integer(&list, c.stored.rows);
  push_integer(&list, c.stored.columns);
  push_target(&list, recorder->suite, beta, c.stored, part);
  launch(recorder, YK_SCALE, &list,
         (yoke_range){.global = {c.stored.rows, c.stored.columns},
                      .work = entries_in(c.stored, part)});
}

static void launch_product(yk_recorder *recorder, double alpha, yk_view a, yk_view b, double beta,
                           yoke_matrix c, yk_part part) {
  const size_t depth = yk_view_columns(a);
  argument_list list = {0};
  push_integer(&list, c.rows);
  push_integer(&list, c.columns);
  push_integer(&list, depth);
  push_real(&list, c.precision, alpha);
  push_view(&list, recorder->suite, a, YOKE_READ);
  push_view(&list, recorder->suite, b, YOKE_READ);
  push_target(&list, recorder->suite, beta, c, part);
  const yk_routine routine = (a.transposed ? YK_GEMM_A_TRANSPOSED : YK_GEMM_PLAIN) |
                             (b.transposed ? YK_GEMM_B_TRANSPOSED : YK_GEMM_PLAIN);
  launch(
      recorder, routine, &list,
      (yoke_range){.global = {c.rows, c.columns}, .work = 2 * entries_in(c, part) * (double)depth});
}

void yk_record_product(yk_recorder *recorder, double alpha, yk_view a, yk_view b, double beta,
                       yk_view c, yk_part part) {
  const size_t depth = yk_view_columns(a), most = recorder->suite->depth;
  if (alpha == 0 || depth == 0 || yk_matrix_is_empty(c.stored)) {
    yk_record_scale(recorder, beta, c, part);
    return;
  }
  // The kernels write C as it is stored, and C' is B A'.
  const yk_view left = c.transposed ? b : a, right = c.transposed ? a : b;
  for (size_t done = 0; done < depth; done += most)
    launch_product(recorder, alpha, yk_view_part(left, 0, done, YK_REST, most),
                   yk_view_part(right, 0, done, YK_REST, most), done == 0 ? beta : 1, c.stored,
                   c.transposed ? yk_part_transpose(part) : part);
}

void yk_record_solve_leaf(yk_recorder *recorder, double alpha, yk_triangle a, yk_view b) {
  if (yk_matrix_is_empty(b.stored))
    return;
  const size_t m = yk_view_rows(b), n = yk_view_columns(b);
  argument_list list = {0};
  push_integer(&list, m);
  push_integer(&list, n);
  push_real(&list, b.stored.precision, alpha);
  push_view(&list, recorder->suite, a.view, YOKE_READ);
  push_integer(&list, a.part);
  push_integer(&list, a.unit);
  push_view(&list, recorder->suite, b, YOKE_READ_WRITE);
  launch(recorder, YK_TRSM, &list,
         (yoke_range){.global = {m}, .work = (double)m * (double)n * (double)n});
}

void yk_record_factor_leaf(yk_recorder *recorder, yk_view a, size_t before, yoke_buffer *failures,
                           size_t slot) {
  const size_t n = yk_view_rows(a);
  argument_list list = {0};
  push_integer(&list, n);
  push_view(&list, recorder->suite, a, YOKE_READ_WRITE);
  push_integer(&list, before);
  list.args[list.count++] =
      yoke_part(failures, yoke_bytes(slot * sizeof(int32_t), sizeof(int32_t)), YOKE_DISCARD);
  launch(recorder, YK_POTRF, &list, (yoke_range){.global = {1}, .work = (double)(n * n * n) / 3});
}
