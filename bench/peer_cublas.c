// The peer `cublas`, on CUDA's first device. The library is loaded at run time, where there is one.
#include "bench/gemm.h"
#include "bench/raw.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

enum {
  OLDEST_CUDA = 11,
  NEWEST_CUDA = 14,
  COPY_TO_DEVICE = 1, // cudaMemcpyKind
  COPY_TO_HOST = 2,
  NOT_TRANSPOSED = 0 // cublasOperation_t
};

// Each returns 0 on success.
typedef struct cuda_functions {
  int (*allocate)(void **out_memory, size_t size);
  int (*free)(void *memory);
  int (*copy)(void *target, const void *source, size_t size, int kind);
  int (*synchronize)(void);
  int (*create)(void **out_handle);
  int (*destroy)(void *handle);
  int (*gemm)(void *handle, int transpose_a, int transpose_b, int m, int n, int k,
              const void *alpha, const void *a, int leading_a, const void *b, int leading_b,
              const void *beta, void *c, int leading_c);
} cuda_functions;

typedef struct cublas_side {
  const bench_gemm *problem;
  cuda_functions cuda;
  void *handle, *a, *b, *c;
} cublas_side;

static yoke_status cuda_status(int code, const char *call) {
  return code ? yoke_fail(YOKE_ERROR_DEVICE, "%s failed with error %d", call, code) : YOKE_OK;
}

// The library stays loaded: CUDA has exit handlers in it.
static yoke_status load_library(const char *stem, uv_lib_t *out_library) {
  for (int version = NEWEST_CUDA; version >= OLDEST_CUDA; version--) {
    char name[64];
    snprintf(name, sizeof name, "%s.so.%d", stem, version);
    if (uv_dlopen(name, out_library) == 0)
      return YOKE_OK;
    uv_dlclose(out_library);
  }
  return yoke_fail(YOKE_ERROR_NO_DEVICE, "%s is not on the library path", stem);
}

static yoke_status load_functions(yoke_precision precision, cuda_functions *cuda) {
  uv_lib_t runtime, blas;
  BENCH_TRY(load_library("libcudart", &runtime));
  BENCH_TRY(load_library("libcublas", &blas));
  const struct {
    uv_lib_t *library;
    const char *name;
    void *function;
  } symbols[] = {
      {&runtime, "cudaMalloc", &cuda->allocate},
      {&runtime, "cudaFree", &cuda->free},
      {&runtime, "cudaMemcpy", &cuda->copy},
      {&runtime, "cudaDeviceSynchronize", &cuda->synchronize},
      {&blas, "cublasCreate_v2", &cuda->create},
      {&blas, "cublasDestroy_v2", &cuda->destroy},
      {&blas, precision == YOKE_F32 ? "cublasSgemm_v2" : "cublasDgemm_v2", &cuda->gemm},
  };
  for (size_t i = 0; i < BENCH_COUNT(symbols); i++)
    if (uv_dlsym(symbols[i].library, symbols[i].name, symbols[i].function) != 0)
      return yoke_fail(YOKE_ERROR_NO_DEVICE, "%s", uv_dlerror(symbols[i].library));
  return YOKE_OK;
}

static yoke_status multiply(void *state) {
  static const float singles[] = {0, 1};
  static const double doubles[] = {0, 1};
  cublas_side *self = state;
  const bench_dense *dense = &self->problem->dense;
  const char *zero = dense->precision == YOKE_F32 ? (const char *)singles : (const char *)doubles;
  int n = (int)dense->n;
  BENCH_TRY(cuda_status(self->cuda.gemm(self->handle, NOT_TRANSPOSED, NOT_TRANSPOSED, n, n, n,
                                        zero + dense->element_size, self->a, n, self->b, n, zero,
                                        self->c, n),
                        "cuBLAS's GEMM"));
  return cuda_status(self->cuda.synchronize(), "cudaDeviceSynchronize");
}

static yoke_status check_product(void *state) {
  cublas_side *self = state;
  size_t bytes = bench_dense_bytes(&self->problem->dense);
  void *c = malloc(bytes);
  yoke_status status =
      c ? cuda_status(self->cuda.copy(c, self->c, bytes, COPY_TO_HOST), "cudaMemcpy")
        : bench_out_of_memory();
  if (status == YOKE_OK)
    status = bench_gemm_check(self->problem, "cublas", c);
  free(c);
  return status;
}

static void close_side(void *state) {
  cublas_side *self = state;
  if (self->handle) {
    self->cuda.free(self->a);
    self->cuda.free(self->b);
    self->cuda.free(self->c);
    self->cuda.destroy(self->handle);
  }
  free(self);
}

static yoke_status place_matrix(cublas_side *self, const void *values, void **out_memory) {
  size_t bytes = bench_dense_bytes(&self->problem->dense);
  BENCH_TRY(cuda_status(self->cuda.allocate(out_memory, bytes), "cudaMalloc"));
  return values ? cuda_status(self->cuda.copy(*out_memory, values, bytes, COPY_TO_DEVICE),
                              "cudaMemcpy")
                : YOKE_OK;
}

yoke_status bench_open_cublas_gemm(const void *problem, bench_setup setup, bench_side *out_side) {
  (void)setup;
  cublas_side *self = calloc(1, sizeof *self);
  *out_side =
      (bench_side){.state = self, .run = multiply, .check = check_product, .close = close_side};
  if (!self)
    return bench_out_of_memory();
  self->problem = problem;
  if (bench_strongest_device(self->problem->dense.session, YOKE_DEVICE_PTX) == SIZE_MAX)
    return yoke_fail(YOKE_ERROR_NO_DEVICE, "none of the devices is NVIDIA's");
  BENCH_TRY(load_functions(self->problem->dense.precision, &self->cuda));
  if (cuda_status(self->cuda.create(&self->handle), "cublasCreate") != YOKE_OK)
    return YOKE_ERROR_NO_DEVICE; // As when the driver is older than the library.
  BENCH_TRY(place_matrix(self, self->problem->a, &self->a));
  BENCH_TRY(place_matrix(self, self->problem->b, &self->b));
  return place_matrix(self, NULL, &self->c);
}
