// Reads a real matrix from a Matrix Market file.
#ifndef YOKE_EXAMPLES_MTX_MATRIX_MARKET_H
#define YOKE_EXAMPLES_MTX_MATRIX_MARKET_H

#include <yoke.h>

enum {
  MTX_MAX_SIZE = 1 << 30 // Rows or columns.
};

typedef struct mtx_dense {
  size_t rows, columns;
  double *values; // Column-major, both triangles. The caller frees them.
} mtx_dense;

// Repeated entries add up, and a pattern's entries are 1. A fault in the file, or a matrix of more
// than `max_elements`, is YOKE_ERROR_INVALID with the path and the line, and leaves nothing to
// free.
yoke_status mtx_read_dense(const char *path, size_t max_elements, mtx_dense *out_matrix);

typedef struct mtx_entry {
  uint32_t row, column; // From 0.
  double value;
  size_t line; // The first that names it.
} mtx_entry;

typedef struct mtx_entry_list {
  size_t rows, columns;
  int mirror; // If not 0, an entry off the diagonal also stands for its mirror image, times this.
  // No two for one element. Without a mirror, they are in the order of rows and then columns. The
  // caller frees them.
  mtx_entry *entries;
  size_t count;
} mtx_entry_list;

// The same for a matrix that need not fit in memory with its zeros.
yoke_status mtx_read_entries(const char *path, size_t max_entries, mtx_entry_list *out_list);

#endif
