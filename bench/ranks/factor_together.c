// Cholesky on a 2D block-cyclic grid. A rank keeps its tiles of one column stacked in one buffer,
// row after row, so that any range of their rows is one plain message and one product. To yoke_blas
// that is the upper triangle.
#include "bench/ranks/factor.h"
#include "bench/report.h"

#include <stdlib.h>

enum {
  MOST_COLUMNS = 1024,
  LEAST_BAND_ROWS = 2048,
  COLUMNS_PER_LAG = 5
};

typedef struct factorization {
  const factor_problem *problem;
  size_t tile, columns, grid_rows, grid_columns;
  size_t count; // For each column of tiles, a stack for each row of the grid.
  factor_block *blocks;
  yoke_mpi_buffer **buffers;
  yoke_mpi_graph *graph;
} factorization;

// Half-open, in rows of tiles.
typedef struct band {
  size_t top, bottom;
} band;

// The rows that a stack has above a row of tiles.
static size_t rows_above(const factor_block *block, size_t tile_row) {
  size_t first = block->first_row / block->tile;
  size_t tiles = tile_row > first ? bench_divide_up(tile_row - first, block->period) : 0;
  return BENCH_MIN(tiles * block->tile, block->rows);
}

typedef enum operation {
  FACTOR,
  SOLVE,
  UPDATE_FROM_DIAGONAL,
  UPDATE
} operation;

// What a row of the grid has of a band in one column.
typedef struct operand {
  size_t block, first_row, rows;
} operand;

static operand part_of(const factorization *self, size_t grid_row, size_t column, band rows) {
  size_t block = column * self->grid_rows + grid_row;
  size_t first_row = rows_above(&self->blocks[block], rows.top);
  return (operand){block, first_row, rows_above(&self->blocks[block], rows.bottom) - first_row};
}

static operand tile_at(const factorization *self, size_t row, size_t column) {
  return part_of(self, row % self->grid_rows, column, (band){row, row + 1});
}

// The first operand is written.
typedef struct call {
  operation what;
  size_t count;
  operand operands[3];
} call;

static yoke_status record_call(void *user, yoke_graph *graph, const yoke_arg *args) {
  const factorization *self = user;
  const call *own = args[0].value;
  yoke_blas *blas = self->problem->blas;
  yoke_matrix m[3] = {0};
  for (size_t i = 0; i < own->count; i++) {
    const operand *part = &own->operands[i];
    m[i] = yoke_matrix_of(args[i + 1].buffer, self->problem->precision,
                          self->blocks[part->block].columns, part->rows);
    m[i].offset = args[i + 1].region.offset / self->problem->matrix.element_size;
  }
  switch (own->what) {
  case FACTOR:
    return yoke_blas_potrf(blas, graph, YOKE_UPPER, m[0]);
  case SOLVE:
    return yoke_blas_trsm(blas, graph, YOKE_LEFT, YOKE_UPPER, YOKE_TRANSPOSE, YOKE_NON_UNIT, 1,
                          m[1], m[0]);
  case UPDATE_FROM_DIAGONAL:
    return yoke_blas_gemmt(blas, graph, YOKE_UPPER, YOKE_TRANSPOSE, YOKE_NO_TRANSPOSE, -1, m[1],
                           m[2], 1, m[0]);
  default:
    return yoke_blas_gemm(blas, graph, YOKE_TRANSPOSE, YOKE_NO_TRANSPOSE, -1, m[1], m[2], 1, m[0]);
  }
}

static yoke_arg arg_for(const factorization *self, operand part, yoke_mode mode) {
  size_t row_bytes = self->blocks[part.block].columns * self->problem->matrix.element_size;
  return yoke_mpi_part(self->buffers[part.block],
                       yoke_bytes(part.first_row * row_bytes, part.rows * row_bytes), mode);
}

static yoke_node add_call(factorization *self, call own) {
  yoke_arg args[4] = {yoke_value(&own, sizeof own)};
  yoke_node node = YOKE_NO_NODE;
  for (size_t i = 0; i < own.count; i++)
    args[i + 1] = arg_for(self, own.operands[i], i ? YOKE_READ : YOKE_READ_WRITE);
  if (own.operands[0].rows)
    yoke_mpi_graph_subgraph(self->graph, record_call, self, args, own.count + 1, &node);
  return node;
}

// Subtracts the finished column `step` from a later one.
static void add_update(factorization *self, size_t step, size_t column, band rows) {
  for (size_t row = 0; row < self->grid_rows; row++)
    add_call(self,
             (call){rows.top == column && row == column % self->grid_rows ? UPDATE_FROM_DIAGONAL
                                                                          : UPDATE,
                    3,
                    {part_of(self, row, column, rows), tile_at(self, column, step),
                     part_of(self, row, step, rows)}});
}

