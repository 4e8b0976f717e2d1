#include "bench/inputs/tasks.h"

#include "bench/harness/spin.h"

#include <stdlib.h>

const char *bench_tasks_function(const bench_tasks *graph, size_t input_count) {
  static const char *const names[] = {"task_0", "task_1", "task_2", "task_3", "task_4"};
  if (graph->ticks)
    return input_count == 0 ? "tick" : NULL;
  return input_count < BENCH_COUNT(names) ? names[input_count] : NULL;
}

yoke_status bench_tasks_open(bench_tasks *graph) {
  graph->tasks = calloc(graph->task_count, sizeof *graph->tasks);
  if (!graph->tasks)
    return bench_out_of_memory();
  const char *name;
  for (size_t i = 0; (name = bench_tasks_function(graph, i)); i++) {
    BENCH_TRY(yoke_kernel_create(graph->session->runtime, bench_spin_source, name, NULL,
                                 &graph->kernels[i]));
    BENCH_TRY(yoke_kernel_build(graph->kernels[i]));
  }
  return YOKE_OK;
}

void bench_tasks_close(bench_tasks *graph) {
  for (size_t i = 0; i < BENCH_COUNT(graph->kernels); i++)
    yoke_kernel_release(graph->kernels[i]);
  free(graph->tasks);
}

// As in spin.cl.
static uint32_t mix_in(uint32_t state, uint32_t input) {
  return state * 1664525u + input;
}

static void run_on_host(const bench_tasks *graph, uint32_t *states) {
  for (uint32_t i = 0; i < graph->task_count; i++) {
    const bench_task *task = &graph->tasks[i];
    uint32_t inputs = 0, *own = &states[task->block];
    for (size_t j = 0; j < bench_task_input_count(task); j++)
      inputs = mix_in(inputs, states[bench_task_input(graph, task, j)]);
    *own = graph->ticks ? *own + 1 : mix_in(mix_in(*own, i + 1), inputs);
  }
}

yoke_status bench_tasks_check(const bench_tasks *graph, const char *who, size_t runs,
                              const uint32_t *words) {
  uint32_t *states = calloc(graph->block_count, sizeof *states);
  if (!states)
    return bench_out_of_memory();
  for (size_t run = 0; run < runs; run++)
    run_on_host(graph, states);
  yoke_status status = YOKE_OK;
  for (size_t i = 0; i < graph->block_count && status == YOKE_OK; i++)
    if (words[i * BENCH_BLOCK_WORDS] != states[i])
      status = bench_wrong("after %zu runs by %s, block %zu holds %u, not %u", runs, who, i,
                           words[i * BENCH_BLOCK_WORDS], states[i]);
  free(states);
  return status;
}
