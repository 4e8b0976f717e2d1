// The peer `starpu` of workloads `overhead` and `taskgraph`.
#include "bench/harness/spin.h"
#include "bench/inputs/tasks.h"
#include "bench/peers/peers.h"
#include "bench/peers/starpu.h"

#include <stdlib.h>

typedef struct starpu_tasks {
  const bench_tasks *problem;
  bench_starpu *starpu;
  cl_kernel kernels[BENCH_STARPU_MAX_DEVICES][BENCH_TASK_KERNELS];
  uint32_t *words;
  size_t runs;
} starpu_tasks;

static cl_int enqueue_task(const bench_starpu_task *task, size_t worker, cl_command_queue queue,
                           const cl_mem *memory) {
  const starpu_tasks *self = task->user;
  cl_kernel kernel = self->kernels[worker][bench_task_kernel(self->problem, task->index)];
  const size_t one = 1;
  cl_int error = clSetKernelArg(kernel, 0, sizeof *memory, memory);
  if (!self->problem->ticks) {
    cl_uint values[] = {self->problem->tasks[task->index].iterations, (cl_uint)task->index + 1};
    for (cl_uint i = 0; i < BENCH_COUNT(values) && error == CL_SUCCESS; i++)
      error = clSetKernelArg(kernel, 1 + i, sizeof *values, &values[i]);
  }
  for (cl_uint i = 1; i < task->block_count && error == CL_SUCCESS; i++)
    error = clSetKernelArg(kernel, 2 + i, sizeof *memory, &memory[i]);
  return error != CL_SUCCESS
             ? error
             : clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, 0, NULL, NULL);
}

static yoke_status resume(void *state) {
  bench_starpu_resume(((starpu_tasks *)state)->starpu);
  return YOKE_OK;
}

static yoke_status run_tasks(void *state) {
  starpu_tasks *self = state;
  self->runs++;
  return bench_starpu_run(self->starpu, false);
}

static yoke_status pause_workers(void *state) {
  bench_starpu_pause(((starpu_tasks *)state)->starpu);
  return YOKE_OK;
}

static yoke_status check_blocks(void *state) {
  starpu_tasks *self = state;
  BENCH_TRY(bench_starpu_acquire_blocks(self->starpu, false));
  return bench_tasks_check(self->problem, "starpu", self->runs, self->words);
}

static void close_runner(void *state) {
  starpu_tasks *self = state;
  for (size_t worker = 0; worker < BENCH_STARPU_MAX_DEVICES; worker++)
    for (size_t i = 0; i < BENCH_TASK_KERNELS; i++)
      bench_release_kernel(self->kernels[worker][i]);
  bench_starpu_close(self->starpu);
  free(self);
}

static void add_task(starpu_tasks *self, size_t index) {
  const bench_task *own = &self->problem->tasks[index];
  bench_starpu_task task = {.enqueue = enqueue_task,
                            .user = self,
                            .index = index,
                            .kind = own->iterations,
                            .priority = own->priority,
                            .block_count = 1 + bench_task_input_count(own),
                            .blocks = {own->block},
                            .after_count = bench_task_edge_count(own),
                            .after = own->predecessors};
  for (size_t i = 1; i < task.block_count; i++)
    task.blocks[i] = bench_task_input(self->problem, own, i - 1);
  bench_starpu_add_task(self->starpu, &task);
}

yoke_status bench_open_starpu_tasks(const void *problem, bench_setup setup,
                                    bench_runner *out_runner) {
  (void)setup;
  const bench_tasks *graph = problem;
  const size_t block_bytes = BENCH_BLOCK_WORDS * sizeof(uint32_t);
  starpu_tasks *self = calloc(1, sizeof *self);
  *out_runner = (bench_runner){.state = self,
                               .prepare = resume,
                               .run = run_tasks,
                               .finish = pause_workers,
                               .check = check_blocks,
                               .close = close_runner};
  if (!self)
    return bench_out_of_memory();
  self->problem = graph;
  bench_starpu_job job = {0, graph->block_count, graph->task_count, graph->mean_seconds < 100e-6};
  BENCH_TRY(bench_starpu_open(graph->session, job, &self->starpu));
  void *memory = NULL;
  BENCH_TRY(bench_starpu_allocate(self->starpu, graph->block_count * block_bytes, &memory));
  self->words = memory;
  const char *name;
  for (size_t worker = 0; worker < bench_starpu_worker_count(self->starpu); worker++)
    for (size_t i = 0; (name = bench_tasks_function(graph, i)); i++)
      BENCH_TRY(bench_queue_build(bench_starpu_queue(self->starpu, worker), bench_spin_source, name,
                                  NULL, &self->kernels[worker][i]));
  for (size_t i = 0; i < graph->block_count; i++)
    bench_starpu_add_block(self->starpu, &self->words[i * BENCH_BLOCK_WORDS], block_bytes);
  for (size_t i = 0; i < graph->task_count; i++)
    add_task(self, i);
  return bench_starpu_calibrate(self->starpu, NULL, NULL, &self->runs);
}
