#include "bench/harness/report.h"
#include "bench/inputs/inputs.h"
#include "bench/ranks/factor.h"

#include <math.h>
#include <stdlib.h>

// Gets each element of the lower triangle, with its index in the block.
typedef void visitor(void *state, const factor_block *block, size_t index, size_t row,
                     size_t column);

// In the order of memory.
static inline void visit(const factor_block *block, visitor *function, void *state) {
  for (size_t top = 0; top < block->rows; top += block->tile) {
    size_t rows = BENCH_MIN(block->tile, block->rows - top);
    size_t first_row = block->first_row + top * block->period;
    bool by_rows = block->across < block->down;
    for (size_t outer = 0; outer < (by_rows ? rows : block->columns); outer++)
      for (size_t inner = 0; inner < (by_rows ? block->columns : rows); inner++) {
        size_t i = by_rows ? outer : inner, j = by_rows ? inner : outer;
        if (first_row + i >= block->first_column + j)
          function(state, block, (top + i) * block->down + j * block->across, first_row + i,
                   block->first_column + j);
      }
  }
}

static void store(void *state, const factor_block *block, size_t index, size_t row, size_t column) {
  const factor_problem *problem = state;
  bench_store(block->values, problem->matrix.element_size, index,
              bench_spd_entry(&problem->matrix, row, column));
}

void factor_fill(const factor_problem *problem, const factor_block *block) {
  visit(block, store, (void *)problem);
}

// The vectors are sums over all blocks.
typedef struct probe {
  const factor_problem *problem;
  double *x;          // ±1 / √A(i, i)
  double *transposed; // L' x
  double *difference; // A x - L L' x, followed by these two:
  double *matrix_squares, *log_determinant;
} probe;

static void apply_transposed(void *state, const factor_block *block, size_t index, size_t row,
                             size_t column) {
  probe *self = state;
  self->transposed[column] +=
      bench_load(block->values, self->problem->matrix.element_size, index) * self->x[row];
}

static void compare(void *state, const factor_block *block, size_t index, size_t row,
                    size_t column) {
  probe *self = state;
  double a = bench_spd_entry(&self->problem->matrix, row, column),
         scaled = a * self->x[row] * self->x[column];
  double l = bench_load(block->values, self->problem->matrix.element_size, index);
  self->difference[row] += a * self->x[column] - l * self->transposed[column];
  *self->matrix_squares += (row == column ? 1 : 2) * scaled * scaled;
  if (row == column)
    *self->log_determinant += 2 * log(l);
  else
    self->difference[column] += a * self->x[row];
}

static double estimate_residual(probe *self, const world *ranks, const factor_block *blocks,
                                size_t count) {
  size_t n = self->problem->matrix.n;
  for (size_t i = 0; i < n; i++)
    self->x[i] =
        copysign(1 / sqrt(bench_spd_entry(&self->problem->matrix, i, i)), bench_random(2, i));
  for (size_t i = 0; i < count; i++)
    visit(&blocks[i], apply_transposed, self);
  if (ranks)
    world_reduce(self->transposed, n, MPI_SUM);
  for (size_t i = 0; i < count; i++)
    visit(&blocks[i], compare, self);
  if (ranks)
    world_reduce(self->difference, n + 2, MPI_SUM);
  double squares = 0;
  for (size_t i = 0; i < n; i++)
    squares += pow(self->difference[i] * self->x[i], 2);
  return sqrt(squares / *self->matrix_squares);
}

yoke_status factor_check(const factor_problem *problem, const world *ranks,
                         const factor_block *blocks, size_t count) {
  size_t n = problem->matrix.n;
  double *room = calloc(3 * n + 2, sizeof *room);
  yoke_status status = room ? YOKE_OK : bench_out_of_memory();
  if ((ranks && (status = world_agree(ranks, status)) != YOKE_OK) || !room) {
    free(room);
    return status;
  }
  probe self = {problem, room, room + n, room + 2 * n, room + 3 * n, room + 3 * n + 1};
  double residual = estimate_residual(&self, ranks, blocks, count);
  double log_determinant = *self.log_determinant;
  free(room);
  if (ranks) {
    bench_set_number(ranks->session.report, "logdet", log_determinant);
    bench_set_number(ranks->session.report, "residual", residual);
  }
  return bench_spd_check_residual(&problem->matrix, residual, log_determinant);
}
