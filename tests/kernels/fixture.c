#include "tests/kernels/fixture.h"

#include <criterion/criterion.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

fixture fixture_open(yoke_runtime_options options, yoke_blas_family family,
                     yoke_precision precision) {
  fixture self = {.precision = precision};
  options.cache_path = options.cache_path ? options.cache_path : "off";
  const yoke_blas_options blas_options = {.family = family};
  yoke_status status = yoke_runtime_create(&options, &self.runtime);
  if (status == YOKE_OK)
    status = yoke_blas_create(self.runtime, &blas_options, &self.blas);
  // PoCL is the default device, and its absence is a failure.
  if (status == YOKE_ERROR_NO_DEVICE && strncmp(options.devices, "portable", 8) != 0) {
    yoke_runtime_release(self.runtime);
    cr_skip_test("%.*s", (int)strcspn(yoke_last_error(), ".\n"), yoke_last_error());
  }
  ASSERT_OK(status);
  ASSERT_OK(yoke_graph_create(self.runtime, &self.graph));
  return self;
}

void fixture_close(fixture *self) {
  yoke_graph_release(self->graph);
  yoke_stream_release(self->stream);
  yoke_blas_release(self->blas);
  yoke_runtime_release(self->runtime);
}

void fixture_run(fixture *self) {
  ASSERT_OK(yoke_graph_run(self->graph));
  yoke_graph_release(self->graph);
  ASSERT_OK(yoke_graph_create(self->runtime, &self->graph));
}

size_t random_below(size_t limit) {
  static unsigned short state[3] = {1, 2, 3};
  return (size_t)nrand48(state) % limit;
}

static double *allocate_values(yoke_matrix view) {
  double *values = calloc(view.rows * view.columns + 1, sizeof *values);
  if (!values)
    abort();
  return values;
}

test_matrix matrix_create(const fixture *self, size_t rows, size_t columns) {
  test_matrix matrix = {.view = yoke_matrix_of(NULL, self->precision, rows, columns)};
  matrix.view.offset = 1 + 2 * random_below(4);
  matrix.view.leading += random_below(4);
  if (self->aligns) {
    matrix.view.offset = 8;
    matrix.view.leading = (matrix.view.leading + 7) / 8 * 8;
  }
  const size_t elements = matrix.view.offset + matrix.view.leading * columns + 1;
  ASSERT_OK(yoke_buffer_create(self->runtime, elements * yoke_precision_bytes(self->precision),
                               NULL, &matrix.view.buffer));
  matrix.values = allocate_values(matrix.view);
  // Dividing by an odd number fills the significand.
  for (size_t i = 0; i < rows * columns; i++)
    matrix.values[i] = (double)random_below(2000003) / 1000001 - 1;
  return matrix;
}

static bool in_triangle(yoke_triangle triangle, size_t row, size_t column) {
  return triangle == YOKE_LOWER ? row >= column : row <= column;
}

// The eigenvalues of the random part lie within 1.2 sqrt(n) of zero.
test_matrix matrix_create_definite(const fixture *self, size_t n, yoke_triangle triangle) {
  test_matrix matrix = matrix_create(self, n, n);
  for (size_t j = 0; j < n; j++) {
    *at(&matrix, j, j) += 2 * sqrt((double)n) + 1;
    for (size_t i = 0; i < n; i++)
      if (!in_triangle(triangle, i, j))
        *at(&matrix, i, j) = NAN;
  }
  return matrix;
}

void matrix_destroy(test_matrix *matrix) {
  ASSERT_OK(yoke_buffer_release(matrix->view.buffer));
  free(matrix->values);
}

// The value that an element of the buffer holds, or NULL for one outside the matrix.
static double *value_of_element(const test_matrix *matrix, size_t element) {
  const yoke_matrix *view = &matrix->view;
  if (element < view->offset || view->rows == 0)
    return NULL;
  const size_t row = (element - view->offset) % view->leading;
  const size_t column = (element - view->offset) / view->leading;
  return row < view->rows && column < view->columns ? at(matrix, row, column) : NULL;
}

static size_t element_count(yoke_matrix view) {
  return yoke_buffer_size(view.buffer) / yoke_precision_bytes(view.precision);
}

static double load_element(const void *data, yoke_precision precision, size_t index) {
  return precision == YOKE_F16   ? yoke_f16_value(((const yoke_f16 *)data)[index])
         : precision == YOKE_F32 ? ((const float *)data)[index]
                                 : ((const double *)data)[index];
}

