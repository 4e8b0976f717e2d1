// Workload `cg`: conjugate gradients, with the host reading the residual after every iteration.
#include "bench/inputs/cg.h"
#include "bench/harness/report.h"
#include "bench/peers/peers.h"

#include <stdlib.h>

typedef struct solver {
  const bench_cg *problem;
  bool reported;
  yoke_runtime *runtime;
  yoke_buffer *arrays[BENCH_CG_ARRAYS];
  yoke_arg args[BENCH_CG_LAUNCHES][1 + BENCH_CG_MAX_ARRAYS];
  yoke_launch launches[BENCH_CG_LAUNCHES];
  yoke_stream *stream;
  yoke_graph *graphs[BENCH_CG_LAUNCHES]; // By the first launch of their step.
  bench_cg_step *step;
  bench_cg_outcome outcome;
} solver;

static yoke_status step_in_stream(void *state, size_t first, size_t end, double *out_rho) {
  const solver *self = state;
  for (size_t i = first; i < end; i++)
    yoke_stream_launch(self->stream, &self->launches[i]);
  return yoke_stream_read(self->stream, self->arrays[BENCH_CG_SCALARS],
                          yoke_bytes(0, sizeof *out_rho), out_rho);
}

static yoke_status step_in_graph(void *state, size_t first, size_t end, double *out_rho) {
  solver *self = state;
  if (!self->graphs[first]) {
    BENCH_TRY(yoke_graph_create(self->runtime, &self->graphs[first]));
    for (size_t i = first; i < end; i++)
      yoke_graph_launch(self->graphs[first], &self->launches[i], NULL);
  }
  BENCH_TRY(yoke_graph_submit(self->graphs[first], NULL, NULL));
  const yoke_region region = yoke_bytes(0, sizeof *out_rho);
  void *data;
  BENCH_TRY(yoke_host_acquire(self->arrays[BENCH_CG_SCALARS], region, YOKE_READ, &data));
  *out_rho = *(const double *)data;
  return yoke_host_release(self->arrays[BENCH_CG_SCALARS], region, YOKE_READ);
}

static yoke_status solve(void *state) {
  solver *self = state;
  return bench_cg_solve(self->problem, self->step, self, &self->outcome);
}

static yoke_status check_solution(void *state) {
  const solver *self = state;
  void *x;
  double residual;
  BENCH_TRY(yoke_stream_finish(self->stream));
  BENCH_TRY(yoke_host_acquire(self->arrays[BENCH_CG_X], yoke_all(), YOKE_READ, &x));
  const yoke_status status = bench_cg_check(self->problem, "yoke", self->outcome, x, &residual);
  yoke_host_release(self->arrays[BENCH_CG_X], yoke_all(), YOKE_READ);
  if (self->reported) {
    json_t *report = self->problem->session->report;
    bench_set_count(report, "iterations", self->outcome.iterations);
    json_object_set_new(report, "converged", json_boolean(self->outcome.converged));
    bench_set_number(report, "residual", residual);
  }
  return status;
}

static void close_solver(void *state) {
  solver *self = state;
  for (size_t i = 0; i < BENCH_CG_LAUNCHES; i++) {
    yoke_graph_release(self->graphs[i]);
    yoke_kernel_release(self->launches[i].kernel);
  }
  for (size_t i = 0; i < BENCH_CG_ARRAYS; i++)
    yoke_buffer_release(self->arrays[i]);
  yoke_stream_release(self->stream);
  yoke_runtime_release(self->runtime);
  free(self);
}

static yoke_status open_array(solver *self, bench_cg_array array) {
  size_t bytes;
  const void *contents = bench_cg_contents(self->problem, array, &bytes);
  BENCH_TRY(yoke_buffer_create(self->runtime, bytes, NULL, &self->arrays[array]));
  return contents ? yoke_stream_write(self->stream, self->arrays[array], yoke_all(), contents)
                  : YOKE_OK;
}

static yoke_status open_launch(solver *self, size_t index) {
  const bench_cg_launch *described = &bench_cg_launches[index];
  yoke_arg *args = self->args[index];
  args[0] = yoke_value(&self->problem->matrix.n, sizeof self->problem->matrix.n);
  for (size_t i = 0; i < described->array_count; i++)
    args[1 + i] = yoke_whole(self->arrays[described->arrays[i].array], described->arrays[i].mode);
  yoke_launch *launch = &self->launches[index];
  *launch = (yoke_launch){.range = {.global = {bench_cg_global_size(self->problem, described)},
                                    .local = {BENCH_CG_GROUP}},
                          .args = args,
                          .arg_count = 1 + described->array_count};
  const yoke_variant variant = {.source = cg_source, .capabilities = YOKE_DEVICE_FP64};
  BENCH_TRY(yoke_kernel_create_variants(self->runtime, described->function, &variant, 1,
                                        &launch->kernel));
  return yoke_kernel_build(launch->kernel);
}

static yoke_status open_solver(const bench_cg *problem, bench_setup setup, bench_cg_step *step,
                               bench_runner *out_runner) {
  solver *self = calloc(1, sizeof *self);
  *out_runner =
      (bench_runner){.state = self, .run = solve, .check = check_solution, .close = close_solver};
  if (!self)
    return bench_out_of_memory();
  *self = (solver){problem, setup.reported, .step = step};
  BENCH_TRY(bench_setup_runtime(problem->session, setup, &self->runtime));
  BENCH_TRY(yoke_stream_create(self->runtime, &self->stream));
  for (bench_cg_array i = 0; i < BENCH_CG_ARRAYS; i++)
    BENCH_TRY(open_array(self, i));
  for (size_t i = 0; i < BENCH_CG_LAUNCHES; i++)
    BENCH_TRY(open_launch(self, i));
  return yoke_stream_finish(self->stream);
}

static yoke_status open_stream_solver(const void *problem, bench_setup setup,
                                      bench_runner *out_runner) {
  return open_solver(problem, setup, step_in_stream, out_runner);
}

static yoke_status open_graph_solver(const void *problem, bench_setup setup,
                                     bench_runner *out_runner) {
  return open_solver(problem, setup, step_in_graph, out_runner);
}

static yoke_status run_cg(bench_session *session) {
  bench_cg problem;
  yoke_status status = bench_cg_open(session, &problem);
  const bench_comparison comparison = {
      .problem = &problem,
      .open = open_stream_solver,
      .peers = {{"raw", bench_open_raw_cg, false}},
      .extra = {"graph_seconds", open_graph_solver, false},
      .times_alone = true,
      .fuses = true,
  };
  if (status == YOKE_OK) {
    bench_set_count(session->report, "rows", problem.matrix.n);
    bench_set_count(session->report, "entries", problem.matrix.starts[problem.matrix.n]);
    status = bench_compare(session, &comparison);
  }
  bench_cg_close(&problem);
  return status;
}

const bench_workload bench_cg_workload = {
    .name = "cg",
    .summary = "Solves a sparse system by conjugate gradients, testing convergence on the host.",
    .kind = BENCH_TIMED,
    .flags = {{"matrix", "a symmetric positive definite Matrix Market file"},
              {"size", "the side of a grid for Poisson's equation (128)"},
              {"steps", "stop after this many iterations, converged or not"}},
    .run = run_cg,
};
