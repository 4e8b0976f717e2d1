// Workload `stencil`. The graph is one step, with a launch for each band of rows; it is replayed
// with its two buffers swapped.
#include "bench/contest.h"
#include "bench/host.h"
#include "bench/report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

extern const char bench_stencil_source[];

enum {
  DEFAULT_SIZE = 2048,
  DEFAULT_STEPS = 20,
  STEPS_IN_FLIGHT = 256,
  BANDS_TO_BALANCE = 8 // For each device, when they are not alike.
};

typedef struct stencil {
  bench_session *session;
  yoke_kernel *kernel;
  size_t n, steps, bytes;
  float *start, *expected;
} stencil;

typedef struct stencil_side {
  const stencil *problem;
  yoke_buffer *current, *next; // As the graph has them: it reads `current`.
  yoke_graph *graph;
} stencil_side;

static yoke_status advance(stencil_side *self, size_t steps) {
  for (size_t left = steps; left-- > 0;) {
    BENCH_TRY(left % STEPS_IN_FLIGHT ? yoke_graph_submit(self->graph, NULL, NULL)
                                     : yoke_graph_run(self->graph));
    BENCH_TRY(yoke_graph_swap(self->graph, self->current, self->next));
    yoke_buffer *written = self->next;
    self->next = self->current;
    self->current = written;
  }
  return YOKE_OK;
}

// One step that is not timed takes the grid to the devices.
static yoke_status restart(void *state) {
  stencil_side *self = state;
  void *data;
  BENCH_TRY(yoke_host_acquire(self->current, yoke_all(), YOKE_DISCARD, &data));
  memcpy(data, self->problem->start, self->problem->bytes);
  BENCH_TRY(yoke_host_release(self->current, yoke_all(), YOKE_DISCARD));
  return advance(self, 1);
}

static yoke_status run_steps(void *state) {
  return advance(state, ((stencil_side *)state)->problem->steps);
}

static yoke_status check_grid(void *state) {
  stencil_side *self = state;
  const float *expected = self->problem->expected;
  size_t n = self->problem->n;
  void *data;
  BENCH_TRY(yoke_host_acquire(self->current, yoke_all(), YOKE_READ, &data));
  const float *grid = data;
  yoke_status status = YOKE_OK;
  for (size_t i = 0; i < n * n && status == YOKE_OK; i++)
    if (!(fabsf(grid[i] - expected[i]) <= 1e-6f))
      status =
          bench_wrong("row %zu, column %zu is %.9g, not %.9g", i / n, i % n, grid[i], expected[i]);
  yoke_host_release(self->current, yoke_all(), YOKE_READ);
  return status;
}

static void close_side(void *state) {
  stencil_side *self = state;
  yoke_graph_release(self->graph);
  yoke_buffer_release(self->current);
  yoke_buffer_release(self->next);
  free(self);
}

static yoke_status add_band(stencil_side *self, size_t first, size_t end) {
  size_t n = self->problem->n, row_bytes = n * sizeof(float);
  size_t halo_first = first ? first - 1 : 0, halo_end = BENCH_MIN(end + 1, n);
  int32_t size = (int32_t)n, first_row = (int32_t)first, rows = (int32_t)(end - first);
  yoke_arg args[] = {
      yoke_part(self->current,
                yoke_bytes(halo_first * row_bytes, (halo_end - halo_first) * row_bytes), YOKE_READ),
      yoke_part(self->next, yoke_bytes(first * row_bytes, (end - first) * row_bytes), YOKE_DISCARD),
      yoke_value(&size, sizeof size),
      yoke_value(&first_row, sizeof first_row),
      yoke_value(&rows, sizeof rows),
  };
  yoke_launch launch = {.kernel = self->problem->kernel,
                        .range.global = {n, end - first},
                        .args = args,
                        .arg_count = BENCH_COUNT(args)};
  return yoke_graph_launch(self->graph, &launch, NULL);
}

static yoke_status open_side(const void *problem, bench_setup setup, bench_side *out_side) {
  stencil_side *self = calloc(1, sizeof *self);
  *out_side = (bench_side){.state = self,
                           .prepare = restart,
                           .run = run_steps,
                           .check = check_grid,
                           .close = close_side};
  if (!self)
    return bench_out_of_memory();
  self->problem = problem;
  yoke_runtime *runtime = self->problem->session->runtime;
  BENCH_TRY(yoke_buffer_create(runtime, self->problem->bytes, NULL, &self->current));
  BENCH_TRY(yoke_buffer_create(runtime, self->problem->bytes, NULL, &self->next));
  BENCH_TRY(yoke_graph_create(runtime, &self->graph));
  for (size_t row = 0, n = self->problem->n; row < n; row += setup.tile)
    BENCH_TRY(add_band(self, row, BENCH_MIN(row + setup.tile, n)));
  return bench_pin(self->graph, setup);
}

