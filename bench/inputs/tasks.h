// A graph of one-work-item tasks, each of which updates a small block, run by yoke, by StarPU or by
// a bare loop. The workloads `overhead` and `taskgraph` describe one.
#ifndef YOKE_BENCH_INPUTS_TASKS_H
#define YOKE_BENCH_INPUTS_TASKS_H

#include "bench/harness/spin.h"

enum {
  BENCH_MAX_INPUTS = 4,
  BENCH_BLOCK_WORDS = 2,
  BENCH_TASK_KERNELS = BENCH_TICKS
};

typedef struct bench_task {
  uint32_t block;
  uint32_t iterations;
  int priority; // For StarPU, which does not work it out.
  // The tasks it follows. It reads the blocks of the last BENCH_MAX_INPUTS, and waits for the rest
  // through explicit edges.
  uint32_t predecessor_count;
  const uint32_t *predecessors;
} bench_task;

typedef struct bench_tasks {
  bench_session *session;
  // Every task is a tick, which takes only its block and has no predecessors but the
  // earlier tasks of that block. Otherwise each is a `task_N` of spin.cl.
  bool ticks;
  size_t task_count, block_count;
  double mean_seconds;
  bench_task *tasks;
} bench_tasks;

// Makes room for the tasks, zeroed. Close it in any case.
yoke_status bench_tasks_open(bench_tasks *graph);
void bench_tasks_close(bench_tasks *graph);

static inline size_t bench_task_input_count(const bench_task *task) {
  return BENCH_MIN(task->predecessor_count, BENCH_MAX_INPUTS);
}

static inline size_t bench_task_edge_count(const bench_task *task) {
  return task->predecessor_count - bench_task_input_count(task);
}

static inline size_t bench_task_input(const bench_tasks *graph, const bench_task *task,
                                      size_t input) {
  return graph->tasks[task->predecessors[bench_task_edge_count(task) + input]].block;
}

static inline size_t bench_task_kernel(const bench_tasks *graph, size_t index) {
  return graph->ticks ? index / graph->block_count % BENCH_TICKS
                      : bench_task_input_count(&graph->tasks[index]);
}

// NULL beyond the graph's last kernel.
const char *bench_tasks_function(const bench_tasks *graph, size_t kernel);

// Compares the blocks, which follow each other in `words` and began as zeros, with what `runs` runs
// give on the host. `who` computed them.
yoke_status bench_tasks_check(const bench_tasks *graph, const char *who, size_t runs,
                              const uint32_t *words);

#endif
