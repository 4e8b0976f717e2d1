// Block-sparse matrices.
#pragma once

#include "kernels/sparse/handle.h"

// Constant once created, but for the count and the values.
struct yoke_sparse_matrix {
  atomic_size_t references;
  const yoke_runtime *runtime; // The buffer keeps it alive.
  yoke_sparse_pattern pattern; // Its arrays, and `offsets`, are in `storage`.
  size_t *offsets;
  size_t block_count, largest_block;
  yoke_buffer *buffer; // It has at least one element.
  size_t storage[];
};

// The pattern is valid.
yoke_status yk_sparse_matrix_create(yoke_sparse *sparse, const yoke_sparse_pattern *pattern,
                                    yoke_sparse_matrix **out_matrix);

// The Frobenius norm of each block, which is NaN unless its values are finite. The caller frees
// them, even after a failure.
yoke_status yk_sparse_matrix_norms(const yoke_sparse_matrix *matrix, double **out_norms);
