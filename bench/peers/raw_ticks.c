// The peer `raw` of workload `overhead`: a bare loop on the strongest device, with an explicit
// local size, no events and blocking reads, that sets an argument only when it changes.
#include "bench/harness/raw.h"
#include "bench/harness/spin.h"
#include "bench/inputs/launches.h"
#include "bench/inputs/tasks.h"
#include "bench/peers/peers.h"

#include <stdlib.h>

typedef struct raw_runner {
  bench_launches problem;
  bench_queue queue;
  cl_kernel kernels[BENCH_TICKS];
  cl_mem *blocks, bound[BENCH_TICKS];
  size_t runs;
} raw_runner;

static yoke_status launch_round(raw_runner *self, size_t round, cl_mem block) {
  const size_t one = 1;
  cl_int error = CL_SUCCESS;
  for (size_t i = 0; i < self->problem.round_launches && error == CL_SUCCESS; i++) {
    const size_t own = bench_launches_kernel(&self->problem, round, i);
    if (block != self->bound[own])
      error = clSetKernelArg(self->kernels[own], 0, sizeof block, &block);
    self->bound[own] = block;
    if (error == CL_SUCCESS)
      error = clEnqueueNDRangeKernel(self->queue.queue, self->kernels[own], 1, NULL, &one, &one, 0,
                                     NULL, NULL);
  }
  return bench_opencl(error, "a raw launch");
}

static yoke_status check_chain(raw_runner *self, size_t rounds, size_t chain) {
  uint32_t count = 0;
  BENCH_TRY(bench_queue_read(&self->queue, &count, self->blocks[chain], sizeof count));
  return bench_launches_check(&self->problem, "raw", self->runs, rounds, chain, count);
}

static yoke_status finish(const raw_runner *self) {
  return bench_opencl(clFinish(self->queue.queue), "clFinish");
}

static yoke_status run_loop(void *state) {
  raw_runner *self = state;
  const bench_launches *problem = &self->problem;
  for (size_t round = 0; round < problem->rounds; round++) {
    const size_t chain = round % problem->chains;
    BENCH_TRY(launch_round(self, round, self->blocks[chain]));
    if (problem->wait == BENCH_WAIT_READ)
      BENCH_TRY(check_chain(self, round + 1, chain));
    else if (problem->wait == BENCH_WAIT_FINISH)
      BENCH_TRY(finish(self));
  }
  self->runs++;
  return problem->wait == BENCH_WAIT_NONE ? finish(self) : YOKE_OK;
}

static yoke_status check_chains(void *state) {
  raw_runner *self = state;
  for (size_t chain = 0; chain < self->problem.chains; chain++)
    BENCH_TRY(check_chain(self, 0, chain));
  return YOKE_OK;
}

static void close_runner(void *state) {
  raw_runner *self = state;
  for (size_t i = 0; self->blocks && i < self->problem.chains; i++)
    bench_release_memory(self->blocks[i]);
  for (size_t i = 0; i < BENCH_TICKS; i++)
    bench_release_kernel(self->kernels[i]);
  bench_queue_close(&self->queue);
  free(self->blocks);
  free(self);
}

yoke_status bench_open_raw_launches(const void *problem, bench_setup setup,
                                    bench_runner *out_runner) {
  (void)setup;
  const bench_launches *launches = problem;
  raw_runner *self = calloc(1, sizeof *self);
  *out_runner =
      (bench_runner){.state = self, .run = run_loop, .check = check_chains, .close = close_runner};
  if (!self)
    return bench_out_of_memory();
  *self = (raw_runner){*launches, .blocks = calloc(launches->chains, sizeof *self->blocks)};
  if (!self->blocks)
    return bench_out_of_memory();
  BENCH_TRY(bench_queue_open(launches->session, bench_strongest_device(launches->session, 0),
                             &self->queue));
  const char zeros[BENCH_CHAIN_BYTES] = {0};
  for (size_t i = 0; i < launches->chains; i++)
    BENCH_TRY(bench_queue_allocate(&self->queue, sizeof zeros, zeros, &self->blocks[i]));
  for (size_t i = 0; i < bench_launches_kernel_count(launches); i++)
    BENCH_TRY(bench_queue_build(&self->queue, bench_spin_source,
                                bench_launches_function(launches, i), NULL, &self->kernels[i]));
  if (!launches->iterations)
    return YOKE_OK;
  return bench_opencl(
      clSetKernelArg(*self->kernels, 1, sizeof launches->iterations, &launches->iterations),
      "clSetKernelArg");
}

yoke_status bench_open_raw_ticks(const void *problem, bench_setup setup, bench_runner *out_runner) {
  const bench_tasks *graph = problem;
  const bench_launches launches = {graph->session, .rounds = graph->task_count, .round_launches = 1,
                                   .chains = graph->block_count};
  return bench_open_raw_launches(&launches, setup, out_runner);
}
