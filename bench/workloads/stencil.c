// Workload `stencil`. A step is one launch, split by rows. Its graph is replayed with the two
// buffers swapped, or with --unroll all the timed steps are one graph.
#include "bench/harness/comparison.h"
#include "bench/harness/host.h"
#include "bench/harness/report.h"
#include "bench/inputs/inputs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

extern const char bench_stencil_source[];

enum {
  DEFAULT_SIZE = 2048,
  DEFAULT_STEPS = 20,
  STEPS_IN_FLIGHT = 256
};

typedef struct stencil {
  bench_session *session;
  yoke_kernel *kernel;
  size_t n, steps, bytes;
  float *start, *expected;
} stencil;

typedef struct stencil_runner {
  const stencil *problem;
  bool reported;
  yoke_buffer *current, *next; // As the graphs have them: they start from `current`.
  yoke_graph *step, *unrolled; // The second is empty without --unroll.
} stencil_runner;

static yoke_status swap_grids(stencil_runner *self) {
  BENCH_TRY(yoke_graph_swap(self->step, self->current, self->next));
  if (self->problem->session->options.unroll)
    BENCH_TRY(yoke_graph_swap(self->unrolled, self->current, self->next));
  yoke_buffer *written = self->next;
  self->next = self->current;
  self->current = written;
  return YOKE_OK;
}

static yoke_status replay(stencil_runner *self, size_t steps) {
  for (size_t left = steps; left-- > 0;) {
    BENCH_TRY(left % STEPS_IN_FLIGHT ? yoke_graph_submit(self->step, NULL, NULL)
                                     : yoke_graph_run(self->step));
    BENCH_TRY(swap_grids(self));
  }
  return YOKE_OK;
}

// One step that is not timed takes the grid to the devices.
static yoke_status restart(void *state) {
  stencil_runner *self = state;
  void *data;
  BENCH_TRY(yoke_host_acquire(self->current, yoke_all(), YOKE_DISCARD, &data));
  memcpy(data, self->problem->start, self->problem->bytes);
  BENCH_TRY(yoke_host_release(self->current, yoke_all(), YOKE_DISCARD));
  return replay(self, 1);
}

static yoke_status run_steps(void *state) {
  stencil_runner *self = state;
  if (!self->problem->session->options.unroll)
    return replay(self, self->problem->steps);
  BENCH_TRY(yoke_graph_run(self->unrolled));
  return self->problem->steps % 2 ? swap_grids(self) : YOKE_OK;
}

// Where two devices' rows meet, each that has its own memory takes a row from the other.
static size_t halo_rows(const bench_session *session, const yoke_plan *plan, size_t pieces) {
  yoke_plan_step above = {0}, below = {0};
  size_t rows = 0;
  for (size_t i = 0; i < pieces && yoke_plan_piece(plan, 0, i, &below) == YOKE_OK; i++) {
    if (i && above.device != below.device)
      rows += !bench_device(session, above.device).shares_memory +
              !bench_device(session, below.device).shares_memory;
    above = below;
  }
  return rows;
}

static yoke_status report_traffic(const stencil_runner *self) {
  const stencil *problem = self->problem;
  json_t *report = problem->session->report, *device;
  yoke_plan *plan;
  yoke_plan_step step = {0};
  BENCH_TRY(yoke_graph_plan(problem->session->options.unroll ? self->unrolled : self->step, &plan));
  yoke_status status = yoke_plan_node(plan, 0, &step);
  size_t rows = halo_rows(problem->session, plan, step.piece_count), index;
  yoke_plan_release(plan);
  uint64_t moved = 0;
  json_array_foreach (json_object_get(report, "devices"), index, device) {
    moved += (uint64_t)json_integer_value(json_object_get(device, "bytes_in"));
  }
  bench_set_count(report, "pieces", step.piece_count);
  bench_set_count(report, "moved_bytes", moved);
  bench_set_count(report, "halo_bytes", problem->steps * rows * problem->n * sizeof(float));
  return status;
}

