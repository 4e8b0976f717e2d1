// Workload `cholesky`. Unless it is --resident, every runner starts with the matrix on the host and
// ends with the factor there.
#include "bench/inputs/cholesky.h"
#include "bench/harness/host.h"
#include "bench/harness/raw.h"
#include "bench/harness/report.h"
#include "bench/peers/peers.h"

#include <math.h>
#include <stdlib.h>

enum {
  DEFAULT_SIZE = 2048
};

typedef struct factorization {
  const bench_cholesky *problem;
  bool reported;
  yoke_buffer *buffer;
  size_t tile;
  yoke_stream *stream; // One of these two takes the work.
  yoke_graph *graph;
  yoke_graph *placement; // Under --resident.
} factorization;

static yoke_status restore_matrix(void *state) {
  factorization *self = state;
  void *data;
  BENCH_TRY(yoke_host_acquire(self->buffer, yoke_all(), YOKE_DISCARD, &data));
  yoke_status status = bench_spd_copy(&self->problem->matrix, data);
  yoke_host_release(self->buffer, yoke_all(), YOKE_DISCARD);
  return status == YOKE_OK && self->placement ? yoke_graph_run(self->placement) : status;
}

static yoke_status add_work(const factorization *self) {
  const bench_dense *dense = &self->problem->dense;
  const yoke_matrix a = yoke_matrix_of(self->buffer, dense->precision, dense->n, dense->n);
  BENCH_TRY(self->stream
                ? yoke_blas_stream_cholesky(dense->blas, self->stream, YOKE_LOWER, a, self->tile)
                : yoke_blas_tiled_cholesky(dense->blas, self->graph, YOKE_LOWER, a, self->tile));
  // Each column of tiles returns to the host as soon as it is final.
  for (size_t start = 0; start < dense->n && !self->placement; start += self->tile) {
    yoke_matrix column = yoke_matrix_part(a, start, start, dense->n - start, self->tile);
    yoke_arg arg = yoke_part(self->buffer, yoke_matrix_region(column), YOKE_READ);
    BENCH_TRY(self->stream ? yoke_stream_host(self->stream, NULL, NULL, &arg, 1)
                           : yoke_graph_host(self->graph, NULL, NULL, &arg, 1, NULL));
  }
  return YOKE_OK;
}

static yoke_status factor(void *state) {
  factorization *self = state;
  if (self->stream)
    BENCH_TRY(add_work(self));
  return bench_spd_run_status(self->problem->dense.session, self->stream
                                                                ? yoke_stream_finish(self->stream)
                                                                : yoke_graph_run(self->graph));
}

static yoke_status check_factor(void *state) {
  factorization *self = state;
  const bench_spd *matrix = &self->problem->matrix;
  json_t *report = self->problem->dense.session->report;
  void *data;
  double residual = NAN;
  BENCH_TRY(yoke_host_acquire(self->buffer, yoke_all(), YOKE_READ, &data));
  yoke_status status = bench_spd_check(matrix, data, &residual);
  if (self->reported) {
    bench_set_number(report, "logdet", bench_spd_log_determinant(matrix, data));
    bench_set_number(report, "residual", residual);
  }
  yoke_host_release(self->buffer, yoke_all(), YOKE_READ);
  return status;
}

static void close_factorization(void *state) {
  factorization *self = state;
  yoke_stream_release(self->stream);
  yoke_graph_release(self->graph);
  yoke_graph_release(self->placement);
  yoke_buffer_release(self->buffer);
  free(self);
}

// A kernel that does nothing brings the matrix to its device.
static yoke_status record_placement(factorization *self, bench_setup setup) {
  const bench_dense *dense = &self->problem->dense;
  if (setup.device == YOKE_ANY_DEVICE)
    setup.device = bench_strongest_device(dense->session, dense->capabilities);
  BENCH_TRY(yoke_graph_create(dense->session->runtime, &self->placement));
  yoke_arg arg = yoke_whole(self->buffer, YOKE_READ_WRITE);
  yoke_launch launch = {.range.global = {1}, .args = &arg, .arg_count = 1};
  const yoke_variant only = {.source = "kernel void place(global char *matrix) {}",
                             .is_declared = true};
  BENCH_TRY(
      yoke_kernel_create_variants(dense->session->runtime, "place", &only, 1, &launch.kernel));
  yoke_status status = yoke_graph_launch(self->placement, &launch, NULL);
  yoke_kernel_release(launch.kernel);
  return status == YOKE_OK ? bench_pin(self->placement, setup) : status;
}

