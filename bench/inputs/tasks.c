#include "bench/inputs/tasks.h"

#include <stdlib.h>

const char *bench_tasks_function(const bench_tasks *graph, size_t kernel) {
  static const char *const names[] = {"task_0", "task_1", "task_2", "task_3", "task_4"};
  return graph->ticks                  ? bench_tick_name(kernel)
         : kernel < BENCH_COUNT(names) ? names[kernel]
                                       : NULL;
}

yoke_status bench_tasks_open(bench_tasks *graph) {
  graph->tasks = calloc(graph->task_count, sizeof *graph->tasks);
  return graph->tasks ? YOKE_OK : bench_out_of_memory();
}

void bench_tasks_close(bench_tasks *graph) {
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
    *own = graph->ticks ? *own + 1 + (uint32_t)bench_task_kernel(graph, i)
                        : mix_in(mix_in(*own, i + 1), inputs);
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
