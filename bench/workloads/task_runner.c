#include "bench/workloads/task_runner.h"

#include "bench/harness/report.h"
#include "bench/harness/spin.h"
#include "bench/inputs/tasks.h"

#include <stdlib.h>
#include <string.h>

typedef struct task_runner {
  const bench_tasks *problem;
  bench_setup setup;
  yoke_buffer **blocks;
  yoke_runtime *runtime;
  yoke_kernel *kernels[BENCH_TASK_KERNELS];
  yoke_graph *graph;
  size_t runs;
} task_runner;

static yoke_status record_task(task_runner *self, uint32_t index) {
  const bench_task *task = &self->problem->tasks[index];
  size_t input_count = bench_task_input_count(task);
  uint32_t name = index + 1;
  yoke_arg args[3 + BENCH_MAX_INPUTS];
  size_t count = 0;
  args[count++] = yoke_whole(self->blocks[task->block], YOKE_READ_WRITE);
  if (!self->problem->ticks) {
    args[count++] = yoke_value(&task->iterations, sizeof task->iterations);
    args[count++] = yoke_value(&name, sizeof name);
  }
  for (size_t i = 0; i < input_count; i++)
    args[count++] = yoke_whole(self->blocks[bench_task_input(self->problem, task, i)], YOKE_READ);
  yoke_launch launch = {
      .kernel = self->kernels[bench_task_kernel(self->problem, index)],
      .range = {.global = {1}, .local = {1}, .work = BENCH_SPIN_OPERATIONS * task->iterations},
      .args = args,
      .arg_count = count};
  BENCH_TRY(yoke_graph_launch(self->graph, &launch, NULL));
  for (size_t i = 0; i < bench_task_edge_count(task); i++)
    BENCH_TRY(yoke_node_after(self->graph, index, task->predecessors[i]));
  return YOKE_OK;
}

static yoke_status record(task_runner *self) {
  BENCH_TRY(yoke_graph_create(self->runtime, &self->graph));
  for (uint32_t i = 0; i < self->problem->task_count; i++)
    BENCH_TRY(record_task(self, i));
  return bench_pin(self->graph, self->setup);
}

static yoke_status run_tasks(void *state) {
  task_runner *self = state;
  if (!self->graph)
    BENCH_TRY(record(self));
  self->runs++;
  return yoke_graph_run(self->graph);
}

static yoke_status forget_graph(void *state) {
  task_runner *self = state;
  yoke_graph_release(self->graph);
  self->graph = NULL;
  return YOKE_OK;
}

// The plan is the one that another timed run would follow.
static yoke_status report_prediction(task_runner *self) {
  yoke_plan *plan;
  BENCH_TRY(yoke_graph_plan(self->graph, &plan));
  bench_set_number(self->problem->session->report, "predicted_seconds", yoke_plan_seconds(plan));
  yoke_plan_release(plan);
  return YOKE_OK;
}

static yoke_status read_block(yoke_buffer *block, uint32_t *out_word) {
  void *data;
  BENCH_TRY(yoke_host_acquire(block, yoke_all(), YOKE_READ, &data));
  memcpy(out_word, data, sizeof *out_word);
  return yoke_host_release(block, yoke_all(), YOKE_READ);
}

static yoke_status check_blocks(void *state) {
  task_runner *self = state;
  if (self->setup.reported)
    BENCH_TRY(report_prediction(self));
  uint32_t *words = calloc(self->problem->block_count, BENCH_BLOCK_WORDS * sizeof *words);
  yoke_status status = words ? YOKE_OK : bench_out_of_memory();
  for (size_t i = 0; i < self->problem->block_count && status == YOKE_OK; i++)
    status = read_block(self->blocks[i], &words[i * BENCH_BLOCK_WORDS]);
  if (status == YOKE_OK)
    status = bench_tasks_check(self->problem, "yoke", self->runs, words);
  free(words);
  return status;
}

static void close_runner(void *state) {
  task_runner *self = state;
  yoke_graph_release(self->graph);
  for (size_t i = 0; self->blocks && i < self->problem->block_count; i++)
    yoke_buffer_release(self->blocks[i]);
  for (size_t i = 0; i < BENCH_COUNT(self->kernels); i++)
    yoke_kernel_release(self->kernels[i]);
  yoke_runtime_release(self->runtime);
  free(self->blocks);
  free(self);
}

yoke_status bench_open_task_replay(const void *problem, bench_setup setup,
                                   bench_runner *out_runner) {
  const bench_tasks *graph = problem;
  task_runner *self = calloc(1, sizeof *self);
  *out_runner =
      (bench_runner){.state = self, .run = run_tasks, .check = check_blocks, .close = close_runner};
  if (!self)
    return bench_out_of_memory();
  *self = (task_runner){graph, setup, .blocks = calloc(graph->block_count, sizeof *self->blocks)};
  if (!self->blocks)
    return bench_out_of_memory();
  setup.device = YOKE_ANY_DEVICE; // The nodes are pinned.
  BENCH_TRY(bench_setup_runtime(graph->session, setup, &self->runtime));
  const char *name;
  for (size_t i = 0; (name = bench_tasks_function(graph, i)); i++) {
    BENCH_TRY(yoke_kernel_create(self->runtime, bench_spin_source, name, NULL, &self->kernels[i]));
    BENCH_TRY(yoke_kernel_build(self->kernels[i]));
  }
  for (size_t i = 0; i < graph->block_count; i++)
    BENCH_TRY(yoke_buffer_create(self->runtime, BENCH_BLOCK_WORDS * sizeof(uint32_t), NULL,
                                 &self->blocks[i]));
  return YOKE_OK;
}

yoke_status bench_open_task_first_run(const void *problem, bench_setup setup,
                                      bench_runner *out_runner) {
  yoke_status status = bench_open_task_replay(problem, setup, out_runner);
  out_runner->finish = forget_graph;
  return status;
}
