// Symmetric positive definite matrices on the host: making or reading one, and checking a factor.
#ifndef YOKE_BENCH_INPUTS_SPD_H
#define YOKE_BENCH_INPUTS_SPD_H

#include "bench/harness/harness.h"

typedef struct bench_spd {
  size_t n, element_size;
  // Column-major; only the lower triangle counts. The caller frees them. With NULL, the matrix is
  // a random one, whose entries are computed when they are needed.
  void *values;
} bench_spd;

// An entry of the lower triangle.
double bench_spd_entry(const bench_spd *matrix, size_t row, size_t column);

// Writes the lower triangle of an n × n array.
yoke_status bench_spd_copy(const bench_spd *matrix, void *target);

// Refuses a matrix that is not square, is not symmetric or has a diagonal entry that is not
// positive. Only a factorization shows the rest.
yoke_status bench_spd_read(const char *path, size_t element_size, size_t max_elements,
                           bench_spd *out_matrix);

// Fails unless the lower triangle of `factor` is the matrix's Cholesky factor L, in O(n²) time.
// The residual estimates |A - L L'| / |A| in the Frobenius norm from a random vector, with A scaled
// to a unit diagonal so that its small rows count as much as its large ones.
yoke_status bench_spd_check(const bench_spd *matrix, const void *factor, double *out_residual);

// That verdict, from figures that were computed elsewhere.
yoke_status bench_spd_check_residual(const bench_spd *matrix, double residual,
                                     double log_determinant);

double bench_spd_log_determinant(const bench_spd *matrix, const void *factor);

// The status of a run of yoke's factorization, which fails with YOKE_ERROR_HOST only for a matrix
// that is not positive definite. That is bad input if the matrix came from --matrix.
yoke_status bench_spd_run_status(const bench_session *session, yoke_status status);

#endif
