#include "bench/workloads/plan_recorded.h"

#include "bench/harness/report.h"
#include "bench/harness/timing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Each launch updates one tile of a square matrix from up to three others. Nothing is run, so the
// tiles are small and the launches only claim their work.
enum {
  TILE_ROWS = 4,
  TILE_ROW_BYTES = 64,
  CHAIN_COUNT = 16,
  TILES_OF_A_LAUNCH = 4
};
static const double LAUNCH_WORK = 1e7;
static const char source[] =
    "kernel void update(global float *tile, global const float *a,\n"
    "                   global const float *b, global const float *c) { *tile += *a * *b + *c; }";

// Stands for an input that a launch does not need, and is a tile that none writes.
#define NO_TILE SIZE_MAX

typedef struct recording {
  plan_shape shape;
  size_t nodes, side; // The matrix has side × side tiles, and a row more for NO_TILE.
  yoke_kernel *kernel;
  yoke_buffer *matrix;
  yoke_graph *graph;
  yoke_plan *plan;
  yoke_node checked;
  double *tile_ready; // When the latest checked launch on each tile ends.
} recording;

typedef yoke_status launch_visitor(recording *self, const size_t tiles[TILES_OF_A_LAUNCH]);

double plan_process_bytes(const char *field) {
  FILE *status = fopen("/proc/self/status", "r");
  if (!status)
    return NAN;
  double bytes = NAN;
  for (char line[256]; fgets(line, sizeof line, status);)
    if (!strncmp(line, field, strlen(field)))
      bytes = 1024 * strtod(line + strlen(field), NULL);
  fclose(status);
  return bytes;
}

static yoke_status walk_cholesky(recording *self, launch_visitor *visit) {
  size_t side = self->side;
  for (size_t step = 0; step < side; step++)
    for (size_t column = step; column < side; column++)
      for (size_t row = column; row < side; row++) {
        size_t left = column > step ? row * side + step : NO_TILE;
        size_t top = row > column ? column * side + step : NO_TILE;
        BENCH_TRY(visit(self, (size_t[]){row * side + column, left, top, NO_TILE}));
      }
  return YOKE_OK;
}

// A launch has few arguments, so the fan's blades are not gathered.
static yoke_status walk(recording *self, launch_visitor *visit) {
  if (self->shape == PLAN_CHOLESKY)
    return walk_cholesky(self, visit);
  unsigned short seed[3] = {1, 2, 3};
  for (size_t node = 0; node < self->nodes; node++) {
    size_t tiles[] = {self->shape == PLAN_CHAINS ? node % CHAIN_COUNT : node,
                      self->shape == PLAN_FAN && node ? 0 : NO_TILE, NO_TILE, NO_TILE};
    for (size_t i = 1; self->shape == PLAN_RANDOM && node && i < TILES_OF_A_LAUNCH; i++)
      tiles[i] = (size_t)(erand48(seed) * (double)node);
    BENCH_TRY(visit(self, tiles));
  }
  return YOKE_OK;
}

static yoke_status add_launch(recording *self, const size_t tiles[TILES_OF_A_LAUNCH]) {
  size_t side = self->side, pitch = side * TILE_ROW_BYTES;
  yoke_arg args[TILES_OF_A_LAUNCH];
  for (size_t i = 0; i < TILES_OF_A_LAUNCH; i++) {
    size_t tile = BENCH_MIN(tiles[i], side * side);
    size_t offset = tile / side * TILE_ROWS * pitch + tile % side * TILE_ROW_BYTES;
    args[i] = yoke_part(self->matrix, yoke_rows(offset, TILE_ROW_BYTES, TILE_ROWS, pitch),
                        i ? YOKE_READ : YOKE_READ_WRITE);
  }
  yoke_launch launch = {.kernel = self->kernel,
                        .range = {.global = {1}, .work = LAUNCH_WORK},
                        .args = args,
                        .arg_count = TILES_OF_A_LAUNCH};
  return yoke_graph_launch(self->graph, &launch, NULL);
}

static yoke_status check_launch(recording *self, const size_t tiles[TILES_OF_A_LAUNCH]) {
  yoke_plan_step step = {0};
  yoke_node node = self->checked++;
  BENCH_TRY(yoke_plan_node(self->plan, node, &step));
  for (size_t i = 0; i < TILES_OF_A_LAUNCH; i++)
    if (tiles[i] != NO_TILE && !(step.start >= self->tile_ready[tiles[i]] * (1 - 1e-6)))
      return bench_wrong("node %u starts before its argument %zu is written", node, i);
  if (!(step.end > step.start))
    return bench_wrong("node %u takes no time", node);
  self->tile_ready[tiles[0]] = step.end;
  return YOKE_OK;
}

static size_t matrix_side(plan_shape shape, size_t nodes) {
  if (shape != PLAN_CHOLESKY)
    return (size_t)ceil(sqrt((double)(shape == PLAN_CHAINS ? CHAIN_COUNT : nodes)));
  size_t side = 1;
  while ((side + 1) * (side + 2) * (side + 3) / 6 <= nodes)
    side++;
  return side;
}

static yoke_status measure(bench_session *session, recording *self) {
  json_t *report = session->report;
  BENCH_TRY(yoke_graph_create(session->runtime, &self->graph));
  bench_wait_for_idle();
  double resident = plan_process_bytes("VmRSS:"), start = bench_now();
  BENCH_TRY(walk(self, add_launch));
  double recorded = bench_now(), processor_start = bench_processor_seconds();
  BENCH_TRY(yoke_graph_plan(self->graph, &self->plan));
  bench_set_number(report, "seconds", bench_now() - recorded);
  bench_set_number(report, "cpu_seconds", bench_processor_seconds() - processor_start);
  bench_set_number(report, "record_seconds", recorded - start);
  size_t nodes = yoke_graph_node_count(self->graph);
  bench_set_count(report, "nodes", nodes);
  bench_set_number(report, "bytes_per_node",
                   (plan_process_bytes("VmHWM:") - resident) / (double)nodes);
  bench_set_number(report, "makespan", yoke_plan_seconds(self->plan));
  return YOKE_OK;
}

static yoke_status record_and_check(bench_session *session, recording *self) {
  size_t tiles = self->side * (self->side + 1);
  const yoke_variant only = {.source = source, .is_declared = true};
  BENCH_TRY(yoke_kernel_create_variants(session->runtime, "update", &only, 1, &self->kernel));
  BENCH_TRY(yoke_kernel_build(self->kernel));
  BENCH_TRY(yoke_buffer_create(session->runtime, tiles * TILE_ROWS * TILE_ROW_BYTES, NULL,
                               &self->matrix));
  BENCH_TRY(measure(session, self));
  self->tile_ready = calloc(tiles, sizeof *self->tile_ready);
  return self->tile_ready ? walk(self, check_launch) : bench_out_of_memory();
}

yoke_status plan_recorded(bench_session *session, plan_shape shape, size_t nodes) {
  recording self = {.shape = shape, .nodes = nodes, .side = matrix_side(shape, nodes)};
  yoke_status status = record_and_check(session, &self);
  free(self.tile_ready);
  yoke_plan_release(self.plan);
  yoke_graph_release(self.graph);
  yoke_buffer_release(self.matrix);
  yoke_kernel_release(self.kernel);
  return status;
}
