#include "bench/gemm.h"
#include "bench/host.h"

#include <math.h>
#include <stdlib.h>

// y += sign × matrix × x
static void accumulate(const bench_dense *dense, double sign, const void *matrix, const double *x,
                       double *y) {
  for (size_t j = 0; j < dense->n; j++)
    for (size_t i = 0; i < dense->n; i++)
      y[i] += sign * x[j] * bench_load(matrix, dense->element_size, i + j * dense->n);
}

yoke_status bench_gemm_check(const bench_gemm *problem, const char *who, const void *c) {
  const bench_dense *dense = &problem->dense;
  size_t n = dense->n;
  double *x = calloc(3 * n, sizeof *x);
  if (!x)
    return bench_out_of_memory();
  double *inner = x + n, *difference = inner + n, squares = 0;
  for (size_t i = 0; i < n; i++)
    x[i] = copysign(1, bench_random(3, i));
  accumulate(dense, 1, problem->b, x, inner);
  accumulate(dense, 1, problem->a, inner, difference);
  accumulate(dense, -1, c, x, difference);
  for (size_t i = 0; i < n; i++)
    squares += difference[i] * difference[i];
  free(x);

  // The divisor is the expected norm of A B x. The limit also catches a shortened mantissa.
  double error = sqrt(squares) / (pow((double)n, 1.5) / 3);
  double limit = 8 * bench_epsilon(dense->element_size) * sqrt((double)n);
  if (!(error <= limit))
    return bench_wrong("the product from %s is off by %.3g, above %.3g", who, error, limit);
  return YOKE_OK;
}
