// The public operations: each checks what it is given and restates it for the algorithms.
#include "kernels/operations.h"

#include "kernels/widened.h"

#include <stdarg.h>
#include <stdio.h>

// One call. `recorder.status` keeps its first failure, after which the checks do nothing.
typedef struct operation_call {
  const char *name;
  yk_recorder recorder;
} operation_call;

static bool is_sound(const operation_call *self) {
  return self->recorder.status == YOKE_OK;
}

__attribute__((format(printf, 3, 4))) static void require(operation_call *self, bool condition,
                                                          const char *format, ...) {
  if (condition || !is_sound(self))
    return;
  char cause[256];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(cause, sizeof cause, format, arguments);
  va_end(arguments);
  self->recorder.status = yoke_fail(YOKE_ERROR_INVALID, "%s: %s", self->name, cause);
}

// Every enumeration of the operations has the values 0 and 1.
static void require_choice(operation_call *self, unsigned value, const char *type) {
  require(self, value <= 1, "%u is not a %s", value, type);
}

// Starts a call that writes `target`.
static operation_call begin(const char *name, const yoke_blas *blas, yk_destination to,
                            yoke_matrix target, char target_name) {
  operation_call self = {name, {.blas = blas, .to = to, .status = YOKE_ERROR_INVALID}};
  if (!blas || (!to.graph && !to.stream)) {
    yoke_fail(YOKE_ERROR_INVALID, "%s: the %s is NULL (%s)", name,
              !blas          ? "yoke_blas"
              : to.is_stream ? "stream"
                             : "graph",
              yoke_last_error());
    return self;
  }
  self.recorder.status = yk_matrix_check(target, name, target_name);
  if (!is_sound(&self))
    return self;
  self.recorder.kernel_set = yk_blas_kernel_set(blas, target.precision);
  if (self.recorder.kernel_set->fastest.count == 0)
    self.recorder.status =
        yoke_fail(YOKE_ERROR_NO_DEVICE, "%s: no device has double precision", name);
  return self;
}

static void require_input(operation_call *self, yoke_matrix input, char name, yoke_matrix target) {
  if (is_sound(self))
    self->recorder.status = yk_matrix_check(input, self->name, name);
  require(self, input.precision == target.precision, "%c and the result differ in precision", name);
  if (is_sound(self))
    require(self, !yk_matrix_overlaps(input, target), "%c overlaps the result", name);
}

static void require_square(operation_call *self, yoke_matrix matrix, char name) {
  require(self, matrix.rows == matrix.columns, "%c is %zu x %zu, not square", name, matrix.rows,
          matrix.columns);
}

// Refuses at once what the graph would refuse only after filling up.
static void require_room(operation_call *self, double nodes, size_t tile) {
  require(self, nodes <= YOKE_MAX_NODES,
          "tiles of %zu rows make %.3g nodes, and a graph holds %u: use larger tiles", tile, nodes,
          YOKE_MAX_NODES);
}

static yoke_status finish(const operation_call *self) {
  const yk_recorder *recorder = &self->recorder;
  if (is_sound(self))
    return YOKE_OK;
  return recorder->to.is_stream ? yoke_stream_keep_error(recorder->to.stream, recorder->status)
                                : yoke_graph_keep_error(recorder->to.graph, recorder->status);
}

// The product is `left` times the transpose of `right`.
typedef struct factors {
  yk_view left, right;
} factors;

static factors require_factors(operation_call *self, yoke_transpose transpose_a,
                               yoke_transpose transpose_b, yoke_matrix a, yoke_matrix b,
                               yoke_matrix c) {
  require_choice(self, transpose_a, "yoke_transpose");
  require_choice(self, transpose_b, "yoke_transpose");
  require_input(self, a, 'A', c);
  require_input(self, b, 'B', c);
  const yk_view left = yk_view_of(a, transpose_a), right = yk_view_of(b, !transpose_b);
  const size_t m = yk_view_rows(left), n = yk_view_rows(right), k = yk_view_columns(left);
  require(self, m == c.rows && n == c.columns && k == yk_view_columns(right),
          "the shapes disagree: op(A) is %zu x %zu, op(B) is %zu x %zu and C is %zu x %zu", m, k,
          yk_view_columns(right), n, c.rows, c.columns);
  return (factors){left, right};
}