static yoke_status compute_expected(stencil *problem) {
  size_t n = problem->n;
  float *in = bench_random_array(1, n * n, sizeof(float));
  float *out = bench_random_array(1, n * n, sizeof(float));
  for (size_t step = 0; in && out && step <= problem->steps; step++) {
    for (size_t y = 1; y + 1 < n; y++)
      for (size_t i = y * n + 1; i + 1 < (y + 1) * n; i++)
        out[i] = (in[i] + in[i - 1] + in[i + 1] + in[i - n] + in[i + n]) * 0.2f;
    float *written = out;
    out = in;
    in = written;
  }
  problem->expected = in;
  yoke_status status = in && out ? YOKE_OK : bench_out_of_memory();
  free(out);
  return status;
}

// One band for each device if they are alike. A band with its halo fits an allocation, and four
// fit the memory.
static size_t default_band_rows(const stencil *problem) {
  size_t devices = yoke_runtime_device_count(problem->session->runtime),
         bands = bench_or(devices, 1);
  yoke_device_info first = bench_device(problem->session, 0);
  uint64_t bytes = UINT64_MAX;
  for (size_t i = 0; i < devices; i++) {
    yoke_device_info info = bench_device(problem->session, i);
    if (info.compute_units != first.compute_units || strcmp(info.name, first.name) != 0)
      bands = devices * BANDS_TO_BALANCE;
    bytes = BENCH_MIN(bytes, BENCH_MIN(info.allocation_bytes, info.memory_bytes / 4));
  }
  size_t fitting = BENCH_MAX(bytes / (problem->n * sizeof(float)), 3) - 2;
  return BENCH_MIN(bench_divide_up(problem->n, bands), fitting);
}

static yoke_status hold_contest(stencil *problem) {
  bench_session *session = problem->session;
  const yoke_variant variants[] = {
      {.source = bench_stencil_source,
       .build_options = "-DSPAN=1024",
       .capabilities = YOKE_DEVICE_CPU,
       .block = {1024, 1},
       .local = {1, 8}},
      {.source = bench_stencil_source,
       .build_options = "-DSPAN=1",
       .block = {1, 1},
       .local = {64, 4}},
  };
  BENCH_TRY(bench_require_memory((2 + 2 * bench_copies(session, 0)) * (double)problem->bytes));
  BENCH_TRY(yoke_kernel_create_variants(session->runtime, "stencil", variants,
                                        BENCH_COUNT(variants), &problem->kernel));
  BENCH_TRY(compute_expected(problem));
  problem->start = bench_random_array(1, problem->n * problem->n, sizeof(float));
  if (!problem->start)
    return bench_out_of_memory();
  bench_contest contest = {
      .problem = problem,
      .open = open_side,
      .tile = default_band_rows(problem),
      .whole_tile = problem->n,
      .rate_name = "gbytes_per_second",
      .work = 2 * (double)problem->bytes * (double)problem->steps,
  };
  return bench_run_contest(session, &contest);
}

static yoke_status run_stencil(bench_session *session) {
  size_t n = bench_or(session->options.size, DEFAULT_SIZE);
  stencil problem = {.session = session,
                     .n = n,
                     .steps = bench_or(session->options.steps, DEFAULT_STEPS),
                     .bytes = n * n * sizeof(float)};
  bench_set_count(session->report, "size", n);
  bench_set_count(session->report, "steps", problem.steps);
  yoke_status status = hold_contest(&problem);
  yoke_kernel_release(problem.kernel);
  free(problem.start);
  free(problem.expected);
  return status;
}

const bench_workload bench_stencil_workload = {
    .name = "stencil",
    .summary = "Diffuses an f32 grid in bands of rows, which exchange halos at every step.",
    .kind = BENCH_SCALING,
    .flags = {{"size", "the rows and columns of the grid (2048)"},
              {"steps", "the steps of a timed run (20)"},
              {"tile", "the rows of a band (chosen for the devices)"}},
    .run = run_stencil,
};
