#include "bench/spd.h"

#include "bench/host.h"
#include "bench/matrix_market.h"

#include <math.h>
#include <stdlib.h>

static double entry(const bench_spd *matrix, const void *values, size_t row, size_t column) {
  return bench_load(values, matrix->element_size, row + column * matrix->n);
}

// The random part's eigenvalues lie within 1.16 √n. A diagonal just above that, rather than a
// dominant one, makes every update of the factorization matter to the result.
yoke_status bench_spd_random(size_t n, size_t element_size, bench_spd *out_matrix) {
  *out_matrix = (bench_spd){n, element_size, bench_random_array(1, n * n, element_size)};
  if (!out_matrix->values)
    return bench_out_of_memory();
  for (size_t i = 0; i < n; i++)
    bench_store(out_matrix->values, element_size, i + i * n, 2 * sqrt((double)n) + 1);
  return YOKE_OK;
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

static yoke_status check_input(const char *path, const bench_dense_matrix *input) {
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

static yoke_status round_to_single(const char *path, const bench_dense_matrix *input,
                                   float *output) {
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
  bench_dense_matrix input;
  *out_matrix = (bench_spd){0};
  BENCH_TRY(bench_read_matrix_market(path, max_elements, &input));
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

// One row of each vector of the check.
typedef struct probe {
  double scale;      // 1 / √A(i, i)
  double x;          // ±scale
  double difference; // A x - L L' x
} probe;

static double estimate_residual(const bench_spd *matrix, const void *factor, probe *rows) {
  size_t n = matrix->n;
  for (size_t i = 0; i < n; i++) {
    rows[i].scale = 1 / sqrt(entry(matrix, matrix->values, i, i));
    rows[i].x = copysign(rows[i].scale, bench_random(2, i));
  }
  double matrix_squares = 0, difference_squares = 0;
  for (size_t j = 0; j < n; j++) {
    double transposed = 0, mirrored = 0; // Row j of L' x, and of the upper triangle times x.
    for (size_t i = j; i < n; i++)
      transposed += entry(matrix, factor, i, j) * rows[i].x;
    for (size_t i = j; i < n; i++) {
      double a = entry(matrix, matrix->values, i, j), scaled = a * rows[i].scale * rows[j].scale;
      rows[i].difference += a * rows[j].x - entry(matrix, factor, i, j) * transposed;
      mirrored += i > j ? a * rows[i].x : 0;
      matrix_squares += (i > j ? 2 : 1) * scaled * scaled;
    }
    difference_squares += pow((rows[j].difference + mirrored) * rows[j].scale, 2);
  }
  return sqrt(difference_squares / matrix_squares);
}

yoke_status bench_spd_check(const bench_spd *matrix, const void *factor, double *out_residual) {
  probe *rows = calloc(matrix->n, sizeof *rows);
  if (!rows)
    return bench_out_of_memory();
  *out_residual = estimate_residual(matrix, factor, rows);
  free(rows);
  double limit = 16 * bench_epsilon(matrix->element_size) * sqrt((double)matrix->n);
  if (!(*out_residual <= limit))
    return bench_wrong("the factor's residual is %.3g, above %.3g", *out_residual, limit);
  if (!isfinite(bench_spd_log_determinant(matrix, factor)))
    return bench_wrong("the factor's diagonal is not positive");
  return YOKE_OK;
}

double bench_spd_log_determinant(const bench_spd *matrix, const void *factor) {
  double sum = 0;
  for (size_t i = 0; i < matrix->n; i++)
    sum += 2 * log(entry(matrix, factor, i, i));
  return sum;
}
