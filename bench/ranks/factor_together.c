// The runner of workload `cholesky` whose matrix is distributed over the ranks.
#include "bench/harness/report.h"
#include "bench/ranks/factor_steps.h"

#include <stdlib.h>

enum {
  MOST_COLUMNS = 1024
};

static yoke_status create_block(factor_grid *self, size_t index) {
  const factor_problem *problem = self->problem;
  size_t n = problem->matrix.n, tile = self->tile, period = self->grid_rows;
  size_t column = index / period, first = column + (index + period - column % period) % period;
  factor_block *block = &self->blocks[index];
  *block = (factor_block){.first_row = first * tile,
                          .first_column = column * tile,
                          .tile = tile,
                          .period = period,
                          .across = 1};
  block->down = block->columns = BENCH_MIN(tile, n - block->first_column);
  for (size_t row = block->first_row; row < n; row += period * tile)
    block->rows += BENCH_MIN(tile, n - row);
  return yoke_mpi_buffer_create(
      problem->ranks->runtime,
      yoke_mpi_block_cyclic(problem->ranks->size, (int)period, first, column),
      block->rows * block->columns * problem->matrix.element_size, NULL, &self->buffers[index]);
}

static bool is_own(const factor_grid *self, size_t block) {
  return yoke_mpi_buffer_owner(self->buffers[block]) == self->problem->ranks->rank;
}

static yoke_status restore_matrix(void *state) {
  factor_grid *self = state;
  for (size_t i = 0; i < self->count; i++) {
    factor_block block = self->blocks[i];
    if (!is_own(self, i))
      continue;
    BENCH_TRY(yoke_mpi_host_acquire(self->buffers[i], yoke_all(), YOKE_READ_WRITE, &block.values));
    factor_fill(self->problem, &block);
    BENCH_TRY(yoke_mpi_host_release(self->buffers[i], yoke_all(), YOKE_READ_WRITE));
  }
  return YOKE_OK;
}

static yoke_status factor(void *state) {
  const factor_grid *self = state;
  return bench_spd_run_status(&self->problem->ranks->session, yoke_mpi_graph_run(self->graph));
}

// The holds end with the buffers.
static yoke_status check_factor(void *state) {
  factor_grid *self = state;
  const world *ranks = self->problem->ranks;
  factor_block *own = calloc(self->count, sizeof *own);
  yoke_status status = own ? YOKE_OK : bench_out_of_memory();
  size_t count = 0;
  for (size_t i = 0; i < self->count && status == YOKE_OK; i++)
    if (is_own(self, i)) {
      own[count] = self->blocks[i];
      status = yoke_mpi_host_acquire(self->buffers[i], yoke_all(), YOKE_READ, &own[count++].values);
    }
  if ((status = world_agree(ranks, status)) == YOKE_OK)
    status = factor_check(self->problem, ranks, own, count);
  free(own);
  return status;
}

static void close_factorization(void *state) {
  factor_grid *self = state;
  yoke_mpi_graph_release(self->graph);
  for (size_t i = 0; self->buffers && i < self->count; i++)
    yoke_mpi_buffer_release(self->buffers[i]);
  free(self->buffers);
  free(self->blocks);
  free(self);
}

// At least twice as wide as tall: a square grid gives all diagonal tiles to a few ranks.
static size_t default_grid_rows(size_t ranks) {
  size_t best = 1;
  for (size_t rows = 2; 2 * rows * rows <= ranks; rows++)
    best = ranks % rows ? best : rows;
  return best;
}

yoke_status factor_open_together(const void *problem, bench_setup setup, bench_runner *out_runner) {
  factor_grid *self = calloc(1, sizeof *self);
  *out_runner = (bench_runner){self, restore_matrix, factor, .check = check_factor,
                               .close = close_factorization};
  if (!self)
    return bench_out_of_memory();
  *self = (factor_grid){.problem = problem, .tile = setup.tile};
  const world *ranks = self->problem->ranks;
  self->columns = bench_divide_up(self->problem->matrix.n, setup.tile);
  if (self->columns > MOST_COLUMNS)
    return yoke_fail(YOKE_ERROR_INVALID,
                     "tiles of %zu rows make %zu columns, and the most is %d: use a larger --tile",
                     setup.tile, self->columns, MOST_COLUMNS);
  self->grid_rows =
      bench_or(ranks->session.options.grid_rows, default_grid_rows((size_t)ranks->size));
  if ((size_t)ranks->size % self->grid_rows)
    return yoke_fail(YOKE_ERROR_INVALID, "--grid-rows must divide the %d ranks", ranks->size);
  bench_set_count(ranks->session.report, "grid_rows", self->grid_rows);
  self->grid_columns = (size_t)ranks->size / self->grid_rows;
  self->count = self->columns * self->grid_rows;
  if (!(self->blocks = calloc(self->count, sizeof *self->blocks)) ||
      !(self->buffers = calloc(self->count, sizeof *self->buffers)))
    return bench_out_of_memory();
  for (size_t i = 0; i < self->count; i++)
    BENCH_TRY(create_block(self, i));
  BENCH_TRY(yoke_mpi_graph_create(ranks->runtime, &self->graph));
  factor_record(self);
  return YOKE_OK;
}