static yoke_status check_grid(void *state) {
  stencil_runner *self = state;
  const float *expected = self->problem->expected;
  size_t n = self->problem->n;
  if (self->reported)
    BENCH_TRY(report_traffic(self));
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

static void close_runner(void *state) {
  stencil_runner *self = state;
  yoke_graph_release(self->step);
  yoke_graph_release(self->unrolled);
  yoke_buffer_release(self->current);
  yoke_buffer_release(self->next);
  free(self);
}

static yoke_status record(const stencil_runner *self, size_t steps, bench_setup setup,
                          yoke_graph **out_graph) {
  const stencil *problem = self->problem;
  int32_t n = (int32_t)problem->n;
  yoke_slices row = {.bytes = problem->n * sizeof(float)};
  yoke_slices row_and_neighbours = {.bytes = row.bytes, .halo = 1};
  BENCH_TRY(yoke_graph_create(problem->session->runtime, out_graph));
  for (size_t i = 0; i < steps; i++) {
    yoke_arg args[] = {
        yoke_sliced(i % 2 ? self->next : self->current, YOKE_READ, &row_and_neighbours),
        yoke_sliced(i % 2 ? self->current : self->next, YOKE_DISCARD, &row),
        yoke_value(&n, sizeof n),
    };
    yoke_launch launch = {.kernel = problem->kernel,
                          .range.global = {problem->n, problem->n},
                          .args = args,
                          .arg_count = BENCH_COUNT(args),
                          .split = YOKE_SPLIT_Y};
    BENCH_TRY(yoke_graph_launch(*out_graph, &launch, NULL));
  }
  return bench_pin(*out_graph, setup);
}

static yoke_status open_runner(const void *problem, bench_setup setup, bench_runner *out_runner) {
  stencil_runner *self = calloc(1, sizeof *self);
  *out_runner = (bench_runner){.state = self,
                               .prepare = restart,
                               .run = run_steps,
                               .check = check_grid,
                               .close = close_runner};
  if (!self)
    return bench_out_of_memory();
  self->problem = problem;
  self->reported = setup.reported;
  const bench_session *session = self->problem->session;
  BENCH_TRY(yoke_buffer_create(session->runtime, self->problem->bytes, NULL, &self->current));
  BENCH_TRY(yoke_buffer_create(session->runtime, self->problem->bytes, NULL, &self->next));
  BENCH_TRY(record(self, 1, setup, &self->step));
  return record(self, session->options.unroll ? self->problem->steps : 0, setup, &self->unrolled);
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

static yoke_status run_comparison(stencil *problem) {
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
  bench_comparison comparison = {
      .problem = problem,
      .open = open_runner,
      .rate_name = "gbytes_per_second",
      .work = 2 * (double)problem->bytes * (double)problem->steps,
  };
  return bench_compare(session, &comparison);
}

static yoke_status run_stencil(bench_session *session) {
  size_t n = bench_or(session->options.size, DEFAULT_SIZE);
  stencil problem = {.session = session,
                     .n = n,
                     .steps = bench_or(session->options.steps, DEFAULT_STEPS),
                     .bytes = n * n * sizeof(float)};
  bench_set_count(session->report, "size", n);
  bench_set_count(session->report, "steps", problem.steps);
  yoke_status status = run_comparison(&problem);
  yoke_kernel_release(problem.kernel);
  free(problem.start);
  free(problem.expected);
  return status;
}

const bench_workload bench_stencil_workload = {
    .name = "stencil",
    .summary =
        "Diffuses an f32 grid with a split launch, whose pieces exchange halos at every step.",
    .kind = BENCH_SCALING,
    .flags = {{"size", "the rows and columns of the grid (2048)"},
              {"steps", "the steps of a timed run (20)"},
              {"unroll", "record all the steps, rather than replay one with its buffers swapped"}},
    .run = run_stencil,
};
