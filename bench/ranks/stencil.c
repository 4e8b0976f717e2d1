// Workload `stencil` on several ranks. Each band of rows is a buffer, with a ghost of the next row
// on either side. The graph is one step, and is replayed with the bands' two buffers swapped.
#include "bench/harness/host.h"
#include "bench/harness/report.h"
#include "bench/inputs/inputs.h"
#include "bench/ranks/comparison.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

extern const char bench_stencil_source[];

enum {
  DEFAULT_SIZE = 2048,
  DEFAULT_STEPS = 20,
  STEPS_IN_FLIGHT = 256
};

typedef struct diffusion {
  world *ranks;
  yoke_kernel *kernel;
  size_t n, steps;
  size_t span; // The cells of a work-item.
} diffusion;

typedef struct band {
  size_t first, end;  // Its own rows,
  size_t top, bottom; // and with its ghosts.
  yoke_mpi_buffer *current, *next;
} band;

typedef struct grid {
  const diffusion *problem;
  band *bands;
  size_t count;
  yoke_mpi_graph *graph;
} grid;

static yoke_region rows_of(const grid *self, const band *own, size_t first, size_t end) {
  size_t row_bytes = self->problem->n * sizeof(float);
  return yoke_bytes((first - own->top) * row_bytes, (end - first) * row_bytes);
}

// The kernel counts rows from the buffer's start. The grid's border is never written.
static void add_rows(const grid *self, const band *own, size_t first, size_t end) {
  int32_t n = (int32_t)self->problem->n;
  first = BENCH_MAX(first, 1);
  end = BENCH_MIN(end, self->problem->n - 1);
  if (first >= end)
    return;
  yoke_arg args[] = {yoke_mpi_part(own->current, rows_of(self, own, first - 1, end + 1), YOKE_READ),
                     yoke_mpi_part(own->next, rows_of(self, own, first, end), YOKE_DISCARD),
                     yoke_value(&n, sizeof n)};
  args[0].layout = args[1].layout = YOKE_LAYOUT_BUFFER;
  yoke_launch launch = {
      .kernel = self->problem->kernel,
      .range = {.global = {bench_divide_up((size_t)n, self->problem->span), end - first},
                .offset = {0, first - own->top}},
      .args = args,
      .arg_count = BENCH_COUNT(args)};
  yoke_mpi_graph_launch(self->graph, &launch, NULL);
}

static void add_ghost(const grid *self, const band *to, const band *from, size_t row) {
  yoke_mpi_graph_copy(self->graph, to->next, rows_of(self, to, row, row + 1), from->next,
                      rows_of(self, from, row, row + 1), NULL);
}

// The edges come first, so that they travel while the rest is computed.
static void record(const grid *self) {
  const band *bands = self->bands, *end = bands + self->count;
  for (const band *own = bands; own < end; own++) {
    add_rows(self, own, own->first, own->first + 1);
    add_rows(self, own, BENCH_MAX(own->end - 1, own->first + 1), own->end);
  }
  for (const band *own = bands; own < end; own++)
    add_rows(self, own, own->first + 1, own->end - 1);
  for (const band *own = bands + 1; own < end; own++) {
    add_ghost(self, own, own - 1, own->top);
    add_ghost(self, own - 1, own, own->first);
  }
}

static yoke_status advance(grid *self, size_t steps) {
  for (size_t left = steps; left-- > 0;) {
    BENCH_TRY(left % STEPS_IN_FLIGHT ? yoke_mpi_graph_submit(self->graph, NULL, NULL)
                                     : yoke_mpi_graph_run(self->graph));
    for (band *own = self->bands; own < self->bands + self->count; own++) {
      *own = (band){own->first, own->end, own->top, own->bottom, own->next, own->current};
      yoke_mpi_graph_swap(self->graph, own->current, own->next);
    }
  }
  return YOKE_OK;
}

static void write_start(float *rows, size_t n, size_t first, size_t end) {
  for (size_t i = 0; i < (end - first) * n; i++)
    rows[i] = (float)bench_random(1, first * n + i);
}

static bool is_own(const grid *self, const band *own) {
  return yoke_mpi_buffer_owner(own->current) == self->problem->ranks->rank;
}

static yoke_status write_bands(const grid *self) {
  for (const band *own = self->bands; own < self->bands + self->count; own++)
    for (int copy = 0; copy < 2 && is_own(self, own); copy++) {
      yoke_mpi_buffer *buffer = copy ? own->next : own->current;
      void *rows;
      BENCH_TRY(yoke_mpi_host_acquire(buffer, yoke_all(), YOKE_DISCARD, &rows));
      write_start(rows, self->problem->n, own->top, own->bottom);
      BENCH_TRY(yoke_mpi_host_release(buffer, yoke_all(), YOKE_DISCARD));
    }
  return YOKE_OK;
}

// One step that is not timed takes the grid to the devices.
static yoke_status restart(void *state) {
  grid *self = state;
  BENCH_TRY(world_agree(self->problem->ranks, write_bands(self)));
  return advance(self, 1);
}

static yoke_status run_steps(void *state) {
  return advance(state, ((grid *)state)->problem->steps);
}

