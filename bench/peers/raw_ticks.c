// The peer `raw` of workload `overhead`: a bare loop on the strongest device, with an explicit
// local size, no events and one finish, that sets an argument only when it changes.
#include "bench/harness/raw.h"
#include "bench/harness/spin.h"
#include "bench/inputs/tasks.h"
#include "bench/peers/peers.h"

#include <stdlib.h>

typedef struct raw_runner {
  const bench_tasks *problem;
  bench_queue queue;
  cl_kernel kernel;
  cl_mem *blocks;
  size_t runs;
} raw_runner;

static yoke_status run_loop(void *state) {
  raw_runner *self = state;
  const size_t one = 1;
  cl_int error = CL_SUCCESS;
  cl_mem bound = NULL;
  for (size_t i = 0; i < self->problem->task_count && error == CL_SUCCESS; i++) {
    cl_mem block = self->blocks[self->problem->tasks[i].block];
    if (block != bound)
      error = clSetKernelArg(self->kernel, 0, sizeof block, &block);
    bound = block;
    if (error == CL_SUCCESS)
      error = clEnqueueNDRangeKernel(self->queue.queue, self->kernel, 1, NULL, &one, &one, 0, NULL,
                                     NULL);
  }
  self->runs++;
  return bench_opencl(error == CL_SUCCESS ? clFinish(self->queue.queue) : error, "a raw launch");
}

static yoke_status check_blocks(void *state) {
  raw_runner *self = state;
  uint32_t *words = calloc(self->problem->block_count, BENCH_BLOCK_WORDS * sizeof *words);
  yoke_status status = words ? YOKE_OK : bench_out_of_memory();
  for (size_t i = 0; i < self->problem->block_count && status == YOKE_OK; i++)
    status = bench_queue_read(&self->queue, &words[i * BENCH_BLOCK_WORDS], self->blocks[i],
                              sizeof *words);
  if (status == YOKE_OK)
    status = bench_tasks_check(self->problem, "raw", self->runs, words);
  free(words);
  return status;
}

static void close_runner(void *state) {
  raw_runner *self = state;
  for (size_t i = 0; self->blocks && i < self->problem->block_count; i++)
    bench_release_memory(self->blocks[i]);
  bench_release_kernel(self->kernel);
  bench_queue_close(&self->queue);
  free(self->blocks);
  free(self);
}

yoke_status bench_open_raw_ticks(const void *problem, bench_setup setup, bench_runner *out_runner) {
  (void)setup;
  const bench_tasks *graph = problem;
  raw_runner *self = calloc(1, sizeof *self);
  *out_runner =
      (bench_runner){.state = self, .run = run_loop, .check = check_blocks, .close = close_runner};
  if (!self)
    return bench_out_of_memory();
  *self = (raw_runner){graph, .blocks = calloc(graph->block_count, sizeof *self->blocks)};
  if (!self->blocks)
    return bench_out_of_memory();
  BENCH_TRY(
      bench_queue_open(graph->session, bench_strongest_device(graph->session, 0), &self->queue));
  const uint32_t zeros[BENCH_BLOCK_WORDS] = {0};
  for (size_t i = 0; i < graph->block_count; i++)
    BENCH_TRY(bench_queue_allocate(&self->queue, sizeof zeros, zeros, &self->blocks[i]));
  return bench_queue_build(&self->queue, bench_spin_source, bench_tasks_function(graph, 0), NULL,
                           &self->kernel);
}