void matrix_store(test_matrix *matrix) {
  void *data;
  ASSERT_OK(yoke_host_acquire(matrix->view.buffer, yoke_all(), YOKE_DISCARD, &data));
  for (size_t i = 0, count = element_count(matrix->view); i < count; i++) {
    double outside = NAN, *value = value_of_element(matrix, i);
    value = value ? value : &outside;
    if (matrix->view.precision == YOKE_F64)
      ((double *)data)[i] = *value;
    else if (matrix->view.precision == YOKE_F32)
      ((float *)data)[i] = (float)*value;
    else
      ((yoke_f16 *)data)[i] = yoke_f16_from(*value);
    *value = load_element(data, matrix->view.precision, i);
  }
  ASSERT_OK(yoke_host_release(matrix->view.buffer, yoke_all(), YOKE_DISCARD));
}

// What the buffer holds now. The caller frees its `values`.
static test_matrix matrix_load(const test_matrix *matrix) {
  test_matrix result = {matrix->view, allocate_values(matrix->view)};
  void *data;
  size_t overwritten = 0;
  ASSERT_OK(yoke_host_acquire(result.view.buffer, yoke_all(), YOKE_READ, &data));
  for (size_t i = 0, count = element_count(result.view); i < count; i++) {
    const double held = load_element(data, result.view.precision, i);
    double *value = value_of_element(&result, i);
    if (value)
      *value = held;
    else
      overwritten += !isnan(held);
  }
  ASSERT_OK(yoke_host_release(result.view.buffer, yoke_all(), YOKE_READ));
  cr_assert_eq(overwritten, 0, "%zu elements outside the matrix were written", overwritten);
  return result;
}

static void fill_with_nan(test_matrix *matrix) {
  for (size_t i = 0; i < matrix->view.rows * matrix->view.columns; i++)
    matrix->values[i] = NAN;
}

static test_matrix create_operand(const fixture *self, bool transposed, size_t rows, size_t columns,
                                  bool is_unused) {
  test_matrix matrix =
      matrix_create(self, transposed ? columns : rows, transposed ? rows : columns);
  if (is_unused)
    fill_with_nan(&matrix);
  matrix_store(&matrix);
  return matrix;
}

// A sum in long double, with the sum of its terms' magnitudes.
typedef struct exact_sum {
  long double value, magnitude;
  size_t terms;
  bool is_result;
} exact_sum;

static void add_term(exact_sum *sum, long double term) {
  sum->value += term;
  sum->magnitude += fabsl(term);
  sum->terms++;
}

// alpha times row i of op(A) times column j of op(B), over the first `depth` terms.
static exact_sum dot(double alpha, const test_matrix *a, bool transpose_a, const test_matrix *b,
                     bool transpose_b, size_t i, size_t j, size_t depth) {
  exact_sum sum = {0};
  for (size_t p = 0; p < depth && alpha != 0; p++)
    add_term(&sum, (long double)alpha * *(transpose_a ? at(a, p, i) : at(a, i, p)) *
                       *(transpose_b ? at(b, j, p) : at(b, p, j)));
  return sum;
}

// Rounding errors add up like a random walk. The constant allows for the few ulp of a device's
// division and reciprocal square root. Criterion's assertions are too slow to pass one per entry.
static void expect_sum(const test_matrix *result, exact_sum sum, long double value, size_t i,
                       size_t j) {
  const double epsilon = result->view.precision == YOKE_F64 ? DBL_EPSILON : FLT_EPSILON;
  long double limit = (8 + sqrt((double)sum.terms)) * epsilon * sum.magnitude;
  // f16 is rounded once: the sum itself, or else the entries of a solution in its terms.
  if (result->view.precision == YOKE_F16)
    limit += sum.is_result ? 0x1p-11 * fabsl(value) + 0x1p-25
                           : 0x1p-10 * sum.magnitude + 0x1p-20 * sqrt((double)sum.terms);
  if (!(fabsl(sum.value - value) <= limit && isfinite(value)))
    cr_assert_fail("entry (%zu, %zu) of %zu x %zu, with %zu terms: %.17Lg against %.17Lg", i, j,
                   result->view.rows, result->view.columns, sum.terms, value, sum.value);
}

static void expect_kept(const test_matrix *before, const test_matrix *after, size_t i, size_t j) {
  const double old = *at(before, i, j), now = *at(after, i, j);
  if (old != now && !(isnan(old) && isnan(now)))
    cr_assert_fail("entry (%zu, %zu) of the other triangle changed", i, j);
}

