// A symmetric matrix with a positive diagonal, in compressed sparse rows.
#ifndef YOKE_EXAMPLES_MTX_CSR_H
#define YOKE_EXAMPLES_MTX_CSR_H

#include "examples/mtx/matrix_market.h"

typedef struct mtx_csr {
  uint32_t n;
  uint32_t *starts;  // Row i has the entries from starts[i] up to starts[i + 1].
  uint32_t *columns; // Of both triangles.
  double *values;
  double *diagonal;
} mtx_csr;

// Refuses any other kind of matrix with YOKE_ERROR_INVALID. Free the matrix even when these fail.
yoke_status mtx_read_csr(const char *path, size_t max_entries, mtx_csr *out_matrix);

// The list is in the order of rows and then columns, unless it has a mirror. `name` is for
// messages.
yoke_status mtx_compress(const char *name, const mtx_entry_list *list, mtx_csr *out_matrix);
void mtx_free_csr(mtx_csr *matrix);

#endif
