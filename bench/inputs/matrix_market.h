// Reads a real matrix from a Matrix Market file.
#ifndef YOKE_BENCH_INPUTS_MATRIX_MARKET_H
#define YOKE_BENCH_INPUTS_MATRIX_MARKET_H

#include "bench/harness/harness.h"

enum {
  BENCH_MAX_MATRIX_SIZE = 1 << 30 // Rows or columns.
};

typedef struct bench_dense_matrix {
  size_t rows, columns;
  double *values; // Column-major, both triangles. The caller frees them.
} bench_dense_matrix;

// Repeated entries add up, and a pattern's entries are 1. A fault in the file, or a matrix of more
// than `max_elements`, is YOKE_ERROR_INVALID with the path and the line, and leaves nothing to
// free.
yoke_status bench_read_matrix_market(const char *path, size_t max_elements,
                                     bench_dense_matrix *out_matrix);

typedef struct bench_entry {
  uint32_t row, column; // From 0.
  double value;
  size_t line; // The first that names it.
} bench_entry;

typedef struct bench_entry_list {
  size_t rows, columns;
  int mirror; // If not 0, an entry off the diagonal also stands for its mirror image, times this.
  bench_entry *entries; // No two for one element. The caller frees them.
  size_t count;
} bench_entry_list;

// The same for a matrix that need not fit in memory with its zeros.
yoke_status bench_list_matrix_market(const char *path, size_t max_entries,
                                     bench_entry_list *out_list);

#endif
