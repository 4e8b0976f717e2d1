// The peer `cusolver` of workload `cholesky`. Unless the matrix is resident, its time includes the
// copies, as yoke's does.
#include "bench/inputs/cholesky.h"
#include "bench/peers/cuda.h"
#include "bench/peers/peers.h"

#include <stdlib.h>

enum {
  LOWER = 0 // cublasFillMode_t
};

typedef struct cusolver {
  const bench_cholesky *problem;
  bool is_resident;
  bench_cuda cuda;
  void *handle, *host, *matrix, *workspace, *pivot;
  int workspace_elements;
  int (*factor)(void *handle, int triangle, int n, void *matrix, int leading, void *workspace,
                int workspace_elements, void *pivot);
  int (*destroy)(void *handle);
  int (*free_host)(void *memory);
} cusolver;

static yoke_status upload(cusolver *self) {
  return bench_cuda_write(&self->cuda, self->matrix, self->host,
                          bench_dense_bytes(&self->problem->dense));
}

static yoke_status download(cusolver *self) {
  return bench_cuda_read(&self->cuda, self->matrix, self->host,
                         bench_dense_bytes(&self->problem->dense));
}

static yoke_status restore_matrix(void *state) {
  cusolver *self = state;
  BENCH_TRY(bench_spd_copy(&self->problem->matrix, self->host));
  return self->is_resident ? upload(self) : YOKE_OK;
}

static yoke_status factor(void *state) {
  cusolver *self = state;
  int n = (int)self->problem->dense.n, pivot = 0;
  if (!self->is_resident)
    BENCH_TRY(upload(self));
  BENCH_TRY(bench_cuda_status(self->factor(self->handle, LOWER, n, self->matrix, n, self->workspace,
                                           self->workspace_elements, self->pivot),
                              "cuSOLVER's POTRF"));
  BENCH_TRY(bench_cuda_read(&self->cuda, self->pivot, &pivot, sizeof pivot)); // It waits.
  if (pivot)
    return yoke_fail(YOKE_ERROR_INVALID, "the matrix is not positive definite: pivot %d", pivot);
  return self->is_resident ? YOKE_OK : download(self);
}

static yoke_status check_factor(void *state) {
  cusolver *self = state;
  BENCH_TRY(download(self));
  yoke_status status = bench_spd_check(&self->problem->matrix, self->host, &(double){0});
  return status == YOKE_OK ? status : yoke_fail(status, "cusolver: %s", yoke_last_error());
}

static void close_runner(void *state) {
  cusolver *self = state;
  if (self->handle)
    self->destroy(self->handle);
  if (self->host)
    self->free_host(self->host);
  bench_cuda_close(&self->cuda);
  free(self);
}

static yoke_status allocate(cusolver *self) {
  const bench_dense *dense = &self->problem->dense;
  bench_cuda *cuda = &self->cuda;
  int (*pin)(void **out_memory, size_t size);
  int (*measure)(void *handle, int triangle, int n, void *matrix, int leading, int *out_elements);
  BENCH_TRY(bench_cuda_find(cuda, "cudaMallocHost", &pin));
  BENCH_TRY(bench_cuda_find(cuda, "cudaFreeHost", &self->free_host));
  BENCH_TRY(bench_cuda_find(cuda,
                            dense->precision == YOKE_F32 ? "cusolverDnSpotrf_bufferSize"
                                                         : "cusolverDnDpotrf_bufferSize",
                            &measure));
  BENCH_TRY(bench_cuda_status(pin(&self->host, bench_dense_bytes(dense)), "cudaMallocHost"));
  BENCH_TRY(bench_cuda_place(cuda, NULL, bench_dense_bytes(dense), &self->matrix));
  BENCH_TRY(bench_cuda_place(cuda, NULL, sizeof(int), &self->pivot));
  int n = (int)dense->n;
  BENCH_TRY(bench_cuda_status(
      measure(self->handle, LOWER, n, self->matrix, n, &self->workspace_elements), "cuSOLVER"));
  return bench_cuda_place(cuda, NULL, (size_t)self->workspace_elements * dense->element_size,
                          &self->workspace);
}

yoke_status bench_open_cusolver_cholesky(const void *problem, bench_setup setup,
                                         bench_runner *out_runner) {
  (void)setup;
  const bench_dense *dense = &((const bench_cholesky *)problem)->dense;
  cusolver *self = calloc(1, sizeof *self);
  *out_runner = (bench_runner){.state = self,
                               .prepare = restore_matrix,
                               .run = factor,
                               .check = check_factor,
                               .close = close_runner};
  if (!self)
    return bench_out_of_memory();
  *self = (cusolver){problem, dense->session->options.resident, .handle = NULL};
  int (*create)(void **out_handle);
  BENCH_TRY(bench_cuda_open(dense->session, &self->cuda));
  BENCH_TRY(bench_cuda_load_solver(&self->cuda));
  BENCH_TRY(bench_cuda_find(&self->cuda, "cusolverDnCreate", &create));
  BENCH_TRY(bench_cuda_find(&self->cuda, "cusolverDnDestroy", &self->destroy));
  BENCH_TRY(bench_cuda_find(&self->cuda,
                            dense->precision == YOKE_F32 ? "cusolverDnSpotrf" : "cusolverDnDpotrf",
                            &self->factor));
  BENCH_TRY(bench_cuda_status(create(&self->handle), "cusolverDnCreate"));
  return allocate(self);
}
