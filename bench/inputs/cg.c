#include "bench/inputs/cg.h"

#include "bench/harness/host.h"
#include "bench/inputs/inputs.h"

#include <math.h>
#include <stdlib.h>

enum {
  DEFAULT_SIDE = 128,
  DEFAULT_STEPS = 20000,
  STARTING_LAUNCHES = 2,
  ENTRY_BYTES = 96 // What a listed entry comes to for each runner, with its share of the vectors.
};
static const double TOLERANCE = 1e-8;

#define READ(array)                                                                                \
  { BENCH_CG_##array, YOKE_READ }
#define UPDATE(array)                                                                              \
  { BENCH_CG_##array, YOKE_READ_WRITE }
#define WRITE(array)                                                                               \
  { BENCH_CG_##array, YOKE_DISCARD }

const bench_cg_launch bench_cg_launches[BENCH_CG_LAUNCHES] = {
    {"start", false, 6, {READ(DIAGONAL), READ(B), WRITE(X), WRITE(R), WRITE(P), WRITE(SUMS)}},
    {"find_beta", true, 2, {READ(SUMS), UPDATE(SCALARS)}},
    {"multiply",
     false,
     6,
     {READ(STARTS), READ(COLUMNS), READ(VALUES), READ(P), WRITE(Q), WRITE(SUMS)}},
    {"find_alpha", true, 2, {READ(SUMS), UPDATE(SCALARS)}},
    {"advance",
     false,
     7,
     {READ(SCALARS), READ(DIAGONAL), READ(P), READ(Q), UPDATE(X), UPDATE(R), WRITE(SUMS)}},
    {"find_beta", true, 2, {READ(SUMS), UPDATE(SCALARS)}},
    {"turn", false, 4, {READ(SCALARS), READ(DIAGONAL), READ(R), UPDATE(P)}},
};

static yoke_status make_laplacian(size_t side, size_t max_entries, mtx_csr *out_matrix) {
  const size_t n = side * side;
  if (3 * n > max_entries)
    return yoke_fail(YOKE_ERROR_INVALID,
                     "this size is too large: memory has room for a side of %.0f",
                     floor(sqrt((double)max_entries / 3)));
  mtx_entry_list list = {n, n, .mirror = 1, .entries = calloc(3 * n, sizeof(mtx_entry))};
  if (!list.entries)
    return bench_out_of_memory();
  for (uint32_t i = 0; i < n; i++) {
    if (i >= side)
      list.entries[list.count++] = (mtx_entry){i, i - (uint32_t)side, .value = -1};
    if (i % side)
      list.entries[list.count++] = (mtx_entry){i, i - 1, .value = -1};
    list.entries[list.count++] = (mtx_entry){i, i, .value = 4};
  }
  const yoke_status status = mtx_compress("the grid's matrix", &list, out_matrix);
  free(list.entries);
  return status;
}

static long double row_times(const mtx_csr *matrix, size_t row, const double *x) {
  long double sum = 0;
  for (size_t k = matrix->starts[row]; k < matrix->starts[row + 1]; k++)
    sum += (long double)matrix->values[k] * x[matrix->columns[k]];
  return sum;
}

// b = A x for a random x, scaled so that every row counts alike whatever its units.
static yoke_status make_right_side(bench_cg *problem) {
  const mtx_csr *matrix = &problem->matrix;
  double *x = calloc(matrix->n, sizeof *x);
  problem->b = calloc(matrix->n, sizeof *problem->b);
  const yoke_status status = x && problem->b ? YOKE_OK : bench_out_of_memory();
  for (size_t i = 0; i < matrix->n && status == YOKE_OK; i++)
    x[i] = bench_random(1, i) / sqrt(matrix->diagonal[i]);
  for (size_t i = 0; i < matrix->n && status == YOKE_OK; i++)
    problem->b[i] = (double)row_times(matrix, i, x);
  free(x);
  return status;
}

yoke_status bench_cg_open(bench_session *session, bench_cg *out_problem) {
  const bench_options *options = &session->options;
  *out_problem = (bench_cg){.session = session};
  if (options->matrix && options->size)
    return yoke_fail(YOKE_ERROR_INVALID, "give --matrix or --size, not both");
  const size_t runners = 3 + yoke_runtime_device_count(session->runtime);
  const size_t room = (size_t)fmin(bench_host_bytes() / ENTRY_BYTES / (double)runners, INT32_MAX);
  BENCH_TRY(options->matrix ? mtx_read_csr(options->matrix, room, &out_problem->matrix)
                            : make_laplacian(bench_or(options->size, DEFAULT_SIDE), room,
                                             &out_problem->matrix));
  return make_right_side(out_problem);
}

void bench_cg_close(bench_cg *problem) {
  mtx_free_csr(&problem->matrix);
  free(problem->b);
}

const void *bench_cg_contents(const bench_cg *problem, bench_cg_array array, size_t *out_bytes) {
  const mtx_csr *a = &problem->matrix;
  const size_t entries = a->starts[a->n], vector = a->n * sizeof(double);
  const struct {
    size_t bytes;
    const void *contents;
  } arrays[BENCH_CG_ARRAYS] = {
      [BENCH_CG_STARTS] = {(a->n + 1) * sizeof *a->starts, a->starts},
      [BENCH_CG_COLUMNS] = {entries * sizeof *a->columns, a->columns},
      [BENCH_CG_VALUES] = {entries * sizeof *a->values, a->values},
      [BENCH_CG_DIAGONAL] = {vector, a->diagonal},
      [BENCH_CG_B] = {vector, problem->b},
      [BENCH_CG_X] = {vector, NULL},
      [BENCH_CG_R] = {vector, NULL},
      [BENCH_CG_P] = {vector, NULL},
      [BENCH_CG_Q] = {vector, NULL},
      [BENCH_CG_SUMS] = {bench_divide_up(a->n, BENCH_CG_GROUP) * sizeof(double), NULL},
      [BENCH_CG_SCALARS] = {3 * sizeof(double), NULL},
  };
  *out_bytes = arrays[array].bytes;
  return arrays[array].contents;
}

size_t bench_cg_global_size(const bench_cg *problem, const bench_cg_launch *launch) {
  return BENCH_CG_GROUP *
         (launch->is_one_group ? 1 : bench_divide_up(problem->matrix.n, BENCH_CG_GROUP));
}

yoke_status bench_cg_solve(const bench_cg *problem, bench_cg_step *step, void *state,
                           bench_cg_outcome *out_outcome) {
  const bench_options *options = &problem->session->options;
  const size_t most = bench_or(options->steps, DEFAULT_STEPS);
  double first = 0;
  BENCH_TRY(step(state, 0, STARTING_LAUNCHES, &first));
  const double goal = TOLERANCE * TOLERANCE * first;
  double rho = first;
  size_t iterations = 0;
  for (; rho > goal && iterations < most; iterations++)
    BENCH_TRY(step(state, STARTING_LAUNCHES, BENCH_CG_LAUNCHES, &rho));
  *out_outcome = (bench_cg_outcome){iterations, sqrt(rho / first), rho <= goal};
  if (options->matrix && !isfinite(out_outcome->residual))
    return yoke_fail(YOKE_ERROR_INVALID,
                     "%s is not positive definite: the solver broke down in iteration %zu",
                     options->matrix, iterations);
  return YOKE_OK;
}

yoke_status bench_cg_check(const bench_cg *problem, const char *who, bench_cg_outcome outcome,
                           const double *x, double *out_residual) {
  const mtx_csr *matrix = &problem->matrix;
  long double left = 0, first = 0;
  for (size_t i = 0; i < matrix->n; i++) {
    const long double b = problem->b[i], r = b - row_times(matrix, i, x);
    left += r * r / matrix->diagonal[i];
    first += b * b / matrix->diagonal[i];
  }
  *out_residual = (double)sqrtl(left / first);
  if (!(fabs(*out_residual - outcome.residual) <= TOLERANCE))
    return bench_wrong("the residual of %s is %.9g, and its solver has %.9g", who, *out_residual,
                       outcome.residual);
  if (!outcome.converged && !problem->session->options.steps)
    return bench_wrong("%s has not converged in %zu iterations; --steps sets another limit", who,
                       outcome.iterations);
  return YOKE_OK;
}
