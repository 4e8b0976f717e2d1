// Workload `gemm`. After the warm-up, every runner has its matrices where it computes.
#include "bench/inputs/gemm.h"
#include "bench/harness/host.h"
#include "bench/harness/raw.h"
#include "bench/harness/report.h"
#include "bench/peers/peers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
  DEFAULT_SIZE = 2048
};

typedef struct product {
  const bench_gemm *problem;
  yoke_matrix a, b, c;
  yoke_graph *graph;
} product;

static yoke_status multiply(void *state) {
  return yoke_graph_run(((product *)state)->graph);
}

static yoke_status check_product(void *state) {
  product *self = state;
  void *data;
  BENCH_TRY(yoke_host_acquire(self->c.buffer, yoke_all(), YOKE_READ, &data));
  yoke_status status = bench_gemm_check(self->problem, "yoke", data);
  yoke_host_release(self->c.buffer, yoke_all(), YOKE_READ);
  return status;
}

static void close_product(void *state) {
  product *self = state;
  yoke_graph_release(self->graph);
  yoke_buffer_release(self->a.buffer);
  yoke_buffer_release(self->b.buffer);
  yoke_buffer_release(self->c.buffer);
  free(self);
}

static yoke_status create_matrix(const bench_dense *dense, const void *values,
                                 yoke_matrix *out_matrix) {
  *out_matrix = yoke_matrix_of(NULL, dense->precision, dense->n, dense->n);
  BENCH_TRY(yoke_buffer_create(dense->session->runtime, bench_dense_bytes(dense), NULL,
                               &out_matrix->buffer));
  if (!values)
    return YOKE_OK;
  void *data;
  BENCH_TRY(yoke_host_acquire(out_matrix->buffer, yoke_all(), YOKE_DISCARD, &data));
  memcpy(data, values, bench_dense_bytes(dense));
  return yoke_host_release(out_matrix->buffer, yoke_all(), YOKE_DISCARD);
}

static yoke_status open_product(const void *problem, bench_setup setup, bench_runner *out_runner) {
  product *self = calloc(1, sizeof *self);
  *out_runner = (bench_runner){
      .state = self, .run = multiply, .check = check_product, .close = close_product};
  if (!self)
    return bench_out_of_memory();
  self->problem = problem;
  const bench_dense *dense = &self->problem->dense;
  BENCH_TRY(bench_dense_accept(dense, setup, 1));
  BENCH_TRY(create_matrix(dense, self->problem->a, &self->a));
  BENCH_TRY(create_matrix(dense, self->problem->b, &self->b));
  BENCH_TRY(create_matrix(dense, NULL, &self->c));
  BENCH_TRY(yoke_graph_create(dense->session->runtime, &self->graph));
  BENCH_TRY(yoke_blas_tiled_gemm(dense->blas, self->graph, YOKE_NO_TRANSPOSE, YOKE_NO_TRANSPOSE, 1,
                                 self->a, self->b, 0, self->c, setup.tile));
  return bench_pin(self->graph, setup);
}

static yoke_status run_comparison(bench_gemm *problem) {
  bench_dense *dense = &problem->dense;
  size_t n = dense->n = bench_or(dense->session->options.size, DEFAULT_SIZE);
  bench_set_count(dense->session->report, "size", n);
  BENCH_TRY(bench_require_memory((2 + 3 * bench_copies(dense->session, 2)) *
                                 (double)bench_dense_bytes(dense)));
  BENCH_TRY(bench_gemm_generate(problem));
  bench_comparison comparison = {
      .problem = problem,
      .open = open_product,
      .peers = {{"clblast", bench_open_clblast_gemm, false},
                {"openblas", bench_open_openblas_gemm, false},
                {"cublas", bench_open_cublas_gemm, false}},
      .tile = yoke_blas_gemm_tile(dense->blas, dense->precision, n, n, n),
      .whole_tile = n,
      .rate_name = "gflops",
      .work = 2 * pow((double)n, 3),
  };
  BENCH_TRY(bench_compare(dense->session, &comparison));
  size_t strongest = bench_strongest_device(dense->session, dense->capabilities);
  const char *parameters = yoke_blas_parameters(dense->blas, strongest, dense->precision);
  bench_set_text(dense->session->report, "parameters", parameters ? parameters : "");
  return YOKE_OK;
}

static yoke_status run_gemm(bench_session *session) {
  bench_gemm problem = {0};
  yoke_status status = bench_dense_open(session, sizeof(float), &problem.dense);
  if (status == YOKE_OK)
    status = run_comparison(&problem);
  free(problem.a);
  free(problem.b);
  yoke_blas_release(problem.dense.blas);
  return status;
}

const bench_workload bench_gemm_workload = {
    .name = "gemm",
    .summary = "Multiplies two square matrices that are already on the devices.",
    .kind = BENCH_SCALING,
    .takes_f16 = true,
    .flags = {{"size", "the rows of each matrix (2048)"},
              {"tile", "the rows of a tile (chosen for the devices)"},
              {"precision", "(f32)"},
              {"peer", "time only this peer: clblast, openblas or cublas"}},
    .run = run_gemm,
};
