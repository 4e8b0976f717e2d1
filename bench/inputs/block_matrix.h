// The square block-sparse matrix of workload `blocksparse`.
#ifndef YOKE_BENCH_INPUTS_BLOCK_MATRIX_H
#define YOKE_BENCH_INPUTS_BLOCK_MATRIX_H

#include "bench/inputs/sparse.h"

typedef struct bench_block_matrix {
  size_t n;
  size_t *firsts; // The first row of each block row, and then n. Columns are cut in the same way.
  yoke_sparse_matrix *matrix;
} bench_block_matrix;

// From --matrix, or random by --size and --fill. Block rows take the sizes of --block in turn, and
// the last is cut short. Free it in any case.
yoke_status bench_block_matrix_create(const bench_sparse *sparse, bench_block_matrix *out_matrix);
void bench_block_matrix_free(bench_block_matrix *matrix);

// Refuses matrices of this many elements in all if the runners' copies of them do not fit.
yoke_status bench_require_elements(const bench_sparse *sparse, double elements);

#endif
