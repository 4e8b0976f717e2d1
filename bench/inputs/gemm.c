#include "bench/inputs/gemm.h"

#include "bench/harness/host.h"
#include "bench/inputs/inputs.h"

#include <math.h>
#include <stdlib.h>

// One pass over a matrix, in which each thread has a share of the rows or of the elements.
typedef struct pass {
  size_t element_size;
  void *matrix;
  size_t rows, columns; // After any transposition.
  bool is_transposed;
  uint64_t seed;
  const double *x;
  double *y;
} pass;

static size_t first_row(const pass *self, size_t thread) {
  return self->rows * thread / bench_threads_for(self->rows * self->columns);
}

static yoke_status run_pass(bench_parallel_body *function, pass self) {
  return bench_parallel_for(function, &self, bench_threads_for(self.rows * self.columns));
}

static yoke_status fill_share(void *state, size_t thread) {
  const pass *self = state;
  size_t n = self->columns, size = self->element_size;
  for (size_t i = first_row(self, thread) * n, end = first_row(self, thread + 1) * n; i < end;
       i++) {
    if (size == sizeof(yoke_f16))
      ((yoke_f16 *)self->matrix)[i] = yoke_f16_from(bench_random(self->seed, i));
    else
      bench_store(self->matrix, size, i, bench_random(self->seed, i));
  }
  return YOKE_OK;
}

yoke_status bench_gemm_generate(bench_gemm *problem) {
  const size_t size = problem->dense.element_size;
  const bench_gemm_shape shape = problem->shape;
  problem->a = malloc(bench_gemm_bytes_of(problem).a);
  problem->b = malloc(bench_gemm_bytes_of(problem).b);
  if (!problem->a || !problem->b)
    return bench_out_of_memory();
  BENCH_TRY(run_pass(fill_share, (pass){size, problem->a, shape.m, shape.k, .seed = 1}));
  return run_pass(fill_share, (pass){size, problem->b, shape.k, shape.n, .seed = 2});
}

static double load(const pass *self, size_t index) {
  return self->element_size == sizeof(yoke_f16)
             ? yoke_f16_value(((const yoke_f16 *)self->matrix)[index])
             : bench_load(self->matrix, self->element_size, index);
}

// y += matrix × x, in the order of memory.
static yoke_status multiply_rows(void *state, size_t thread) {
  const pass *self = state;
  size_t top = first_row(self, thread), bottom = first_row(self, thread + 1);
  for (size_t i = top; self->is_transposed && i < bottom; i++)
    for (size_t j = 0; j < self->columns; j++)
      self->y[i] += self->x[j] * load(self, j + i * self->columns);
  for (size_t j = 0; !self->is_transposed && j < self->columns; j++)
    for (size_t i = top; i < bottom; i++)
      self->y[i] += self->x[j] * load(self, i + j * self->rows);
  return YOKE_OK;
}

yoke_status bench_gemm_check(const bench_gemm *problem, const char *who, const void *c) {
  const bench_dense *dense = &problem->dense;
  const bench_gemm_shape shape = problem->shape;
  const size_t m = shape.m, n = shape.n, k = shape.k, size = dense->element_size;
  double *x = calloc(n + k + 2 * m, sizeof *x);
  if (!x)
    return bench_out_of_memory();
  double *inner = x + n, *expected = inner + k, *found = expected + m, squares = 0;
  for (size_t i = 0; i < n; i++)
    x[i] = copysign(1, bench_random(3, i));
  const pass passes[] = {{size, problem->b, k, n, shape.transposes_b, .x = x, .y = inner},
                         {size, problem->a, m, k, shape.transposes_a, .x = inner, .y = expected},
                         {size, (void *)c, m, n, .x = x, .y = found}};
  yoke_status status = YOKE_OK;
  for (size_t i = 0; i < BENCH_COUNT(passes) && status == YOKE_OK; i++)
    status = run_pass(multiply_rows, passes[i]);
  for (size_t i = 0; i < m; i++)
    squares += pow(found[i] - expected[i], 2);
  free(x);
  BENCH_TRY(status);

  // The divisor is the expected norm of A B x. The limit also catches a shortened mantissa.
  double error = sqrt(squares) / (sqrt((double)m * (double)n * (double)k) / 3);
  double limit = 8 * bench_epsilon(BENCH_MAX(dense->element_size, sizeof(float))) * sqrt((double)k);
  if (dense->element_size == sizeof(yoke_f16))
    limit += 0x1p-10; // The one rounding of the result.
  if (!(error <= limit))
    return bench_wrong("the product from %s is off by %.3g, above %.3g", who, error, limit);
  return YOKE_OK;
}