yoke_status yk_blas_multiply(const char *name, yoke_blas *blas, yk_destination to,
                             yoke_transpose transpose_a, yoke_transpose transpose_b, double alpha,
                             yoke_matrix a, yoke_matrix b, double beta, yoke_matrix c,
                             size_t tile) {
  operation_call self = begin(name, blas, to, c, 'C');
  const factors own = require_factors(&self, transpose_a, transpose_b, a, b, c);
  if (!is_sound(&self))
    return finish(&self);
  const size_t m = c.rows, n = c.columns, k = yk_view_columns(own.left);
  tile = tile ? yk_smaller(tile, YK_WHOLE) : yoke_blas_gemm_tile(blas, c.precision, m, n, k);
  require_room(&self,
               (double)(yk_pieces(m, tile) * yk_pieces(n, tile)) *
                   (double)yk_larger(yk_pieces(k, tile), 1),
               tile);
  if (is_sound(&self))
    yk_multiply_views(&self.recorder, alpha, own.left, own.right, beta, yk_view_of(c, false),
                      YK_PART_ALL, tile);
  return finish(&self);
}

yoke_status yoke_blas_gemm(yoke_blas *blas, yoke_graph *graph, yoke_transpose transpose_a,
                           yoke_transpose transpose_b, double alpha, yoke_matrix a, yoke_matrix b,
                           double beta, yoke_matrix c) {
  return yk_blas_multiply(__func__, blas, yk_to_graph(graph), transpose_a, transpose_b, alpha, a, b,
                          beta, c, YK_WHOLE);
}

yoke_status yoke_blas_tiled_gemm(yoke_blas *blas, yoke_graph *graph, yoke_transpose transpose_a,
                                 yoke_transpose transpose_b, double alpha, yoke_matrix a,
                                 yoke_matrix b, double beta, yoke_matrix c, size_t tile) {
  return yk_blas_multiply(__func__, blas, yk_to_graph(graph), transpose_a, transpose_b, alpha, a, b,
                          beta, c, tile);
}

static yk_part part_of(yoke_triangle triangle) {
  return triangle == YOKE_LOWER ? YK_PART_LOWER : YK_PART_UPPER;
}

yoke_status yoke_blas_gemmt(yoke_blas *blas, yoke_graph *graph, yoke_triangle triangle,
                            yoke_transpose transpose_a, yoke_transpose transpose_b, double alpha,
                            yoke_matrix a, yoke_matrix b, double beta, yoke_matrix c) {
  operation_call self = begin(__func__, blas, yk_to_graph(graph), c, 'C');
  require_choice(&self, triangle, "yoke_triangle");
  const factors own = require_factors(&self, transpose_a, transpose_b, a, b, c);
  if (is_sound(&self))
    yk_multiply_views(&self.recorder, alpha, own.left, own.right, beta, yk_view_of(c, false),
                      part_of(triangle), YK_WHOLE);
  return finish(&self);
}

yoke_status yoke_blas_syrk(yoke_blas *blas, yoke_graph *graph, yoke_triangle triangle,
                           yoke_transpose transpose, double alpha, yoke_matrix a, double beta,
                           yoke_matrix c) {
  operation_call self = begin(__func__, blas, yk_to_graph(graph), c, 'C');
  require_choice(&self, triangle, "yoke_triangle");
  require_choice(&self, transpose, "yoke_transpose");
  require_input(&self, a, 'A', c);
  require_square(&self, c, 'C');
  const yk_view factor = yk_view_of(a, transpose);
  require(&self, yk_view_rows(factor) == c.rows,
          "the shapes disagree: op(A) is %zu x %zu and C is %zu x %zu", yk_view_rows(factor),
          yk_view_columns(factor), c.rows, c.columns);
  if (is_sound(&self))
    yk_multiply_views(&self.recorder, alpha, factor, factor, beta, yk_view_of(c, false),
                      part_of(triangle), YK_WHOLE);
  return finish(&self);
}

