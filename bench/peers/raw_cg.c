// The peer `raw` of workload `cg`: a bare loop on the strongest device, with no events and a
// blocking read. Each launch has a kernel of its own, whose arguments are set once.
#include "bench/harness/raw.h"
#include "bench/inputs/cg.h"
#include "bench/peers/peers.h"

#include <stdlib.h>

typedef struct raw_solver {
  const bench_cg *problem;
  bench_queue queue;
  cl_mem arrays[BENCH_CG_ARRAYS];
  cl_kernel kernels[BENCH_CG_LAUNCHES];
  size_t global_sizes[BENCH_CG_LAUNCHES];
  bench_cg_outcome outcome;
} raw_solver;

static yoke_status step(void *state, size_t first, size_t end, double *out_rho) {
  const raw_solver *self = state;
  const size_t group = BENCH_CG_GROUP;
  cl_int error = CL_SUCCESS;
  for (size_t i = first; i < end && error == CL_SUCCESS; i++)
    error = clEnqueueNDRangeKernel(self->queue.queue, self->kernels[i], 1, NULL,
                                   &self->global_sizes[i], &group, 0, NULL, NULL);
  BENCH_TRY(bench_opencl(error, "a raw launch"));
  return bench_queue_read(&self->queue, out_rho, self->arrays[BENCH_CG_SCALARS], sizeof *out_rho);
}

static yoke_status solve(void *state) {
  raw_solver *self = state;
  return bench_cg_solve(self->problem, step, self, &self->outcome);
}

static yoke_status check_solution(void *state) {
  const raw_solver *self = state;
  const size_t bytes = self->problem->matrix.n * sizeof(double);
  double *x = malloc(bytes), residual;
  yoke_status status = x ? bench_queue_read(&self->queue, x, self->arrays[BENCH_CG_X], bytes)
                         : bench_out_of_memory();
  if (status == YOKE_OK)
    status = bench_cg_check(self->problem, "raw", self->outcome, x, &residual);
  free(x);
  return status;
}

static void close_solver(void *state) {
  raw_solver *self = state;
  for (size_t i = 0; i < BENCH_CG_LAUNCHES; i++)
    bench_release_kernel(self->kernels[i]);
  for (size_t i = 0; i < BENCH_CG_ARRAYS; i++)
    bench_release_memory(self->arrays[i]);
  bench_queue_close(&self->queue);
  free(self);
}

static yoke_status open_launch(raw_solver *self, size_t index) {
  const bench_cg_launch *launch = &bench_cg_launches[index];
  self->global_sizes[index] = bench_cg_global_size(self->problem, launch);
  BENCH_TRY(
      bench_queue_build(&self->queue, cg_source, launch->function, NULL, &self->kernels[index]));
  cl_int error = clSetKernelArg(self->kernels[index], 0, sizeof(cl_uint), &self->problem->matrix.n);
  for (cl_uint i = 0; i < launch->array_count && error == CL_SUCCESS; i++)
    error = clSetKernelArg(self->kernels[index], 1 + i, sizeof(cl_mem),
                           &self->arrays[launch->arrays[i].array]);
  return bench_opencl(error, "clSetKernelArg");
}

yoke_status bench_open_raw_cg(const void *problem, bench_setup setup, bench_runner *out_runner) {
  (void)setup;
  raw_solver *self = calloc(1, sizeof *self);
  *out_runner =
      (bench_runner){.state = self, .run = solve, .check = check_solution, .close = close_solver};
  if (!self)
    return bench_out_of_memory();
  self->problem = problem;
  const bench_session *session = self->problem->session;
  BENCH_TRY(
      bench_queue_open(session, bench_strongest_device(session, YOKE_DEVICE_FP64), &self->queue));
  for (bench_cg_array i = 0; i < BENCH_CG_ARRAYS; i++) {
    size_t bytes;
    const void *contents = bench_cg_contents(problem, i, &bytes);
    BENCH_TRY(bench_queue_allocate(&self->queue, bytes, contents, &self->arrays[i]));
  }
  for (size_t i = 0; i < BENCH_CG_LAUNCHES; i++)
    BENCH_TRY(open_launch(self, i));
  return YOKE_OK;
}
