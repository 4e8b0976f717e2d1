// Reads a real matrix from a Matrix Market file.
#ifndef YOKE_BENCH_MATRIX_MARKET_H
#define YOKE_BENCH_MATRIX_MARKET_H

#include "bench/bench.h"

typedef struct bench_dense_matrix {
  size_t rows, columns;
  double *values; // Column-major, both triangles. The caller frees them.
} bench_dense_matrix;

// Repeated entries add up, and a pattern's entries are 1. A fault in the file, or a matrix of more
// than `max_elements`, is YOKE_ERROR_INVALID with the path and the line, and leaves nothing to
// free.
yoke_status bench_read_matrix_market(const char *path, size_t max_elements,
                                     bench_dense_matrix *out_matrix);

#endif
