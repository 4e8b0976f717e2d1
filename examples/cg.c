// Conjugate gradients on a Matrix Market file: cg FILE.mtx. Each iteration puts five launches on a
// stream and reads one number, from which the host decides whether to go on.
#include "examples/mtx/csr.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <yoke.h>

extern const char cg_source[]; // cg.cl

enum {
  GROUP = 64,
  MAX_ITERATIONS = 20000
};
static const double TOLERANCE = 1e-8;

static yoke_runtime *runtime;
static yoke_stream *stream;
static yoke_kernel *start, *multiply, *find_alpha, *advance, *find_beta, *turn;
static yoke_buffer *starts, *columns, *values, *diagonal, *b, *x, *r, *p, *q, *sums, *scalars;

#define READ(buffer) yoke_whole(buffer, YOKE_READ)
#define UPDATE(buffer) yoke_whole(buffer, YOKE_READ_WRITE)
#define WRITE(buffer) yoke_whole(buffer, YOKE_DISCARD)

// The stream keeps the first error, so the next read reports it.
#define LAUNCH(function, groups, ...)                                                              \
  do {                                                                                             \
    const yoke_arg args[] = {__VA_ARGS__};                                                         \
    const yoke_launch launch = {.kernel = (function),                                              \
                                .range = {.global = {(groups) * (size_t)GROUP}, .local = {GROUP}}, \
                                .args = args,                                                      \
                                .arg_count = sizeof args / sizeof *args};                          \
    yoke_stream_launch(stream, &launch);                                                           \
  } while (0)

// Rho is the square of the residual's norm.
static yoke_status read_rho(double *out_rho) {
  return yoke_stream_read(stream, scalars, yoke_bytes(0, sizeof *out_rho), out_rho);
}

static yoke_status solve(uint32_t rows, size_t groups, int *out_iterations) {
  const yoke_arg n = yoke_value(&rows, sizeof rows);
  double rho = 0;
  LAUNCH(start, groups, n, READ(diagonal), READ(b), WRITE(x), WRITE(r), WRITE(p), WRITE(sums));
  LAUNCH(find_beta, 1, n, READ(sums), UPDATE(scalars));
  yoke_status status = read_rho(&rho);
  const double goal = TOLERANCE * TOLERANCE * rho;
  for (*out_iterations = 0; status == YOKE_OK && rho > goal; ++*out_iterations) {
    if (*out_iterations == MAX_ITERATIONS)
      return yoke_fail(YOKE_ERROR_HOST, "no convergence in %d iterations", MAX_ITERATIONS);
    LAUNCH(multiply, groups, n, READ(starts), READ(columns), READ(values), READ(p), WRITE(q),
           WRITE(sums));
    LAUNCH(find_alpha, 1, n, READ(sums), UPDATE(scalars));
    LAUNCH(advance, groups, n, READ(scalars), READ(diagonal), READ(p), READ(q), UPDATE(x),
           UPDATE(r), WRITE(sums));
    LAUNCH(find_beta, 1, n, READ(sums), UPDATE(scalars));
    LAUNCH(turn, groups, n, READ(scalars), READ(diagonal), READ(r), UPDATE(p));
    status = read_rho(&rho);
  }
  if (status == YOKE_OK && !isfinite(rho))
    return yoke_fail(YOKE_ERROR_INVALID, "the matrix is not positive definite");
  return status;
}

static yoke_kernel *make_kernel(const char *name) {
  const yoke_variant variant = {.source = cg_source, .capabilities = YOKE_DEVICE_FP64};
  yoke_kernel *kernel;
  yoke_kernel_create_variants(runtime, name, &variant, 1, &kernel);
  return kernel;
}

static yoke_buffer *make_buffer(size_t size, const void *contents) {
  yoke_buffer *buffer;
  yoke_buffer_create(runtime, size, NULL, &buffer);
  if (contents)
    yoke_stream_write(stream, buffer, yoke_all(), contents);
  return buffer;
}

// A failure here shows at the first read.
static void set_up(const mtx_csr *a, const double *right_side, size_t groups) {
  const size_t entries = a->starts[a->n], vector = a->n * sizeof(double);
  yoke_runtime_create(NULL, &runtime);
  yoke_stream_create(runtime, &stream);
  start = make_kernel("start");
  multiply = make_kernel("multiply");
  find_alpha = make_kernel("find_alpha");
  advance = make_kernel("advance");
  find_beta = make_kernel("find_beta");
  turn = make_kernel("turn");
  starts = make_buffer((a->n + 1) * sizeof *a->starts, a->starts);
  columns = make_buffer(entries * sizeof *a->columns, a->columns);
  values = make_buffer(entries * sizeof *a->values, a->values);
  diagonal = make_buffer(vector, a->diagonal);
  b = make_buffer(vector, right_side);
  x = make_buffer(vector, NULL);
  r = make_buffer(vector, NULL);
  p = make_buffer(vector, NULL);
  q = make_buffer(vector, NULL);
  sums = make_buffer(groups * sizeof(double), NULL);
  scalars = make_buffer(3 * sizeof(double), NULL);
}

static void tear_down(void) {
  yoke_kernel *kernels[] = {start, multiply, find_alpha, advance, find_beta, turn};
  yoke_buffer *buffers[] = {starts, columns, values, diagonal, b, x, r, p, q, sums, scalars};
  for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++)
    yoke_kernel_release(kernels[i]);
  for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++)
    yoke_buffer_release(buffers[i]);
  yoke_stream_release(stream);
  yoke_runtime_release(runtime);
}

// The residual is computed afresh, in the solver's norm and relative to that of b.
static void print_result(const mtx_csr *a, const double *solution, int iterations) {
  double sum = 0, left = 0, first = 0;
  for (size_t i = 0; i < a->n; i++) {
    double residual = 1;
    for (size_t k = a->starts[i]; k < a->starts[i + 1]; k++)
      residual -= a->values[k] * solution[a->columns[k]];
    left += residual * residual / a->diagonal[i];
    first += 1 / a->diagonal[i];
    sum += solution[i];
  }
  printf("%d iterations, sum of x %.8g, residual %.1e\n", iterations, sum, sqrt(left / first));
}

// Solves A x = b for a b of ones.
static yoke_status solve_for_ones(const mtx_csr *a) {
  const size_t groups = (a->n + GROUP - 1) / GROUP;
  double *vector = malloc(a->n * sizeof *vector);
  if (!vector)
    return yoke_fail(YOKE_ERROR_MEMORY, "out of memory");
  for (size_t i = 0; i < a->n; i++)
    vector[i] = 1;
  set_up(a, vector, groups);
  int iterations;
  yoke_status status = solve(a->n, groups, &iterations);
  if (status == YOKE_OK)
    status = yoke_stream_read(stream, x, yoke_all(), vector);
  if (status == YOKE_OK)
    print_result(a, vector, iterations);
  tear_down();
  free(vector);
  return status;
}

int main(int count, char **arguments) {
  if (count != 2)
    return fputs("usage: cg FILE.mtx\n", stderr), 2;
  mtx_csr a;
  yoke_status status = mtx_read_csr(arguments[1], SIZE_MAX, &a);
  if (status == YOKE_OK)
    status = solve_for_ones(&a);
  if (status != YOKE_OK)
    fprintf(stderr, "%s\n", yoke_last_error());
  mtx_free_csr(&a);
  return status != YOKE_OK;
}