yoke_status yoke_blas_trsm(yoke_blas *blas, yoke_graph *graph, yoke_side side,
                           yoke_triangle triangle, yoke_transpose transpose, yoke_diagonal diagonal,
                           double alpha, yoke_matrix a, yoke_matrix b) {
  operation_call self = begin(__func__, blas, yk_to_graph(graph), b, 'B');
  require_choice(&self, side, "yoke_side");
  require_choice(&self, triangle, "yoke_triangle");
  require_choice(&self, transpose, "yoke_transpose");
  require_choice(&self, diagonal, "yoke_diagonal");
  require_input(&self, a, 'A', b);
  require_square(&self, a, 'A');
  // op(A) X = B is X' op(A)' = B', and X op(A) = B is X (op(A)')' = B.
  const yk_view sides = yk_view_of(b, side == YOKE_LEFT);
  const bool flipped = (transpose == YOKE_TRANSPOSE) == (side == YOKE_LEFT);
  const yk_triangle system = {yk_view_of(a, flipped),
                              flipped ? yk_part_transpose(part_of(triangle)) : part_of(triangle),
                              diagonal == YOKE_UNIT};
  require(&self, yk_view_columns(sides) == a.rows,
          "the shapes disagree: A is %zu x %zu, on the %s, and B is %zu x %zu", a.rows, a.columns,
          side == YOKE_LEFT ? "left" : "right", b.rows, b.columns);
  if (is_sound(&self))
    yk_solve_views(&self.recorder, alpha, system, sides);
  return finish(&self);
}

yoke_status yk_blas_factor(const char *name, yoke_blas *blas, yk_destination to,
                           yoke_triangle triangle, yoke_matrix a, size_t tile) {
  operation_call self = begin(name, blas, to, a, 'A');
  require_choice(&self, triangle, "yoke_triangle");
  require_square(&self, a, 'A');
  if (!is_sound(&self))
    return finish(&self);
  tile = tile ? yk_smaller(tile, YK_WHOLE) : yoke_blas_cholesky_tile(blas, a.precision, a.rows);
  const double tiles = (double)yk_pieces(a.rows, tile);
  require_room(&self, tiles * (tiles + 1) * (tiles + 2) / 6, tile);
  if (is_sound(&self))
    yk_factor_view(&self.recorder, yk_view_of(a, triangle == YOKE_UPPER), tile);
  return finish(&self);
}

yoke_status yoke_blas_potrf(yoke_blas *blas, yoke_graph *graph, yoke_triangle triangle,
                            yoke_matrix a) {
  return yk_blas_factor(__func__, blas, yk_to_graph(graph), triangle, a, YK_WHOLE);
}

yoke_status yoke_blas_tiled_cholesky(yoke_blas *blas, yoke_graph *graph, yoke_triangle triangle,
                                     yoke_matrix a, size_t tile) {
  return yk_blas_factor(__func__, blas, yk_to_graph(graph), triangle, a, tile);
}

yoke_status yoke_blas_stream_gemm(yoke_blas *blas, yoke_stream *stream, yoke_transpose transpose_a,
                                  yoke_transpose transpose_b, double alpha, yoke_matrix a,
                                  yoke_matrix b, double beta, yoke_matrix c, size_t tile) {
  return yk_blas_multiply(__func__, blas, yk_to_stream(stream), transpose_a, transpose_b, alpha, a,
                          b, beta, c, tile);
}

yoke_status yoke_blas_stream_cholesky(yoke_blas *blas, yoke_stream *stream, yoke_triangle triangle,
                                      yoke_matrix a, size_t tile) {
  return yk_blas_factor(__func__, blas, yk_to_stream(stream), triangle, a, tile);
}