// Finishes a band of a column, which has had all its updates.
static void add_finish(factorization *self, size_t column, band rows) {
  operand diagonal = tile_at(self, column, column);
  if (rows.top == column) {
    char name[64];
    snprintf(name, sizeof name, "factor the tile after row %zu", column * self->tile);
    yoke_mpi_node_set_name(self->graph, add_call(self, (call){FACTOR, 1, {diagonal}}), name);
    rows.top++;
  }
  for (size_t row = 0; row < self->grid_rows; row++)
    add_call(self, (call){SOLVE, 2, {part_of(self, row, column, rows), diagonal}});
}

// Bands start at multiples of their height from the bottom, so that those of neighbouring columns
// line up.
static band band_from(const factorization *self, size_t column, size_t top) {
  size_t height = self->grid_rows * BENCH_MAX(LEAST_BAND_ROWS / self->tile, 1);
  while (2 * height < self->columns - column)
    height *= 2;
  return (band){top, top + (self->columns - top - 1) % height + 1};
}

// Other ranks wait for a panel, so it goes in bands, each sent while the next is computed.
static void add_panel(factorization *self, size_t column) {
  for (band rows = {column, column}; rows.bottom < self->columns;) {
    rows = band_from(self, column, rows.bottom);
    if (column)
      add_update(self, column - 1, column, rows);
    add_finish(self, column, rows);
  }
  for (size_t block = column * self->grid_rows; block < (column + 1) * self->grid_rows; block++) {
    yoke_arg arg = yoke_mpi_whole(self->buffers[block], YOKE_READ); // It ends on the host.
    yoke_mpi_graph_host(self->graph, NULL, NULL, &arg, 1, NULL);
  }
}

// Ranks that have nothing to do yet start on the first band that comes.
static void add_far_update(factorization *self, size_t step, size_t column) {
  bool is_first_work = step == 0 && column <= self->grid_columns;
  for (band rows = {column, column}; rows.bottom < self->columns;) {
    rows = is_first_work ? band_from(self, column, rows.bottom) : (band){column, self->columns};
    add_update(self, step, column, rows);
  }
}

// The panels run ahead of the updates of far columns, which are then work in reserve for a rank
// that would wait. That costs the memory of the panels between, so the lag grows as they shorten.
static void record(factorization *self) {
  for (size_t column = 0, settled = 0; column < self->columns; column++) {
    for (size_t step = settled; step + 1 < column; step++)
      add_far_update(self, step, column);
    add_panel(self, column);
    for (; settled + 1 + column / COLUMNS_PER_LAG < column; settled++)
      for (size_t later = column + 1; later < self->columns; later++)
        add_far_update(self, settled, later);
  }
}

static yoke_status create_block(factorization *self, size_t index) {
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

static bool is_own(const factorization *self, size_t block) {
  return yoke_mpi_buffer_owner(self->buffers[block]) == self->problem->ranks->rank;
}

static yoke_status restore_matrix(void *state) {
  factorization *self = state;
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
  return yoke_mpi_graph_run(((factorization *)state)->graph);
}

// The holds end with the buffers.
static yoke_status check_factor(void *state) {
  factorization *self = state;
  const team *ranks = self->problem->ranks;
  factor_block *own = calloc(self->count, sizeof *own);
  yoke_status status = own ? YOKE_OK : bench_out_of_memory();
  size_t count = 0;
  for (size_t i = 0; i < self->count && status == YOKE_OK; i++)
    if (is_own(self, i)) {
      own[count] = self->blocks[i];
      status = yoke_mpi_host_acquire(self->buffers[i], yoke_all(), YOKE_READ, &own[count++].values);
    }
  if ((status = team_agree(ranks, status)) == YOKE_OK)
    status = factor_check(self->problem, ranks, own, count);
  free(own);
  return status;
}

static void close_factorization(void *state) {
  factorization *self = state;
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

yoke_status factor_open_together(const void *problem, bench_setup setup, bench_side *out_side) {
  factorization *self = calloc(1, sizeof *self);
  *out_side = (bench_side){self, restore_matrix, factor, .check = check_factor,
                           .close = close_factorization};
  if (!self)
    return bench_out_of_memory();
  *self = (factorization){.problem = problem, .tile = setup.tile};
  const team *ranks = self->problem->ranks;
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
  record(self);
  return YOKE_OK;
}
