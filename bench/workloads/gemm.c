// Workload `gemm`. After the warm-up, every runner has its matrices where it computes.
#include "bench/inputs/gemm.h"
#include "bench/harness/host.h"
#include "bench/harness/raw.h"
#include "bench/harness/report.h"
#include "bench/peers/peers.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
  DEFAULT_SIZE = 2048,
  MAX_SIDE = 1 << 20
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

static yoke_status create_matrix(const bench_dense *dense, size_t rows, size_t bytes,
                                 const void *values, yoke_matrix *out_matrix) {
  *out_matrix = yoke_matrix_of(NULL, dense->precision, rows, bytes / dense->element_size / rows);
  BENCH_TRY(yoke_buffer_create(dense->session->runtime, bytes, NULL, &out_matrix->buffer));
  if (!values)
    return YOKE_OK;
  void *data;
  BENCH_TRY(yoke_host_acquire(out_matrix->buffer, yoke_all(), YOKE_DISCARD, &data));
  memcpy(data, values, bytes);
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
  const bench_gemm_shape shape = self->problem->shape;
  const bench_gemm_bytes bytes = bench_gemm_bytes_of(problem);
  BENCH_TRY(bench_dense_accept(dense, setup,
                               (double)(shape.m * shape.n * shape.k) / pow((double)dense->n, 3)));
  BENCH_TRY(create_matrix(dense, bench_gemm_a_rows(shape), bytes.a, self->problem->a, &self->a));
  BENCH_TRY(create_matrix(dense, bench_gemm_b_rows(shape), bytes.b, self->problem->b, &self->b));
  BENCH_TRY(create_matrix(dense, shape.m, bytes.c, NULL, &self->c));
  BENCH_TRY(yoke_graph_create(dense->session->runtime, &self->graph));
  BENCH_TRY(yoke_blas_tiled_gemm(dense->blas, self->graph,
                                 shape.transposes_a ? YOKE_TRANSPOSE : YOKE_NO_TRANSPOSE,
                                 shape.transposes_b ? YOKE_TRANSPOSE : YOKE_NO_TRANSPOSE, 1,
                                 self->a, self->b, 0, self->c, setup.tile));
  return bench_pin(self->graph, setup);
}

typedef struct shape_name {
  char text[80];
} shape_name;

static shape_name name_of(bench_gemm_shape shape) {
  shape_name name;
  snprintf(name.text, sizeof name.text, "%zu,%zu,%zu,%c%c", shape.m, shape.n, shape.k,
           "NT"[shape.transposes_a], "NT"[shape.transposes_b]);
  return name;
}

static yoke_status read_shape(const char *text, bench_gemm_shape *out_shape) {
  size_t sides[3];
  char *at = (char *)text;
  bool is_sound = true;
  for (size_t i = 0; is_sound && i < 3; i++) {
    is_sound = !i || *at++ == ',';
    is_sound = is_sound && (sides[i] = strtoull(at, &at, 10)) && sides[i] <= MAX_SIDE;
  }
  if (!is_sound || (*at && (*at != ',' || strlen(at) != 3 || strspn(at + 1, "NT") != 2)))
    return yoke_fail(YOKE_ERROR_INVALID,
                     "--shape takes M,N,K from 1 to %d, and perhaps ,NT or ,TN or ,TT, not '%s'",
                     MAX_SIDE, text);
  *out_shape =
      (bench_gemm_shape){sides[0], sides[1], sides[2], *at && at[1] == 'T', *at && at[2] == 'T'};
  return YOKE_OK;
}

static yoke_status run_shape(bench_dense dense, bench_gemm_shape shape) {
  dense.n = BENCH_MAX(BENCH_MAX(shape.m, shape.n), shape.k);
  bench_gemm problem = {dense, .shape = shape};
  const bench_gemm_bytes bytes = bench_gemm_bytes_of(&problem);
  BENCH_TRY(
      bench_require_memory((double)(bytes.a + bytes.b) +
                           bench_copies(dense.session, 2) * (double)(bytes.a + bytes.b + bytes.c)));
  const bench_comparison comparison = {
      .problem = &problem,
      .open = open_product,
      .peers = {{"clblast", bench_open_clblast_gemm, false},
                {"openblas", bench_open_openblas_gemm, false},
                {"cublas", bench_open_cublas_gemm, false}},
      .tile = yoke_blas_gemm_tile(dense.blas, dense.precision, shape.m, shape.n, shape.k),
      .whole_tile = dense.n,
      .rate_name = "gflops",
      .work = 2 * (double)shape.m * (double)shape.n * (double)shape.k,
  };
  bench_set_text(dense.session->report, "shape", name_of(shape).text);
  yoke_status status = bench_gemm_generate(&problem);
  if (status == YOKE_OK)
    status = bench_compare(dense.session, &comparison);
  free(problem.a);
  free(problem.b);
  return status;
}

