// The peers `raw` and `raw_fused` of workload `chain`, on the strongest device.
#include "bench/harness/raw.h"
#include "bench/inputs/chain.h"
#include "bench/peers/peers.h"

#include <stdlib.h>

typedef struct raw_chain {
  const bench_chain *problem;
  bench_queue queue;
  cl_mem values;
  cl_kernel kernels[BENCH_CHAIN_STEPS];
} raw_chain;

static yoke_status run_steps(void *state) {
  const raw_chain *self = state;
  const size_t group = BENCH_CHAIN_GROUP;
  for (size_t i = 0; i < BENCH_CHAIN_STEPS && self->kernels[i]; i++)
    BENCH_TRY(bench_opencl(clEnqueueNDRangeKernel(self->queue.queue, self->kernels[i], 1, NULL,
                                                  &self->problem->count, &group, 0, NULL, NULL),
                           "a raw launch"));
  return bench_opencl(clFinish(self->queue.queue), "clFinish");
}

static yoke_status check_steps(void *state) {
  const raw_chain *self = state;
  const bench_chain *problem = self->problem;
  const size_t bytes = problem->count * sizeof(float);
  BENCH_TRY(bench_queue_write(&self->queue, self->values, problem->input, bytes));
  BENCH_TRY(run_steps(state));
  BENCH_TRY(bench_queue_read(&self->queue, problem->output, self->values, bytes));
  return bench_chain_check(problem, self->kernels[1] ? "raw" : "raw_fused");
}

static void close_runner(void *state) {
  raw_chain *self = state;
  for (size_t i = 0; i < BENCH_CHAIN_STEPS; i++)
    bench_release_kernel(self->kernels[i]);
  bench_release_memory(self->values);
  bench_queue_close(&self->queue);
  free(self);
}

static yoke_status open_runner(const bench_chain *problem, bool is_fused,
                               bench_runner *out_runner) {
  raw_chain *self = calloc(1, sizeof *self);
  *out_runner =
      (bench_runner){.state = self, .run = run_steps, .check = check_steps, .close = close_runner};
  if (!self)
    return bench_out_of_memory();
  self->problem = problem;
  BENCH_TRY(bench_queue_open(problem->session, bench_strongest_device(problem->session, 0),
                             &self->queue));
  BENCH_TRY(bench_queue_allocate(&self->queue, problem->count * sizeof(float), problem->input,
                                 &self->values));
  for (size_t i = 0; i < (is_fused ? 1 : BENCH_CHAIN_STEPS); i++) {
    BENCH_TRY(bench_queue_build(&self->queue, bench_chain_source,
                                is_fused ? "all_steps" : bench_chain_function(i), NULL,
                                &self->kernels[i]));
    BENCH_TRY(bench_opencl(clSetKernelArg(self->kernels[i], 0, sizeof self->values, &self->values),
                           "clSetKernelArg"));
  }
  return YOKE_OK;
}

yoke_status bench_open_raw_chain(const void *problem, bench_setup setup, bench_runner *out_runner) {
  (void)setup;
  return open_runner(problem, false, out_runner);
}

yoke_status bench_open_raw_fused_chain(const void *problem, bench_setup setup,
                                       bench_runner *out_runner) {
  (void)setup;
  return open_runner(problem, true, out_runner);
}