// The reference covers only the rows that can reach the band in that many steps.
static yoke_status check_band(const grid *self, const band *own, const float *found) {
  size_t n = self->problem->n, steps = self->problem->steps + 1;
  size_t top = own->first - BENCH_MIN(own->first, steps),
         rows = BENCH_MIN(own->end + steps, n) - top;
  float *both = calloc(2 * rows * n, sizeof *both);
  if (!both)
    return bench_out_of_memory();
  write_start(both, n, top, top + rows);
  write_start(both + rows * n, n, top, top + rows);
  for (size_t step = 0; step < steps; step++) {
    float *in = both + step % 2 * rows * n, *out = both + (step + 1) % 2 * rows * n;
    for (size_t y = 1; y + 1 < rows; y++)
      for (size_t i = y * n + 1; i + 1 < (y + 1) * n; i++)
        out[i] = (in[i] + in[i - 1] + in[i + 1] + in[i - n] + in[i + n]) * 0.2f;
  }
  const float *expected = both + (steps % 2 * rows + own->first - top) * n;
  yoke_status status = YOKE_OK;
  for (size_t i = 0; i < (own->end - own->first) * n && status == YOKE_OK; i++)
    if (!(fabsf(found[i] - expected[i]) <= 1e-6f))
      status = bench_wrong("row %zu, column %zu is %.9g, not %.9g", own->first + i / n, i % n,
                           found[i], expected[i]);
  free(both);
  return status;
}

// The holds end with the buffers.
static yoke_status check_grid(void *state) {
  const grid *self = state;
  for (const band *own = self->bands; own < self->bands + self->count; own++) {
    void *found;
    if (!is_own(self, own))
      continue;
    BENCH_TRY(yoke_mpi_host_acquire(own->current, rows_of(self, own, own->first, own->end),
                                    YOKE_READ, &found));
    BENCH_TRY(check_band(self, own, found));
  }
  return YOKE_OK;
}

static void close_grid(void *state) {
  grid *self = state;
  yoke_mpi_graph_release(self->graph);
  for (size_t i = 0; self->bands && i < self->count; i++) {
    yoke_mpi_buffer_release(self->bands[i].current);
    yoke_mpi_buffer_release(self->bands[i].next);
  }
  free(self->bands);
  free(self);
}

static yoke_status open_grid(const void *given, bench_setup setup, bench_runner *out_runner) {
  const diffusion *problem = given;
  yoke_mpi_runtime *runtime = problem->ranks->runtime;
  grid *self = calloc(1, sizeof *self);
  *out_runner = (bench_runner){self, restart, run_steps, .check = check_grid, .close = close_grid};
  if (!self)
    return bench_out_of_memory();
  *self = (grid){problem, .count = bench_divide_up(problem->n, setup.tile)};
  if (!(self->bands = calloc(self->count, sizeof *self->bands)))
    return bench_out_of_memory();
  for (size_t i = 0; i < self->count; i++) {
    size_t first = i * setup.tile, end = BENCH_MIN(first + setup.tile, problem->n);
    band *own = &self->bands[i];
    *own = (band){first, end, first - (first > 0), .bottom = end + (end < problem->n)};
    int owner = (int)(i * (size_t)problem->ranks->size / self->count);
    size_t bytes = rows_of(self, own, own->top, own->bottom).row_bytes;
    BENCH_TRY(yoke_mpi_buffer_create(runtime, owner, bytes, NULL, &own->current));
    BENCH_TRY(yoke_mpi_buffer_create(runtime, owner, bytes, NULL, &own->next));
  }
  BENCH_TRY(yoke_mpi_graph_create(runtime, &self->graph));
  record(self);
  return YOKE_OK;
}

static yoke_status open_problem(diffusion *problem) {
  const world *ranks = problem->ranks;
  if (problem->n < 3)
    return yoke_fail(YOKE_ERROR_INVALID, "a grid of %zu rows is all border", problem->n);
  BENCH_TRY(bench_require_memory(4.0 * ranks->local_size / ranks->size *
                                 (double)(problem->n * problem->n * sizeof(float))));
  char options[32];
  snprintf(options, sizeof options, "-DSPAN=%zu", problem->span);
  return yoke_kernel_create(ranks->session.runtime, bench_stencil_source, "stencil", options,
                            &problem->kernel);
}

// A band for each device, if every rank had as many as the best equipped. Two fit half its memory.
static size_t default_band_rows(const diffusion *problem) {
  const bench_session *session = &problem->ranks->session;
  size_t devices = yoke_runtime_device_count(session->runtime);
  double rows = (double)bench_divide_up(problem->n, devices * (size_t)problem->ranks->size);
  for (size_t i = 0; i < devices; i++) {
    yoke_device_info info = bench_device(session, i);
    size_t fitting =
        BENCH_MIN(info.allocation_bytes, info.memory_bytes / 4) / (problem->n * sizeof(float));
    rows = fmin(rows, (double)(BENCH_MAX(fitting, 3) - 2));
  }
  world_reduce(&rows, 1, MPI_MIN);
  return (size_t)rows;
}

static yoke_status run_stencil(bench_session *session) {
  size_t n = bench_or(session->options.size, DEFAULT_SIZE);
  diffusion problem = {world_of(session), NULL, n, bench_or(session->options.steps, DEFAULT_STEPS),
                       world_has_gpu(world_of(session)) ? 1 : 1024};
  bench_set_count(session->report, "size", n);
  bench_set_count(session->report, "steps", problem.steps);
  ranks_comparison own = {&problem,
                          open_grid,
                          .tile = default_band_rows(&problem),
                          .whole_tile = n,
                          .rate_name = "gbytes_per_second",
                          .work = 2 * (double)(n * n * sizeof(float)) * (double)problem.steps};
  yoke_status status = world_agree(problem.ranks, open_problem(&problem));
  if (status == YOKE_OK)
    status = ranks_compare(problem.ranks, &own);
  yoke_kernel_release(problem.kernel);
  return status;
}

const bench_workload ranks_stencil_workload = {
    "stencil",
    "Diffuses an f32 grid in bands of rows, whose ranks exchange halos at every step.",
    BENCH_TIMED,
    .flags = {{"size", "the rows and columns of the grid (2048)"},
              {"steps", "the steps of a timed run (20)"},
              {"tile", "the rows of a band (one for each device)"}},
    .run = run_stencil,
};