// Each peer gets a section `over_PEER`, about the shapes that it could run.
static void report_in_sweep(bench_session *session, bench_gemm_shape shape) {
  const json_t *report = session->report;
  bench_set_number(bench_section(session, "sweep"), name_of(shape).text,
                   json_number_value(json_object_get(report, "gflops")));
  const char *peer;
  json_t *seconds;
  json_object_foreach (json_object_get(report, "peers"), peer, seconds) {
    char key[32];
    snprintf(key, sizeof key, "over_%s", peer);
    json_t *section = bench_section(session, key);
    const json_t *mean = json_object_get(section, "geometric_mean"),
                 *least = json_object_get(section, "least");
    const double ratio =
        json_number_value(seconds) / json_number_value(json_object_get(report, "seconds"));
    const double earlier = json_number_value(json_object_get(section, "shapes"));
    bench_set_number(section, "geometric_mean",
                     pow(pow(json_number_value(mean), earlier) * ratio, 1 / (earlier + 1)));
    bench_set_count(section, "shapes", (size_t)earlier + 1);
    bench_set_number(section, "least", least ? fmin(json_number_value(least), ratio) : ratio);
    bench_set_number(section, name_of(shape).text, ratio);
  }
}

// The plain square is last, so that the report's other fields are about it.
static yoke_status run_sweep(bench_dense dense, size_t n) {
  const size_t half = bench_divide_up(n, 2), quarter = bench_divide_up(n, 4),
               eighth = bench_divide_up(n, 8);
  const bench_gemm_shape shapes[] = {{quarter, quarter, .k = quarter},
                                     {half, half, .k = half},
                                     {2 * n + 3, 2 * n + 3, .k = 2 * n + 3},
                                     {4 * n, bench_divide_up(n, 16), .k = 2 * n},
                                     {eighth, eighth, .k = 16 * n},
                                     {n, n, n, false, true},
                                     {n, n, n, true, false},
                                     {n, n, n, true, true},
                                     {n, n, .k = n}};
  for (size_t i = 0; i < BENCH_COUNT(shapes); i++) {
    json_object_del(dense.session->report, "peers"); // One that is skipped must have no time.
    BENCH_TRY(run_shape(dense, shapes[i]));
    report_in_sweep(dense.session, shapes[i]);
  }
  return YOKE_OK;
}

static yoke_status run_shapes(bench_dense dense) {
  const bench_options *options = &dense.session->options;
  const size_t n = bench_or(options->size, DEFAULT_SIZE);
  bench_gemm_shape shape = {n, n, .k = n};
  if (options->shape && (options->size || options->sweep))
    return yoke_fail(YOKE_ERROR_INVALID, "--shape goes with neither --size nor --sweep");
  if (options->shape)
    BENCH_TRY(read_shape(options->shape, &shape));
  else
    bench_set_count(dense.session->report, "size", n);
  BENCH_TRY(options->sweep ? run_sweep(dense, n) : run_shape(dense, shape));
  size_t strongest = bench_strongest_device(dense.session, dense.capabilities);
  const char *parameters = yoke_blas_parameters(dense.blas, strongest, dense.precision);
  bench_set_text(dense.session->report, "parameters", parameters ? parameters : "");
  return YOKE_OK;
}

static yoke_status run_gemm(bench_session *session) {
  bench_dense dense;
  yoke_status status = bench_dense_open(session, sizeof(float), &dense);
  if (status == YOKE_OK)
    status = run_shapes(dense);
  yoke_blas_release(dense.blas);
  return status;
}

const bench_workload bench_gemm_workload = {
    .name = "gemm",
    .summary = "Multiplies two matrices that are already on the devices.",
    .kind = BENCH_SCALING,
    .takes_f16 = true,
    .flags = {{"size", "the rows of each matrix (2048)"},
              {"shape", "M,N,K in place of a size, and perhaps ,NT or ,TN or ,TT to transpose"},
              {"sweep", "time nine shapes around that size"},
              {"portable", "use the kernels that other vendors' GPUs get"},
              {"tile", "the rows of a tile (chosen for the devices)"},
              {"precision", "(f32)"},
              {"peer", "time only this peer: clblast, openblas or cublas"}},
    .run = run_gemm,
};