// An array holds a copy of a matrix's whole buffer. This gives the matrix's first element in it.
static char *array_from(const test_matrix *matrix) {
  const size_t bytes = yoke_buffer_size(matrix->view.buffer);
  void *data;
  char *array = malloc(bytes);
  if (!array)
    abort();
  ASSERT_OK(yoke_host_acquire(matrix->view.buffer, yoke_all(), YOKE_READ, &data));
  memcpy(array, data, bytes);
  ASSERT_OK(yoke_host_release(matrix->view.buffer, yoke_all(), YOKE_READ));
  return array + matrix->view.offset * yoke_precision_bytes(matrix->view.precision);
}

// Copies it back, and frees it.
static void array_return(const test_matrix *matrix, char *first) {
  char *array = first - matrix->view.offset * yoke_precision_bytes(matrix->view.precision);
  void *data;
  ASSERT_OK(yoke_host_acquire(matrix->view.buffer, yoke_all(), YOKE_DISCARD, &data));
  memcpy(data, array, yoke_buffer_size(matrix->view.buffer));
  ASSERT_OK(yoke_host_release(matrix->view.buffer, yoke_all(), YOKE_DISCARD));
  free(array);
}

void check_gemm(fixture *self, yoke_transpose transpose_a, yoke_transpose transpose_b, size_t m,
                size_t n, size_t k, double alpha, double beta, size_t tile) {
  test_matrix a = create_operand(self, transpose_a, m, k, alpha == 0);
  test_matrix b = create_operand(self, transpose_b, k, n, alpha == 0);
  test_matrix c = create_operand(self, false, m, n, beta == 0);
  if (tile == ARRAYS) {
    char *left = array_from(&a), *right = array_from(&b), *target = array_from(&c);
    ASSERT_OK(yoke_blas_array_gemm(self->blas, self->precision, transpose_a, transpose_b, m, n, k,
                                   alpha, left, a.view.leading, right, b.view.leading, beta, target,
                                   c.view.leading));
    array_return(&a, left);
    array_return(&b, right);
    array_return(&c, target);
  } else if (tile == UNTILED) {
    yoke_blas_gemm(self->blas, self->graph, transpose_a, transpose_b, alpha, a.view, b.view, beta,
                   c.view);
  } else if (self->stream) {
    ASSERT_OK(yoke_blas_stream_gemm(self->blas, self->stream, transpose_a, transpose_b, alpha,
                                    a.view, b.view, beta, c.view, tile));
    ASSERT_OK(yoke_stream_finish(self->stream));
  } else {
    yoke_blas_tiled_gemm(self->blas, self->graph, transpose_a, transpose_b, alpha, a.view, b.view,
                         beta, c.view, tile);
  }
  fixture_run(self);
  test_matrix result = matrix_load(&c);
  for (size_t j = 0; j < n; j++) {
    for (size_t i = 0; i < m; i++) {
      exact_sum sum = dot(alpha, &a, transpose_a, &b, transpose_b, i, j, k);
      add_term(&sum, beta == 0 ? 0 : (long double)beta * *at(&c, i, j));
      sum.is_result = true;
      expect_sum(&result, sum, *at(&result, i, j), i, j);
    }
  }
  free(result.values);
  matrix_destroy(&a);
  matrix_destroy(&b);
  matrix_destroy(&c);
}

// Runs the graph, which updates one side of C with op(A) op(B).
static void check_side(fixture *self, yoke_triangle triangle, double alpha, const test_matrix *a,
                       yoke_transpose transpose_a, const test_matrix *b, yoke_transpose transpose_b,
                       double beta, const test_matrix *c) {
  fixture_run(self);
  test_matrix result = matrix_load(c);
  const size_t k = transpose_a ? a->view.rows : a->view.columns;
  for (size_t j = 0; j < c->view.columns; j++) {
    for (size_t i = 0; i < c->view.rows; i++) {
      if (!in_triangle(triangle, i, j)) {
        expect_kept(c, &result, i, j);
        continue;
      }
      exact_sum sum = dot(alpha, a, transpose_a, b, transpose_b, i, j, k);
      add_term(&sum, beta == 0 ? 0 : (long double)beta * *at(c, i, j));
      sum.is_result = true;
      expect_sum(&result, sum, *at(&result, i, j), i, j);
    }
  }
  free(result.values);
}

void check_gemmt(fixture *self, yoke_triangle triangle, yoke_transpose transpose_a,
                 yoke_transpose transpose_b, size_t m, size_t n, size_t k, double alpha,
                 double beta) {
  test_matrix a = create_operand(self, transpose_a, m, k, alpha == 0);
  test_matrix b = create_operand(self, transpose_b, k, n, alpha == 0);
  test_matrix c = create_operand(self, false, m, n, beta == 0);
  yoke_blas_gemmt(self->blas, self->graph, triangle, transpose_a, transpose_b, alpha, a.view,
                  b.view, beta, c.view);
  check_side(self, triangle, alpha, &a, transpose_a, &b, transpose_b, beta, &c);
  matrix_destroy(&a);
  matrix_destroy(&b);
  matrix_destroy(&c);
}