static yoke_status open_factorization(const void *problem, bench_setup setup,
                                      bench_runner *out_runner) {
  const bench_dense *dense = &((const bench_cholesky *)problem)->dense;
  factorization *self = calloc(1, sizeof *self);
  *out_runner = (bench_runner){.state = self,
                               .prepare = restore_matrix,
                               .run = factor,
                               .check = check_factor,
                               .close = close_factorization};
  if (!self)
    return bench_out_of_memory();
  *self = (factorization){.problem = problem, .reported = setup.reported, .tile = setup.tile};
  BENCH_TRY(bench_dense_accept(dense, setup, 1.0 / 6));
  BENCH_TRY(
      yoke_buffer_create(dense->session->runtime, bench_dense_bytes(dense), NULL, &self->buffer));
  return dense->session->options.resident ? record_placement(self, setup) : YOKE_OK;
}

static yoke_status open_graph(const void *problem, bench_setup setup, bench_runner *out_runner) {
  BENCH_TRY(open_factorization(problem, setup, out_runner));
  factorization *self = out_runner->state;
  BENCH_TRY(yoke_graph_create(self->problem->dense.session->runtime, &self->graph));
  BENCH_TRY(add_work(self));
  return bench_pin(self->graph, setup);
}

static yoke_status open_stream(const void *problem, bench_setup setup, bench_runner *out_runner) {
  BENCH_TRY(open_factorization(problem, setup, out_runner));
  factorization *self = out_runner->state;
  return yoke_stream_create(self->problem->dense.session->runtime, &self->stream);
}

static yoke_status load_matrix(bench_cholesky *problem) {
  const bench_options *options = &problem->dense.session->options;
  size_t element_size = problem->dense.element_size, n = bench_or(options->size, DEFAULT_SIZE);
  // Beyond a file's original, StarPU counts twice: it copies to every kind of device.
  double copies =
      (options->matrix != NULL) + 2 * options->stream + bench_copies(problem->dense.session, 3);
  if (options->stream && options->scaling)
    return yoke_fail(YOKE_ERROR_INVALID, "--scaling pins a graph, so it does not go with --stream");
  if (options->matrix && options->size)
    return yoke_fail(YOKE_ERROR_INVALID, "give --matrix or --size, not both");
  if (options->matrix)
    return bench_spd_read(options->matrix, element_size,
                          (size_t)(bench_host_bytes() / copies / sizeof(double)), &problem->matrix);
  BENCH_TRY(bench_require_memory(copies * (double)(n * n * element_size)));
  problem->matrix = (bench_spd){.n = n, .element_size = element_size};
  return YOKE_OK;
}

static yoke_status run_comparison(bench_cholesky *problem) {
  bench_dense *dense = &problem->dense;
  dense->n = problem->matrix.n;
  bench_set_count(dense->session->report, "size", dense->n);
  bool on_host = !dense->session->options.resident;
  bench_comparison comparison = {
      .problem = problem,
      .open = open_graph,
      .peers = {{"starpu", on_host ? bench_open_starpu_cholesky : NULL, true},
                {"lapack", on_host ? bench_open_lapack_cholesky : NULL, false},
                {"cusolver", bench_open_cusolver_cholesky, false}},
      .tile = yoke_blas_cholesky_tile(dense->blas, dense->precision, dense->n),
      .whole_tile = dense->n,
      .rate_name = "gflops",
      .work = pow((double)dense->n, 3) / 3,
  };
  if (dense->session->options.stream) {
    comparison.open = open_stream;
    comparison.extra = (bench_implementation){"graph_seconds", open_graph, true};
  }
  return bench_compare(dense->session, &comparison);
}

static yoke_status run_cholesky(bench_session *session) {
  bench_cholesky problem = {0};
  yoke_status status = bench_dense_open(session, sizeof(double), &problem.dense);
  if (status == YOKE_OK)
    status = load_matrix(&problem);
  if (status == YOKE_OK)
    status = run_comparison(&problem);
  free(problem.matrix.values);
  yoke_blas_release(problem.dense.blas);
  return status;
}

const bench_workload bench_cholesky_workload = {
    .name = "cholesky",
    .summary = "Factors a symmetric positive definite matrix, from the host to the host.",
    .kind = BENCH_SCALING,
    .flags = {{"matrix", "a Matrix Market file"},
              {"size", "the rows of a random matrix (2048)"},
              {"tile", "the rows of a tile (chosen for the devices)"},
              {"precision", "f32 or f64 (f64)"},
              {"resident", "start and end with the matrix on the strongest device"},
              {"stream", "launch the tiles one by one on a stream, and time the graph too"},
              {"peer",
               "time only this peer: starpu, lapack or cusolver, which alone can be resident"}},
    .run = run_cholesky,
};
