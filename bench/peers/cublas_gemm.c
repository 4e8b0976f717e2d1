// The peer `cublas` of workload `gemm`.
#include "bench/inputs/gemm.h"
#include "bench/peers/cuda.h"
#include "bench/peers/peers.h"

#include <stdlib.h>

enum {
  ANY_ALGORITHM = -1, // cublasGemmAlgo_t
  COMPUTE_F32 = 68,   // cublasComputeType_t
  COMPUTE_F64 = 70
};

typedef struct cublas_gemm {
  const bench_gemm *problem;
  bench_cuda cuda;
  int (*gemm)(void *handle, int transpose_a, int transpose_b, int m, int n, int k,
              const void *alpha, const void *a, int type_a, int leading_a, const void *b,
              int type_b, int leading_b, const void *beta, void *c, int type_c, int leading_c,
              int arithmetic, int algorithm);
  void *a, *b, *c;
} cublas_gemm;

static yoke_status multiply(void *state) {
  static const float singles[] = {0, 1};
  static const double doubles[] = {0, 1};
  static const int types[] = {[YOKE_F16] = 2, [YOKE_F32] = 0, [YOKE_F64] = 1}; // cudaDataType
  cublas_gemm *self = state;
  const bench_dense *dense = &self->problem->dense;
  bool is_double = dense->precision == YOKE_F64;
  const void *zero = is_double ? (const void *)&doubles[0] : &singles[0];
  const void *one = is_double ? (const void *)&doubles[1] : &singles[1];
  const bench_gemm_shape shape = self->problem->shape;
  const int type = types[dense->precision];
  // A cublasOperation_t is 1 for a transposition.
  int code =
      self->gemm(self->cuda.handle, shape.transposes_a, shape.transposes_b, (int)shape.m,
                 (int)shape.n, (int)shape.k, one, self->a, type, (int)bench_gemm_a_rows(shape),
                 self->b, type, (int)bench_gemm_b_rows(shape), zero, self->c, type, (int)shape.m,
                 is_double ? COMPUTE_F64 : COMPUTE_F32, ANY_ALGORITHM);
  BENCH_TRY(bench_cuda_status(code, "cuBLAS's GEMM"));
  return bench_cuda_wait(&self->cuda);
}

static yoke_status check_product(void *state) {
  cublas_gemm *self = state;
  void *c = NULL;
  yoke_status status =
      bench_cuda_fetch(&self->cuda, self->c, bench_gemm_bytes_of(self->problem).c, &c);
  if (status == YOKE_OK)
    status = bench_gemm_check(self->problem, "cublas", c);
  free(c);
  return status;
}

static void close_runner(void *state) {
  bench_cuda_close(&((cublas_gemm *)state)->cuda);
  free(state);
}

yoke_status bench_open_cublas_gemm(const void *problem, bench_setup setup,
                                   bench_runner *out_runner) {
  (void)setup;
  cublas_gemm *self = calloc(1, sizeof *self);
  *out_runner =
      (bench_runner){.state = self, .run = multiply, .check = check_product, .close = close_runner};
  if (!self)
    return bench_out_of_memory();
  self->problem = problem;
  const bench_gemm_bytes bytes = bench_gemm_bytes_of(problem);
  BENCH_TRY(bench_cuda_open(self->problem->dense.session, &self->cuda));
  BENCH_TRY(bench_cuda_find(&self->cuda, "cublasGemmEx", &self->gemm));
  BENCH_TRY(bench_cuda_place(&self->cuda, self->problem->a, bytes.a, &self->a));
  BENCH_TRY(bench_cuda_place(&self->cuda, self->problem->b, bytes.b, &self->b));
  return bench_cuda_place(&self->cuda, NULL, bytes.c, &self->c);
}