void check_syrk(fixture *self, yoke_triangle triangle, yoke_transpose transpose, size_t n, size_t k,
                double alpha, double beta) {
  test_matrix a = create_operand(self, transpose, n, k, alpha == 0);
  test_matrix c = create_operand(self, false, n, n, beta == 0);
  yoke_blas_syrk(self->blas, self->graph, triangle, transpose, alpha, a.view, beta, c.view);
  check_side(self, triangle, alpha, &a, transpose, &a, !transpose, beta, &c);
  matrix_destroy(&a);
  matrix_destroy(&c);
}

// Stores a well-conditioned triangle with NaN wherever the solve must not look, and leaves in
// `values` the matrix that it stands for.
static test_matrix create_triangle(const fixture *self, size_t n, yoke_triangle triangle,
                                   yoke_diagonal diagonal) {
  test_matrix a = matrix_create_definite(self, n, triangle);
  for (size_t i = 0; i < n * n; i++)
    a.values[i] /= sqrt((double)n);
  for (size_t i = 0; i < n && diagonal == YOKE_UNIT; i++)
    *at(&a, i, i) = NAN;
  matrix_store(&a);
  for (size_t i = 0; i < n * n; i++)
    if (isnan(a.values[i]))
      a.values[i] = i % (n + 1) == 0;
  return a;
}

void check_trsm(fixture *self, yoke_side side, yoke_triangle triangle, yoke_transpose transpose,
                yoke_diagonal diagonal, size_t m, size_t n, double alpha) {
  test_matrix a = create_triangle(self, side == YOKE_LEFT ? m : n, triangle, diagonal);
  test_matrix b = create_operand(self, false, m, n, alpha == 0);
  yoke_blas_trsm(self->blas, self->graph, side, triangle, transpose, diagonal, alpha, a.view,
                 b.view);
  fixture_run(self);
  test_matrix x = matrix_load(&b);
  for (size_t j = 0; j < n; j++)
    for (size_t i = 0; i < m; i++)
      expect_sum(&x,
                 side == YOKE_LEFT ? dot(1, &a, transpose, &x, false, i, j, m)
                                   : dot(1, &x, false, &a, transpose, i, j, n),
                 alpha == 0 ? 0 : (long double)alpha * *at(&b, i, j), i, j);
  free(x.values);
  matrix_destroy(&a);
  matrix_destroy(&b);
}

void check_factor(const test_matrix *a, yoke_triangle triangle) {
  test_matrix factor = matrix_load(a);
  const bool upper = triangle == YOKE_UPPER;
  for (size_t j = 0; j < a->view.rows; j++) {
    for (size_t i = 0; i < a->view.rows; i++) {
      if (in_triangle(triangle, i, j))
        expect_sum(&factor, dot(1, &factor, upper, &factor, !upper, i, j, (upper ? i : j) + 1),
                   *at(a, i, j), i, j);
      else
        expect_kept(a, &factor, i, j);
    }
  }
  free(factor.values);
}

void check_potrf(fixture *self, yoke_triangle triangle, size_t n, size_t tile) {
  test_matrix a = matrix_create_definite(self, n, triangle);
  matrix_store(&a);
  if (tile == ARRAYS) {
    char *array = array_from(&a);
    ASSERT_OK(
        yoke_blas_array_cholesky(self->blas, self->precision, triangle, n, array, a.view.leading));
    array_return(&a, array);
  } else if (tile == UNTILED) {
    yoke_blas_potrf(self->blas, self->graph, triangle, a.view);
  } else if (self->stream) {
    ASSERT_OK(yoke_blas_stream_cholesky(self->blas, self->stream, triangle, a.view, tile));
    ASSERT_OK(yoke_stream_finish(self->stream));
  } else {
    yoke_blas_tiled_cholesky(self->blas, self->graph, triangle, a.view, tile);
  }
  fixture_run(self);
  check_factor(&a, triangle);
  matrix_destroy(&a);
}

void check_blocks(fixture *self, yoke_transpose transpose_a, yoke_transpose transpose_b) {
  check_gemm(self, transpose_a, transpose_b, 139, 133, 77, -1, 0, UNTILED);
  self->aligns = true;
  check_gemm(self, transpose_a, transpose_b, 267, 261, 299, 0.75, transpose_a ? -2.5 : 0, UNTILED);
  self->aligns = false;
}
