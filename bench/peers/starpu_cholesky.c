// The peer `starpu` of workload `cholesky`: the usual task for each operation on a tile, with
// yoke's kernels. The matrix is given to it tile by tile.
#include "bench/inputs/cholesky.h"
#include "bench/inputs/inputs.h"
#include "bench/peers/capture.h"
#include "bench/peers/peers.h"
#include "bench/peers/starpu.h"

#include <stdlib.h>
#include <string.h>

enum {
  SHORT_TILE = 128 // One core multiplies such tiles in about 100 µs.
};

typedef enum operation {
  FACTOR,
  SOLVE,
  UPDATE_DIAGONAL,
  UPDATE,
  OPERATION_COUNT
} operation;

typedef struct starpu_cholesky {
  const bench_cholesky *problem;
  size_t tile, tile_bytes, count; // `count` tiles make a row.
  bench_starpu *starpu;
  bench_capture *capture;
  char *tiles; // The lower triangle's, row by row, each packed.
} starpu_cholesky;

static size_t tile_number(size_t row, size_t column) {
  return row * (row + 1) / 2 + column;
}

static size_t tile_rows(const starpu_cholesky *self, size_t row) {
  return BENCH_MIN(self->tile, self->problem->dense.n - row * self->tile);
}

// Tiles of the last row may be shorter, so each operation has a second sequence for them.
static size_t sequence_of(operation kind, bool last_row) {
  return 2 * (size_t)kind + last_row;
}

// The first operand is the tile that is written.
static yoke_status describe(const starpu_cholesky *self, yoke_blas *blas, yoke_graph *graph,
                            operation kind, size_t rows, yoke_buffer *const *operands) {
  yoke_precision precision = self->problem->dense.precision;
  yoke_matrix diagonal = yoke_matrix_of(operands[0], precision, rows, rows);
  yoke_matrix target = yoke_matrix_of(operands[0], precision, rows, self->tile);
  yoke_matrix left = yoke_matrix_of(operands[1], precision, rows, self->tile);
  yoke_matrix triangle = yoke_matrix_of(operands[1], precision, self->tile, self->tile);
  yoke_matrix right = yoke_matrix_of(operands[2], precision, self->tile, self->tile);
  switch (kind) {
  case FACTOR:
    return yoke_blas_potrf(blas, graph, YOKE_LOWER, diagonal);
  case SOLVE:
    return yoke_blas_trsm(blas, graph, YOKE_RIGHT, YOKE_LOWER, YOKE_TRANSPOSE, YOKE_NON_UNIT, 1,
                          triangle, target);
  case UPDATE_DIAGONAL:
    return yoke_blas_syrk(blas, graph, YOKE_LOWER, YOKE_NO_TRANSPOSE, -1, left, 1, diagonal);
  default:
    return yoke_blas_gemm(blas, graph, YOKE_NO_TRANSPOSE, YOKE_TRANSPOSE, -1, left, right, 1,
                          target);
  }
}

static yoke_status write_capture(starpu_cholesky *self) {
  yoke_runtime *runtime = self->problem->dense.session->runtime;
  yoke_buffer *operands[BENCH_SEQUENCE_OPERANDS] = {0};
  yoke_graph *graph = NULL;
  yoke_blas *blas = NULL;
  BENCH_TRY(bench_capture_open(&self->capture));
  yoke_status status = yoke_blas_create(runtime, NULL, &blas);
  if (status == YOKE_OK)
    status = yoke_graph_create(runtime, &graph);
  for (size_t i = 0; i < BENCH_SEQUENCE_OPERANDS && status == YOKE_OK; i++)
    status = yoke_buffer_create(runtime, self->tile_bytes, NULL, &operands[i]);
  for (operation kind = FACTOR; kind < OPERATION_COUNT; kind++)
    for (size_t last_row = 0; last_row < 2 && status == YOKE_OK; last_row++) {
      bench_capture_sequence(self->capture, sequence_of(kind, last_row), operands);
      status = describe(self, blas, graph, kind, tile_rows(self, last_row * (self->count - 1)),
                        operands);
    }
  bench_capture_stop(self->capture);
  for (size_t i = 0; i < bench_starpu_worker_count(self->starpu) && status == YOKE_OK; i++)
    status = bench_capture_build(self->capture, bench_starpu_device(self->starpu, i),
                                 bench_starpu_queue(self->starpu, i));
  for (size_t i = 0; i < BENCH_SEQUENCE_OPERANDS; i++)
    yoke_buffer_release(operands[i]);
  yoke_graph_release(graph);
  yoke_blas_release(blas);
  return status;
}

static cl_int enqueue_task(const bench_starpu_task *task, size_t worker, cl_command_queue queue,
                           const cl_mem *memory) {
  const starpu_cholesky *self = task->user;
  return bench_capture_enqueue(self->capture, task->kind, bench_starpu_device(self->starpu, worker),
                               queue, memory);
}

