// Workload `cholesky` on several ranks, from the owners' hosts to the owners' hosts.
#include "bench/harness/host.h"
#include "bench/harness/report.h"
#include "bench/ranks/factor.h"

#include <math.h>
#include <stdlib.h>

enum {
  DEFAULT_SIZE = 2048
};

// The library's own factorization of the whole matrix, which is what one rank would use.
typedef struct one_rank {
  const factor_problem *problem;
  yoke_buffer *buffer;
  yoke_graph *graph;
} one_rank;

static yoke_status visit_matrix(const one_rank *self, yoke_mode mode) {
  size_t n = self->problem->matrix.n;
  factor_block all = {.rows = n, .columns = n, .tile = n, .period = 1, .down = 1, .across = n};
  yoke_status status = YOKE_OK;
  BENCH_TRY(yoke_host_acquire(self->buffer, yoke_all(), mode, &all.values));
  if (mode == YOKE_READ)
    status = factor_check(self->problem, NULL, &all, 1);
  else
    factor_fill(self->problem, &all);
  yoke_host_release(self->buffer, yoke_all(), mode);
  return status;
}

static yoke_status restore_one_rank(void *state) {
  return visit_matrix(state, YOKE_READ_WRITE);
}

static yoke_status run_one_rank(void *state) {
  const one_rank *self = state;
  return bench_spd_run_status(&self->problem->ranks->session, yoke_graph_run(self->graph));
}

static yoke_status check_one_rank(void *state) {
  return visit_matrix(state, YOKE_READ);
}

static void close_one_rank(void *state) {
  one_rank *self = state;
  yoke_graph_release(self->graph);
  yoke_buffer_release(self->buffer);
  free(self);
}

static yoke_status open_one_rank(const void *given, bench_setup setup, bench_runner *out_runner) {
  const factor_problem *problem = given;
  yoke_runtime *runtime = problem->ranks->session.runtime;
  size_t n = problem->matrix.n;
  one_rank *self = calloc(1, sizeof *self);
  *out_runner = (bench_runner){self, restore_one_rank, run_one_rank, .check = check_one_rank,
                               .close = close_one_rank};
  if (!self)
    return bench_out_of_memory();
  self->problem = problem;
  BENCH_TRY(yoke_buffer_create(runtime, n * n * problem->matrix.element_size, NULL, &self->buffer));
  BENCH_TRY(yoke_graph_create(runtime, &self->graph));
  yoke_matrix a = yoke_matrix_of(self->buffer, problem->precision, n, n);
  BENCH_TRY(yoke_blas_tiled_cholesky(problem->blas, self->graph, YOKE_LOWER, a, setup.tile));
  yoke_arg arg = yoke_whole(self->buffer, YOKE_READ);
  return yoke_graph_host(self->graph, NULL, NULL, &arg, 1, NULL);
}

// Every rank reads a file whole.
static yoke_status open_problem(factor_problem *problem) {
  const world *ranks = problem->ranks;
  const bench_options *options = &ranks->session.options;
  size_t element_size = bench_or(options->element_size, sizeof(double));
  size_t n = bench_or(options->size, DEFAULT_SIZE);
  if (element_size < sizeof(float))
    return yoke_fail(YOKE_ERROR_INVALID, "on several ranks the precision is f32 or f64");
  if (options->matrix && options->size)
    return yoke_fail(YOKE_ERROR_INVALID, "give --matrix or --size, not both");
  problem->precision = element_size == sizeof(float) ? YOKE_F32 : YOKE_F64;
  problem->matrix = (bench_spd){n, element_size, NULL};
  double copies = ranks->local_size * (1.0 / ranks->size + options->scaling + !!options->matrix);
  BENCH_TRY(options->matrix ? bench_spd_read(options->matrix, element_size,
                                             (size_t)(bench_host_bytes() / copies / sizeof(double)),
                                             &problem->matrix)
                            : bench_require_memory(copies * (double)(n * n * element_size)));
  return yoke_blas_create(ranks->session.runtime, NULL, &problem->blas);
}

// At least 8 √ranks columns of tiles, as far as the kernels stay fast.
static size_t default_tile(const world *ranks, size_t n) {
  size_t tile = world_has_gpu(ranks) ? 512 : 128;
  while (2 * (double)tile <= (double)n / 8 / sqrt(ranks->size))
    tile *= 2;
  return tile;
}

static yoke_status factor_on_ranks(const factor_problem *problem) {
  world *ranks = problem->ranks;
  size_t n = problem->matrix.n;
  bench_set_count(ranks->session.report, "size", n);
  ranks_comparison comparison = {.problem = problem,
                                 .open = factor_open_together,
                                 .open_alone = open_one_rank,
                                 .tile = default_tile(ranks, n),
                                 .alone_tile =
                                     yoke_blas_cholesky_tile(problem->blas, problem->precision, n),
                                 .whole_tile = n,
                                 .rate_name = "gflops",
                                 .work = pow((double)n, 3) / 3};
  return ranks_compare(ranks, &comparison);
}

static yoke_status run_cholesky(bench_session *session) {
  factor_problem problem = {.ranks = world_of(session)};
  yoke_status status = world_agree(problem.ranks, open_problem(&problem));
  if (status == YOKE_OK)
    status = factor_on_ranks(&problem);
  yoke_blas_release(problem.blas);
  free(problem.matrix.values);
  return status;
}

const bench_workload ranks_cholesky_workload = {
    "cholesky",
    "Factors a symmetric positive definite matrix whose tiles are dealt out to the ranks.",
    BENCH_SCALING,
    .flags = {{"matrix", "a Matrix Market file, which every rank reads"},
              {"size", "the rows of a random matrix (2048)"},
              {"tile", "the rows of a tile (chosen for the ranks)"},
              {"grid-rows", "the rows of the grid of ranks (at most half its columns)"},
              {"precision", "(f64)"}},
    .run = run_cholesky,
};
