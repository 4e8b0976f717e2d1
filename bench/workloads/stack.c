// Workload `stack`: random products, in the proportions of DBCSR's benchmark.
#include "bench/inputs/stack.h"
#include "bench/harness/report.h"
#include "bench/peers/peers.h"

#include <stdlib.h>
#include <string.h>

typedef struct stack_runner {
  const bench_stack *problem;
  yoke_stack stack;
  yoke_graph *graph;
  double seconds; // For each pass of the latest run.
} stack_runner;

static yoke_status run_passes(void *state) {
  stack_runner *self = state;
  const double start = bench_now();
  const yoke_status status = yoke_graph_run(self->graph);
  self->seconds = (bench_now() - start) / (double)self->problem->passes;
  return status;
}

static double pass_seconds(void *state) {
  return ((stack_runner *)state)->seconds;
}

static yoke_status write_blocks(yoke_buffer *buffer, const bench_blocks *blocks) {
  void *data;
  BENCH_TRY(yoke_host_acquire(buffer, yoke_all(), YOKE_DISCARD, &data));
  memcpy(data, blocks->values, blocks->bytes);
  return yoke_host_release(buffer, yoke_all(), YOKE_DISCARD);
}

// C has grown with every run, so the check starts it afresh.
static yoke_status check_runner(void *state) {
  stack_runner *self = state;
  void *c;
  BENCH_TRY(write_blocks(self->stack.c, &self->problem->c));
  BENCH_TRY(yoke_graph_run(self->graph));
  BENCH_TRY(yoke_host_acquire(self->stack.c, yoke_all(), YOKE_READ, &c));
  const yoke_status status = bench_stack_check(self->problem, "yoke", c, self->problem->passes);
  yoke_host_release(self->stack.c, yoke_all(), YOKE_READ);
  return status;
}

static void close_runner(void *state) {
  stack_runner *self = state;
  yoke_buffer_release(self->stack.a);
  yoke_buffer_release(self->stack.b);
  yoke_buffer_release(self->stack.c);
  yoke_graph_release(self->graph);
  free(self);
}

static yoke_status place_blocks(const bench_stack *problem, const bench_blocks *blocks,
                                yoke_buffer **out_buffer) {
  BENCH_TRY(yoke_buffer_create(problem->sparse.session->runtime, blocks->bytes, NULL, out_buffer));
  return write_blocks(*out_buffer, blocks);
}

static yoke_status open_runner(const void *given, bench_setup setup, bench_runner *out_runner) {
  stack_runner *self = calloc(1, sizeof *self);
  *out_runner = (bench_runner){self, .run = run_passes, .check = check_runner,
                               .close = close_runner, .measure = pass_seconds};
  if (!self)
    return bench_out_of_memory();
  const bench_stack *problem = self->problem = given;
  self->stack =
      (yoke_stack){sizeof self->stack, problem->sparse.precision,   problem->m,    problem->n,
                   problem->k,         .triples = problem->triples, problem->count};
  BENCH_TRY(bench_sparse_graph(&problem->sparse, setup, &self->graph));
  BENCH_TRY(place_blocks(problem, &problem->a, &self->stack.a));
  BENCH_TRY(place_blocks(problem, &problem->b, &self->stack.b));
  BENCH_TRY(place_blocks(problem, &problem->c, &self->stack.c));
  const double start = bench_now();
  for (size_t pass = 0; pass < problem->passes; pass++)
    BENCH_TRY(yoke_sparse_stack(problem->sparse.handle, self->graph, &self->stack));
  if (setup.reported)
    bench_set_number(problem->sparse.session->report, "record_seconds",
                     (bench_now() - start) / (double)problem->passes);
  return bench_pin(self->graph, setup);
}

static yoke_status run_comparison(bench_session *session, bench_stack *problem) {
  BENCH_TRY(bench_stack_open(session, problem));
  const bench_comparison comparison = {
      .problem = problem,
      .open = open_runner,
      .peers = {{"cublas", bench_open_cublas_batch, false},
                {"cublas_rounds", bench_open_cublas_rounds, false}},
      .rate_name = "gflops",
      .work = 2.0 * problem->m * problem->n * problem->k * (double)problem->count};
  return bench_compare(session, &comparison);
}

static yoke_status run_stack(bench_session *session) {
  bench_stack problem = {0};
  const yoke_status status = run_comparison(session, &problem);
  bench_stack_close(&problem);
  return status;
}

const bench_workload bench_stack_workload = {
    .name = "stack",
    .summary = "Adds products of small blocks, picked at random, that are already on the devices.",
    .kind = BENCH_SCALING,
    .flags = {{"block", "the rows of every block, or M,N,K (23)"},
              {"products", "(30000)"},
              {"precision", "(f64)"}},
    .run = run_stack,
};
