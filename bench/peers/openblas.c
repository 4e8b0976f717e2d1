// The peers `openblas` and `lapack`: OpenBLAS's product and factorization on the host.
#include "bench/harness/report.h"
#include "bench/inputs/cholesky.h"
#include "bench/inputs/gemm.h"
#include "bench/peers/peers.h"

#include <cblas.h>
#include <f77blas.h>
#include <stdlib.h>
#include <string.h>

typedef struct host_runner {
  const void *problem;
  void *result;
} host_runner;

static void close_host_runner(void *state) {
  free(((host_runner *)state)->result);
  free(state);
}

// As many as the runtime's CPU devices have cores, if it has any.
static void match_threads(const bench_session *session) {
  int cores = 0;
  for (size_t i = 0; i < yoke_runtime_device_count(session->runtime); i++) {
    yoke_device_info info = bench_device(session, i);
    cores += info.capabilities & YOKE_DEVICE_CPU ? (int)info.compute_units : 0;
  }
  if (cores && cores < openblas_get_num_threads())
    openblas_set_num_threads(cores);
}

// On a processor newer than itself, OpenBLAS falls back to SSE3 and a fraction of its speed. It
// reads the remedy from the environment, and only a build for several processors has these two.
__attribute__((weak)) void gotoblas_dynamic_quit(void);
__attribute__((weak)) void gotoblas_dynamic_init(void);

static void choose_kernels(void) {
#ifdef __x86_64__
  if (!gotoblas_dynamic_init || !gotoblas_dynamic_quit || !__builtin_cpu_supports("avx2") ||
      strcmp(openblas_get_corename(), "Prescott") != 0)
    return;
  setenv("OPENBLAS_CORETYPE", __builtin_cpu_supports("avx512vl") ? "SkylakeX" : "Haswell", false);
  gotoblas_dynamic_quit();
  gotoblas_dynamic_init();
#endif
}

static yoke_status open_host_runner(const void *problem, const bench_dense *dense, size_t bytes,
                                    bench_runner *runner) {
  host_runner *self = runner->state = calloc(1, sizeof *self);
  runner->close = close_host_runner;
  if (!self)
    return bench_out_of_memory();
  *self = (host_runner){problem, calloc(1, bytes)};
  match_threads(dense->session);
  choose_kernels();
  bench_set_text(dense->session->report, "openblas_kernels", openblas_get_corename());
  return self->result ? YOKE_OK : bench_out_of_memory();
}

static yoke_status multiply(void *state) {
  host_runner *self = state;
  const bench_gemm *problem = self->problem;
  const bench_gemm_shape shape = problem->shape;
  const blasint m = (blasint)shape.m, n = (blasint)shape.n, k = (blasint)shape.k,
                a_rows = (blasint)bench_gemm_a_rows(shape),
                b_rows = (blasint)bench_gemm_b_rows(shape);
  const CBLAS_TRANSPOSE on_a = shape.transposes_a ? CblasTrans : CblasNoTrans,
                        on_b = shape.transposes_b ? CblasTrans : CblasNoTrans;
  if (problem->dense.precision == YOKE_F32)
    cblas_sgemm(CblasColMajor, on_a, on_b, m, n, k, 1, problem->a, a_rows, problem->b, b_rows, 0,
                self->result, m);
  else
    cblas_dgemm(CblasColMajor, on_a, on_b, m, n, k, 1, problem->a, a_rows, problem->b, b_rows, 0,
                self->result, m);
  return YOKE_OK;
}

static yoke_status check_product(void *state) {
  host_runner *self = state;
  return bench_gemm_check(self->problem, "openblas", self->result);
}

yoke_status bench_open_openblas_gemm(const void *problem, bench_setup setup,
                                     bench_runner *out_runner) {
  (void)setup;
  *out_runner = (bench_runner){.run = multiply, .check = check_product};
  if (((const bench_gemm *)problem)->dense.precision == YOKE_F16)
    return yoke_fail(YOKE_ERROR_NO_DEVICE, "OpenBLAS has no f16 product");
  return open_host_runner(problem, &((const bench_gemm *)problem)->dense,
                          bench_gemm_bytes_of(problem).c, out_runner);
}

static yoke_status restore_matrix(void *state) {
  host_runner *self = state;
  const bench_cholesky *problem = self->problem;
  return bench_spd_copy(&problem->matrix, self->result);
}

static yoke_status factor(void *state) {
  host_runner *self = state;
  const bench_cholesky *problem = self->problem;
  blasint n = (blasint)problem->dense.n, pivot = 0;
  if (problem->dense.precision == YOKE_F32)
    spotrf_("L", &n, self->result, &n, &pivot);
  else
    dpotrf_("L", &n, self->result, &n, &pivot);
  if (pivot)
    return yoke_fail(YOKE_ERROR_INVALID, "the matrix is not positive definite: pivot %d", pivot);
  return YOKE_OK;
}

static yoke_status check_factor(void *state) {
  host_runner *self = state;
  double residual;
  yoke_status status =
      bench_spd_check(&((const bench_cholesky *)self->problem)->matrix, self->result, &residual);
  return status == YOKE_OK ? status : yoke_fail(status, "lapack: %s", yoke_last_error());
}

yoke_status bench_open_lapack_cholesky(const void *problem, bench_setup setup,
                                       bench_runner *out_runner) {
  (void)setup;
  *out_runner = (bench_runner){.prepare = restore_matrix, .run = factor, .check = check_factor};
  const bench_dense *dense = &((const bench_cholesky *)problem)->dense;
  return open_host_runner(problem, dense, bench_dense_bytes(dense), out_runner);
}
