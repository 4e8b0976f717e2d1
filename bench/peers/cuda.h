// CUDA's runtime, cuBLAS and cuSOLVER, loaded at run time for the peers, on CUDA's first device.
#ifndef YOKE_BENCH_PEERS_CUDA_H
#define YOKE_BENCH_PEERS_CUDA_H

#include "bench/harness/harness.h"

#include <uv.h>

enum {
  BENCH_CUDA_ALLOCATIONS = 8
};

// Zeroed, it can be closed. CUDA's functions return 0 on success.
typedef struct bench_cuda {
  uv_lib_t runtime, blas, solver;
  void *handle; // cuBLAS's.
  void *allocations[BENCH_CUDA_ALLOCATIONS];
  size_t allocation_count;
  int (*allocate)(void **out_memory, size_t size);
  int (*free)(void *memory);
  int (*copy)(void *target, const void *source, size_t size, int kind);
  int (*synchronize)(void);
  int (*create)(void **out_handle);
  int (*destroy)(void *handle);
} bench_cuda;

// YOKE_ERROR_NO_DEVICE says why the session cannot have such a peer.
yoke_status bench_cuda_open(const bench_session *session, bench_cuda *cuda);

yoke_status bench_cuda_load_solver(bench_cuda *cuda);

// Frees the allocations too.
void bench_cuda_close(bench_cuda *cuda);

// Sets a function pointer. Names that start with `cublas` or `cusolver` are that library's.
yoke_status bench_cuda_find(bench_cuda *cuda, const char *name, void *out_function);

// `call` is for the message.
yoke_status bench_cuda_status(int code, const char *call);

// Allocates device memory, and copies `values` there unless that is NULL.
yoke_status bench_cuda_place(bench_cuda *cuda, const void *values, size_t bytes, void **out_memory);
yoke_status bench_cuda_write(bench_cuda *cuda, void *memory, const void *values, size_t bytes);
yoke_status bench_cuda_read(bench_cuda *cuda, const void *memory, void *values, size_t bytes);

// The caller frees the copy, even after a failure.
yoke_status bench_cuda_fetch(bench_cuda *cuda, const void *memory, size_t bytes, void **out_copy);
yoke_status bench_cuda_wait(bench_cuda *cuda);

#endif
