#include "bench/peers/cuda.h"

#include "bench/harness/raw.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
  OLDEST_CUDA = 11,
  NEWEST_CUDA = 14,
  COPY_TO_DEVICE = 1, // cudaMemcpyKind
  COPY_TO_HOST = 2
};

yoke_status bench_cuda_status(int code, const char *call) {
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

yoke_status bench_cuda_find(bench_cuda *cuda, const char *name, void *out_function) {
  uv_lib_t *library = strstr(name, "cublas") == name     ? &cuda->blas
                      : strstr(name, "cusolver") == name ? &cuda->solver
                                                         : &cuda->runtime;
  return uv_dlsym(library, name, out_function) == 0
             ? YOKE_OK
             : yoke_fail(YOKE_ERROR_NO_DEVICE, "%s", uv_dlerror(library));
}

yoke_status bench_cuda_open(const bench_session *session, bench_cuda *cuda) {
  if (bench_strongest_device(session, YOKE_DEVICE_PTX) == SIZE_MAX)
    return yoke_fail(YOKE_ERROR_NO_DEVICE, "none of the devices is NVIDIA's");
  BENCH_TRY(load_library("libcudart", &cuda->runtime));
  BENCH_TRY(load_library("libcublas", &cuda->blas));
  BENCH_TRY(bench_cuda_find(cuda, "cudaMalloc", &cuda->allocate));
  BENCH_TRY(bench_cuda_find(cuda, "cudaFree", &cuda->free));
  BENCH_TRY(bench_cuda_find(cuda, "cudaMemcpy", &cuda->copy));
  BENCH_TRY(bench_cuda_find(cuda, "cudaDeviceSynchronize", &cuda->synchronize));
  BENCH_TRY(bench_cuda_find(cuda, "cublasCreate_v2", &cuda->create));
  BENCH_TRY(bench_cuda_find(cuda, "cublasDestroy_v2", &cuda->destroy));
  // This fails when the driver is older than the library.
  return bench_cuda_status(cuda->create(&cuda->handle), "cublasCreate") == YOKE_OK
             ? YOKE_OK
             : YOKE_ERROR_NO_DEVICE;
}

yoke_status bench_cuda_load_solver(bench_cuda *cuda) {
  return load_library("libcusolver", &cuda->solver);
}

void bench_cuda_close(bench_cuda *cuda) {
  for (size_t i = 0; i < cuda->allocation_count; i++)
    cuda->free(cuda->allocations[i]);
  if (cuda->handle)
    cuda->destroy(cuda->handle);
}

yoke_status bench_cuda_place(bench_cuda *cuda, const void *values, size_t bytes,
                             void **out_memory) {
  if (cuda->allocation_count == BENCH_CUDA_ALLOCATIONS)
    return yoke_fail(YOKE_ERROR_MEMORY, "a peer has over %d allocations", BENCH_CUDA_ALLOCATIONS);
  BENCH_TRY(bench_cuda_status(cuda->allocate(out_memory, bytes), "cudaMalloc"));
  cuda->allocations[cuda->allocation_count++] = *out_memory;
  return values ? bench_cuda_write(cuda, *out_memory, values, bytes) : YOKE_OK;
}

yoke_status bench_cuda_write(bench_cuda *cuda, void *memory, const void *values, size_t bytes) {
  return bench_cuda_status(cuda->copy(memory, values, bytes, COPY_TO_DEVICE), "cudaMemcpy");
}

yoke_status bench_cuda_read(bench_cuda *cuda, const void *memory, void *values, size_t bytes) {
  return bench_cuda_status(cuda->copy(values, memory, bytes, COPY_TO_HOST), "cudaMemcpy");
}

yoke_status bench_cuda_fetch(bench_cuda *cuda, const void *memory, size_t bytes, void **out_copy) {
  *out_copy = malloc(bytes);
  if (!*out_copy)
    return bench_out_of_memory();
  return bench_cuda_read(cuda, memory, *out_copy, bytes);
}

yoke_status bench_cuda_wait(bench_cuda *cuda) {
  return bench_cuda_status(cuda->synchronize(), "cudaDeviceSynchronize");
}
