#include "bench/inputs/gemm.h"

#include "bench/harness/host.h"
#include "bench/inputs/inputs.h"

#include <math.h>
#include <stdlib.h>

// One pass over a matrix, in which each thread has a share of the rows or of the elements.
typedef struct pass {
  const bench_dense *dense;
  void *matrix;
  uint64_t seed;
  const double *x;
  double *y;
} pass;

static size_t first_row(const pass *self, size_t thread) {
  size_t n = self->dense->n;
  return n * thread / bench_threads_for(n * n);
}

static yoke_status run_pass(bench_parallel_body *function, pass self) {
  return bench_parallel_for(function, &self, bench_threads_for(self.dense->n * self.dense->n));
}

static yoke_status fill_share(void *state, size_t thread) {
  const pass *self = state;
  size_t n = self->dense->n, size = self->dense->element_size;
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
  const bench_dense *dense = &problem->dense;
  problem->a = malloc(bench_dense_bytes(dense));
  problem->b = malloc(bench_dense_bytes(dense));
  if (!problem->a || !problem->b)
    return bench_out_of_memory();
  BENCH_TRY(run_pass(fill_share, (pass){dense, problem->a, .seed = 1}));
  return run_pass(fill_share, (pass){dense, problem->b, .seed = 2});
}

static yoke_status multiply_rows(void *state, size_t thread) {
  const pass *self = state;
  size_t n = self->dense->n, size = self->dense->element_size;
  size_t top = first_row(self, thread), bottom = first_row(self, thread + 1);
  for (size_t j = 0; j < n; j++)
    for (size_t i = top; i < bottom; i++)
      self->y[i] += self->x[j] * (size == sizeof(yoke_f16)
                                      ? yoke_f16_value(((const yoke_f16 *)self->matrix)[i + j * n])
                                      : bench_load(self->matrix, size, i + j * n));
  return YOKE_OK;
}

// y += matrix × x
static yoke_status accumulate(const bench_dense *dense, const void *matrix, const double *x,
                              double *y) {
  return run_pass(multiply_rows, (pass){dense, (void *)matrix, .x = x, .y = y});
}

yoke_status bench_gemm_check(const bench_gemm *problem, const char *who, const void *c) {
  const bench_dense *dense = &problem->dense;
  size_t n = dense->n;
  double *x = calloc(4 * n, sizeof *x);
  if (!x)
    return bench_out_of_memory();
  double *inner = x + n, *expected = inner + n, *found = expected + n, squares = 0;
  for (size_t i = 0; i < n; i++)
    x[i] = copysign(1, bench_random(3, i));
  yoke_status status = accumulate(dense, problem->b, x, inner);
  if (status == YOKE_OK)
    status = accumulate(dense, problem->a, inner, expected);
  if (status == YOKE_OK)
    status = accumulate(dense, c, x, found);
  for (size_t i = 0; i < n; i++)
    squares += pow(found[i] - expected[i], 2);
  free(x);
  BENCH_TRY(status);

  // The divisor is the expected norm of A B x. The limit also catches a shortened mantissa.
  double error = sqrt(squares) / (pow((double)n, 1.5) / 3);
  double limit = 8 * bench_epsilon(BENCH_MAX(dense->element_size, sizeof(float))) * sqrt((double)n);
  if (dense->element_size == sizeof(yoke_f16))
    limit += 0x1p-10; // The one rounding of the result.
  if (!(error <= limit))
    return bench_wrong("the product from %s is off by %.3g, above %.3g", who, error, limit);
  return YOKE_OK;
}
