#include "bench/ranks/factor_steps.h"

#include <stdio.h>

enum {
  LEAST_BAND_ROWS = 512,
  MOST_BANDS = 4 // Of a column.
};

// Half-open, in rows of tiles.
typedef struct row_band {
  size_t top, bottom;
} row_band;

// The rows that a stack has above a row of tiles.
static size_t rows_above(const factor_block *block, size_t tile_row) {
  size_t first = block->first_row / block->tile;
  size_t tiles = tile_row > first ? bench_divide_up(tile_row - first, block->period) : 0;
  return BENCH_MIN(tiles * block->tile, block->rows);
}

typedef enum blas_operation {
  FACTOR,
  SOLVE,
  UPDATE_FROM_DIAGONAL,
  UPDATE
} blas_operation;

// What a row of the grid has of a band in one column.
typedef struct operand {
  size_t block, first_row, rows;
} operand;

static operand part_of(const factor_grid *self, size_t grid_row, size_t column, row_band rows) {
  size_t block = column * self->grid_rows + grid_row;
  size_t first_row = rows_above(&self->blocks[block], rows.top);
  return (operand){block, first_row, rows_above(&self->blocks[block], rows.bottom) - first_row};
}

static operand tile_at(const factor_grid *self, size_t row, size_t column) {
  // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a grid has rows.
  return part_of(self, row % self->grid_rows, column, (row_band){row, row + 1});
}

// The first operand is written.
typedef struct call {
  blas_operation what;
  size_t count;
  operand operands[3];
} call;

static yoke_status record_call(void *user, yoke_graph *graph, const yoke_arg *args) {
  const factor_grid *self = user;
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

static yoke_arg arg_for(const factor_grid *self, operand part, yoke_mode mode) {
  size_t row_bytes = self->blocks[part.block].columns * self->problem->matrix.element_size;
  return yoke_mpi_part(self->buffers[part.block],
                       yoke_bytes(part.first_row * row_bytes, part.rows * row_bytes), mode);
}

static yoke_node add_call(factor_grid *self, call own) {
  yoke_arg args[4] = {yoke_value(&own, sizeof own)};
  yoke_node node = YOKE_NO_NODE;
  for (size_t i = 0; i < own.count; i++)
    args[i + 1] = arg_for(self, own.operands[i], i ? YOKE_READ : YOKE_READ_WRITE);
  if (own.operands[0].rows)
    yoke_mpi_graph_subgraph(self->graph, record_call, self, args, own.count + 1, &node);
  return node;
}

// Subtracts the finished column `step` from a later one.
static void add_update(factor_grid *self, size_t step, size_t column, row_band rows) {
  for (size_t row = 0; row < self->grid_rows; row++) {
    bool has_diagonal = rows.top == column && row == column % self->grid_rows;
    operand target = part_of(self, row, column, rows), beside = tile_at(self, column, step);
    operand source = part_of(self, row, step, rows);
    add_call(self,
             (call){has_diagonal ? UPDATE_FROM_DIAGONAL : UPDATE, 3, {target, beside, source}});
  }
}

// Finishes a band of a column, which has had all its updates.
static void add_finish(factor_grid *self, size_t column, row_band rows) {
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
static row_band band_from(const factor_grid *self, size_t column, size_t top) {
  size_t height = self->grid_rows * BENCH_MAX(LEAST_BAND_ROWS / self->tile, 1);
  while (MOST_BANDS * height < self->columns - column)
    height *= 2;
  // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a grid has rows.
  return (row_band){top, top + (self->columns - top - 1) % height + 1};
}

// Other ranks wait for a panel, so it goes in bands, each sent while the next is computed.
static void add_panel(factor_grid *self, size_t column) {
  for (row_band rows = {column, column}; rows.bottom < self->columns;) {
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
static void add_far_update(factor_grid *self, size_t step, size_t column) {
  bool is_first_work = step == 0 && column <= self->grid_columns;
  for (row_band rows = {column, column}; rows.bottom < self->columns;) {
    rows = is_first_work ? band_from(self, column, rows.bottom) : (row_band){column, self->columns};
    add_update(self, step, column, rows);
  }
}

// The panels run ahead of the updates of far columns, which are then work in reserve for a rank
// that would wait. That costs the memory of the panels between, so the lag grows as they shorten,
// and more slowly where a rank's share is smaller.
void factor_record(factor_grid *self) {
  size_t columns_per_lag = BENCH_MAX(self->grid_rows * self->grid_columns, 4) + 1;
  for (size_t column = 0, settled = 0; column < self->columns; column++) {
    for (size_t step = settled; step + 1 < column; step++)
      add_far_update(self, step, column);
    add_panel(self, column);
    for (; settled + 1 + column / columns_per_lag < column; settled++)
      for (size_t later = column + 1; later < self->columns; later++)
        add_far_update(self, settled, later);
  }
}
