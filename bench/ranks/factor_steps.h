// The nodes of Cholesky on a 2D block-cyclic grid. A rank keeps its tiles of one column stacked in
// one buffer, row after row, so that any range of their rows is one plain message and one product.
// To yoke_blas that is the upper triangle.
#ifndef YOKE_BENCH_RANKS_FACTOR_STEPS_H
#define YOKE_BENCH_RANKS_FACTOR_STEPS_H

#include "bench/ranks/factor.h"

typedef struct factor_grid {
  const factor_problem *problem;
  size_t tile, columns, grid_rows, grid_columns;
  size_t count; // For each column of tiles, a stack for each row of the grid.
  factor_block *blocks;
  yoke_mpi_buffer **buffers;
  yoke_mpi_graph *graph;
} factor_grid;

// The graph keeps any error.
void factor_record(factor_grid *self);

#endif