// The task of one step that writes the tile at (row, column). Its priority falls with its distance
// from the critical path.
static void add_task(starpu_cholesky *self, size_t step, size_t row, size_t column) {
  operation kind =
      column == step ? (row == step ? FACTOR : SOLVE) : (row == column ? UPDATE_DIAGONAL : UPDATE);
  bench_starpu_task task = {.enqueue = enqueue_task,
                            .user = self,
                            .kind = (uint32_t)sequence_of(kind, tile_rows(self, row) != self->tile),
                            .priority = (int)(3 * self->count - step - row - column),
                            .block_count = 1 + (kind != FACTOR) + (kind == UPDATE),
                            .blocks = {tile_number(row, column),
                                       tile_number(kind == SOLVE ? step : row, step),
                                       tile_number(column, step)}};
  bench_starpu_add_task(self->starpu, &task);
}

// Copies the matrix into the tiles, or the tiles into `out_matrix` if that is not NULL.
static void copy_tiles(const starpu_cholesky *self, char *out_matrix) {
  size_t n = self->problem->dense.n, element_size = self->problem->dense.element_size;
  for (size_t column = 0; column < n; column++)
    for (size_t row = column / self->tile; row < self->count; row++) {
      size_t rows = tile_rows(self, row), top = row * self->tile;
      char *packed = self->tiles + tile_number(row, column / self->tile) * self->tile_bytes +
                     column % self->tile * rows * element_size;
      if (out_matrix)
        memcpy(out_matrix + (top + column * n) * element_size, packed, rows * element_size);
      else
        for (size_t i = 0; i < rows; i++)
          bench_store(packed, element_size, i,
                      top + i < column ? 0
                                       : bench_spd_entry(&self->problem->matrix, top + i, column));
    }
}

static yoke_status restore_matrix(void *state) {
  starpu_cholesky *self = state;
  BENCH_TRY(bench_starpu_acquire_blocks(self->starpu, true));
  copy_tiles(self, NULL);
  bench_starpu_resume(self->starpu);
  return YOKE_OK;
}

static yoke_status factor(void *state) {
  return bench_starpu_run(((starpu_cholesky *)state)->starpu, true);
}

static yoke_status pause_workers(void *state) {
  bench_starpu_pause(((starpu_cholesky *)state)->starpu);
  return YOKE_OK;
}

static yoke_status check_factor(void *state) {
  starpu_cholesky *self = state;
  char *matrix = calloc(1, bench_dense_bytes(&self->problem->dense));
  if (!matrix)
    return bench_out_of_memory();
  double residual;
  copy_tiles(self, matrix);
  yoke_status status = bench_spd_check(&self->problem->matrix, matrix, &residual);
  free(matrix);
  return status == YOKE_OK ? status : yoke_fail(status, "starpu: %s", yoke_last_error());
}

static void close_runner(void *state) {
  starpu_cholesky *self = state;
  bench_capture_free(self->capture);
  bench_starpu_close(self->starpu);
  free(self);
}

static yoke_status add_work(starpu_cholesky *self) {
  size_t element_size = self->problem->dense.element_size;
  void *memory = NULL;
  BENCH_TRY(
      bench_starpu_allocate(self->starpu, tile_number(self->count, 0) * self->tile_bytes, &memory));
  self->tiles = memory;
  for (size_t row = 0; row < self->count; row++)
    for (size_t column = 0; column <= row; column++)
      bench_starpu_add_block(self->starpu,
                             self->tiles + tile_number(row, column) * self->tile_bytes,
                             tile_rows(self, row) * tile_rows(self, column) * element_size);
  for (size_t step = 0; step < self->count; step++)
    for (size_t column = step; column < self->count; column++)
      for (size_t row = column; row < self->count; row++)
        add_task(self, step, row, column);
  return YOKE_OK;
}

yoke_status bench_open_starpu_cholesky(const void *problem, bench_setup setup,
                                       bench_runner *out_runner) {
  const bench_dense *dense = &((const bench_cholesky *)problem)->dense;
  starpu_cholesky *self = calloc(1, sizeof *self);
  *out_runner = (bench_runner){.state = self,
                               .prepare = restore_matrix,
                               .run = factor,
                               .finish = pause_workers,
                               .check = check_factor,
                               .close = close_runner};
  if (!self)
    return bench_out_of_memory();
  size_t count = bench_divide_up(dense->n, setup.tile), runs;
  *self = (starpu_cholesky){problem, setup.tile, setup.tile * setup.tile * dense->element_size,
                            .count = count};
  BENCH_TRY(bench_dense_accept(dense, setup, 1.0 / 6));
  bench_starpu_job job = {dense->capabilities, tile_number(count, 0),
                          count * (count + 1) * (count + 2) / 6,
                          .short_tasks = setup.tile <= SHORT_TILE};
  BENCH_TRY(bench_starpu_open(dense->session, job, &self->starpu));
  BENCH_TRY(write_capture(self));
  BENCH_TRY(add_work(self));
  return bench_starpu_calibrate(self->starpu, restore_matrix, self, &runs);
}
