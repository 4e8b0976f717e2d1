#include "bench/inputs/spd.h"

#include "bench/harness/host.h"
#include "bench/inputs/inputs.h"
#include "examples/mtx/matrix_market.h"

#include <math.h>
#include <stdlib.h>

// The random part's eigenvalues lie within 1.16 √n. A diagonal just above that, rather than a
// dominant one, makes every update of the factorization matter to the result.
double bench_spd_entry(const bench_spd *matrix, size_t row, size_t column) {
  size_t index = row + column * matrix->n;
  if (matrix->values)
    return bench_load(matrix->values, matrix->element_size, index);
  return row == column ? (float)(2 * sqrt((double)matrix->n) + 1) : bench_random(1, index);
}

// Threads take the columns in turn.
typedef struct copy {
  const bench_spd *matrix;
  void *target;
  size_t threads;
} copy;

static yoke_status copy_columns(void *state, size_t thread) {
  const copy *self = state;
  size_t n = self->matrix->n;
  for (size_t j = thread; j < n; j += self->threads)
    for (size_t i = j; i < n; i++)
      bench_store(self->target, self->matrix->element_size, i + j * n,
                  bench_spd_entry(self->matrix, i, j));
  return YOKE_OK;
}

yoke_status bench_spd_copy(const bench_spd *matrix, void *target) {
  copy self = {matrix, target, bench_threads_for(matrix->n * matrix->n)};
  return bench_parallel_for(copy_columns, &self, self.threads);
}

// Differences in the last digits, as assembly in another order leaves them, are not asymmetry.
static yoke_status check_symmetry(const char *path, const double *a, size_t n) {
  const size_t band = 64; // Of rows, so that their mirror images stay in the cache.
  for (size_t first = 0; first < n; first += band)
    for (size_t j = 0; j < BENCH_MIN(first + band, n); j++)
      for (size_t i = BENCH_MAX(first, j); i < BENCH_MIN(first + band, n); i++) {
        double lower = a[i + j * n], upper = a[j + i * n];
        if (lower != upper &&
            fabs(lower - upper) > 1e-13 * sqrt(fabs(a[i + i * n])) * sqrt(fabs(a[j + j * n])))
          return yoke_fail(YOKE_ERROR_INVALID,
                           "%s is not symmetric: (%zu, %zu) is %.15g and (%zu, %zu) is %.15g", path,
                           i + 1, j + 1, lower, j + 1, i + 1, upper);
      }
  return YOKE_OK;
}

static yoke_status check_input(const char *path, const mtx_dense *input) {
  size_t n = input->rows;
  if (input->columns != n)
    return yoke_fail(YOKE_ERROR_INVALID, "%s is not square, and so not symmetric: it is %zu x %zu",
                     path, n, input->columns);
  BENCH_TRY(check_symmetry(path, input->values, n));
  for (size_t i = 0; i < n; i++)
    if (input->values[i + i * n] <= 0)
      return yoke_fail(YOKE_ERROR_INVALID,
                       "%s is not positive definite: diagonal entry %zu is %.15g", path, i + 1,
                       input->values[i + i * n]);
  return YOKE_OK;
}

static yoke_status round_to_single(const char *path, const mtx_dense *input, float *output) {
  for (size_t i = 0; i < input->rows * input->rows; i++) {
    double size = fabs(input->values[i]);
    if (size > FLT_MAX || (size < FLT_MIN && i % (input->rows + 1) == 0))
      return yoke_fail(YOKE_ERROR_INVALID, "%s: %g is outside the range of f32; use f64", path,
                       input->values[i]);
    output[i] = (float)input->values[i];
  }
  return YOKE_OK;
}

yoke_status bench_spd_read(const char *path, size_t element_size, size_t max_elements,
                           bench_spd *out_matrix) {
  mtx_dense input;
  *out_matrix = (bench_spd){0};
  BENCH_TRY(mtx_read_dense(path, max_elements, &input));
  *out_matrix = (bench_spd){input.rows, element_size, input.values};
  BENCH_TRY(check_input(path, &input));
  if (element_size == sizeof(double))
    return YOKE_OK;
  out_matrix->values = calloc(input.rows * input.rows, sizeof(float));
  yoke_status status = out_matrix->values ? round_to_single(path, &input, out_matrix->values)
                                          : bench_out_of_memory();
  free(input.values);
  return status;
}

