// The problem of workload `cholesky` on several ranks, and the two ways to solve it.
#ifndef YOKE_BENCH_RANKS_FACTOR_H
#define YOKE_BENCH_RANKS_FACTOR_H

#include "bench/inputs/spd.h"
#include "bench/ranks/comparison.h"

#include <yoke_blas.h>

typedef struct factor_problem {
  world *ranks;
  yoke_blas *blas;
  yoke_precision precision;
  bench_spd matrix;
} factor_problem;

// Elements of the lower triangle in one buffer: the same columns of every `period`th tile of rows.
typedef struct factor_block {
  size_t first_row, rows, first_column, columns;
  size_t tile, period;
  size_t down, across; // From an element to the one in the next row, and in the next column.
  void *values;        // While the host holds them.
} factor_block;

// Writes the matrix's elements into the block.
void factor_fill(const factor_problem *problem, const factor_block *block);

// Checks a factor as bench_spd_check does. With `ranks`, all of them call it, each with its own
// blocks, and it reports the residual and the log-determinant.
yoke_status factor_check(const factor_problem *problem, const world *ranks,
                         const factor_block *blocks, size_t count);

bench_opener factor_open_together;

#endif