static double factor_entry(const bench_spd *matrix, const void *factor, size_t row, size_t column) {
  return bench_load(factor, matrix->element_size, row + column * matrix->n);
}

// Threads take the columns in turn, and each has sums of its own.
typedef struct residual_probe {
  const bench_spd *matrix;
  const void *factor;
  size_t threads;
  double *x;           // ±1 / √A(i, i)
  double *differences; // A x - L L' x
  double matrix_squares[YOKE_MAX_DEVICES];
} residual_probe;

static yoke_status probe_columns(void *state, size_t thread) {
  residual_probe *self = state;
  const bench_spd *matrix = self->matrix;
  const double *x = self->x;
  double *difference = self->differences + thread * matrix->n, squares = 0;
  for (size_t j = thread; j < matrix->n; j += self->threads) {
    double transposed = 0, mirrored = 0; // Row j of L' x, and of the upper triangle times x.
    for (size_t i = j; i < matrix->n; i++)
      transposed += factor_entry(matrix, self->factor, i, j) * x[i];
    for (size_t i = j; i < matrix->n; i++) {
      double a = bench_spd_entry(matrix, i, j), scaled = a * x[i] * x[j];
      difference[i] += a * x[j] - factor_entry(matrix, self->factor, i, j) * transposed;
      mirrored += i > j ? a * x[i] : 0;
      squares += (i > j ? 2 : 1) * scaled * scaled;
    }
    difference[j] += mirrored;
  }
  self->matrix_squares[thread] = squares;
  return YOKE_OK;
}

static yoke_status estimate_residual(const bench_spd *matrix, const void *factor,
                                     double *out_residual) {
  size_t n = matrix->n, threads = bench_threads_for(n * n);
  double *x = calloc((1 + threads) * n, sizeof *x), matrix_squares = 0, difference_squares = 0;
  if (!x)
    return bench_out_of_memory();
  for (size_t i = 0; i < n; i++)
    x[i] = copysign(1 / sqrt(bench_spd_entry(matrix, i, i)), bench_random(2, i));
  residual_probe self = {matrix, factor, threads, x, .differences = x + n};
  yoke_status status = bench_parallel_for(probe_columns, &self, threads);
  for (size_t thread = 0; thread < threads; thread++)
    matrix_squares += self.matrix_squares[thread];
  for (size_t i = 0; i < n; i++) {
    double difference = 0;
    for (size_t thread = 0; thread < threads; thread++)
      difference += self.differences[i + thread * n];
    difference_squares += pow(difference * x[i], 2);
  }
  *out_residual = sqrt(difference_squares / matrix_squares);
  free(x);
  return status;
}

yoke_status bench_spd_check(const bench_spd *matrix, const void *factor, double *out_residual) {
  BENCH_TRY(estimate_residual(matrix, factor, out_residual));
  return bench_spd_check_residual(matrix, *out_residual, bench_spd_log_determinant(matrix, factor));
}

yoke_status bench_spd_check_residual(const bench_spd *matrix, double residual,
                                     double log_determinant) {
  double limit = 16 * bench_epsilon(matrix->element_size) * sqrt((double)matrix->n);
  if (!(residual <= limit))
    return bench_wrong("the factor's residual is %.3g, above %.3g", residual, limit);
  if (!isfinite(log_determinant))
    return bench_wrong("the factor's diagonal is not positive");
  return YOKE_OK;
}

double bench_spd_log_determinant(const bench_spd *matrix, const void *factor) {
  double sum = 0;
  for (size_t i = 0; i < matrix->n; i++)
    sum += 2 * log(factor_entry(matrix, factor, i, i));
  return sum;
}

yoke_status bench_spd_run_status(const bench_session *session, yoke_status status) {
  const char *path = session->options.matrix;
  return path && status == YOKE_ERROR_HOST
             ? yoke_fail(YOKE_ERROR_INVALID, "%s: %s", path, yoke_last_error())
             : status;
}
