// Workload `taskgraph`: a DAGBench graph, run on the real devices with kernels of its tasks'
// lengths. The file's network and its dependencies' sizes play no part.
#include "bench/harness/raw.h"
#include "bench/harness/report.h"
#include "bench/harness/spin.h"
#include "bench/inputs/dagbench.h"
#include "bench/inputs/tasks.h"
#include "bench/peers/peers.h"
#include "bench/workloads/task_runner.h"

#include <math.h>
#include <stdlib.h>

enum {
  DEFAULT_TASK_MICROSECONDS = 500,
  PRIORITY_LEVELS = 1 << 30
};

// Scales the costs so that the mean task takes the wanted time on the strongest device.
static yoke_status set_lengths(const dagbench_graph *file, bench_tasks *graph) {
  bench_session *session = graph->session;
  double seconds =
      1e-6 * (double)bench_or(session->options.task_microseconds, DEFAULT_TASK_MICROSECONDS);
  double rate, mean_cost = 0;
  BENCH_TRY(bench_spin_rate(session, bench_strongest_device(session, 0), &rate));
  for (size_t i = 0; i < file->task_count; i++)
    mean_cost += file->tasks[i].cost / file->task_count;
  for (size_t i = 0; i < file->task_count && mean_cost > 0; i++) {
    double length = file->tasks[i].cost / mean_cost * seconds;
    if (length * rate > UINT32_MAX)
      return yoke_fail(
          YOKE_ERROR_INVALID,
          "task %s would take %.3g s, and the limit is %.3g s; use a smaller --task-us",
          file->tasks[i].name, length, UINT32_MAX / rate);
    graph->tasks[i].iterations = (uint32_t)round(length * rate);
  }
  graph->mean_seconds = seconds;
  bench_set_number(session->report, "task_seconds", seconds);
  return YOKE_OK;
}

// A task's priority is the length of the longest path that starts with it.
static yoke_status set_priorities(bench_tasks *graph) {
  double *paths = calloc(graph->task_count, sizeof *paths), longest = 0;
  if (!paths)
    return bench_out_of_memory();
  for (size_t i = graph->task_count; i-- > 0;) {
    const bench_task *task = &graph->tasks[i];
    paths[i] += 1.0 + task->iterations;
    longest = fmax(longest, paths[i]);
    for (size_t j = 0; j < task->predecessor_count; j++)
      paths[task->predecessors[j]] = fmax(paths[task->predecessors[j]], paths[i]);
  }
  for (size_t i = 0; i < graph->task_count; i++)
    graph->tasks[i].priority = (int)(paths[i] / longest * PRIORITY_LEVELS);
  free(paths);
  return YOKE_OK;
}

// `sources` has room for every dependency.
static yoke_status run_comparison(const dagbench_graph *file, uint32_t *sources,
                                  bench_tasks *graph) {
  if (!file->task_count)
    return yoke_fail(YOKE_ERROR_INVALID, "%s has no tasks", graph->session->options.graph);
  BENCH_TRY(bench_tasks_open(graph));
  for (size_t i = 0; i < file->dependency_count; i++)
    sources[i] = file->dependencies[i].source;
  for (uint32_t i = 0; i < file->task_count; i++) {
    size_t first = file->first_dependency[i], end = file->first_dependency[i + 1];
    graph->tasks[i] = (bench_task){
        .block = i, .predecessor_count = (uint32_t)(end - first), .predecessors = sources + first};
  }
  bench_set_count(graph->session->report, "nodes", file->task_count);
  BENCH_TRY(set_lengths(file, graph));
  BENCH_TRY(set_priorities(graph));
  bench_comparison comparison = {
      .problem = graph,
      .open = bench_open_task_replay,
      .peers = {{"starpu", bench_open_starpu_tasks, false}},
  };
  return bench_compare(graph->session, &comparison);
}

static yoke_status run_taskgraph(bench_session *session) {
  dagbench_graph file;
  if (!session->options.graph)
    return yoke_fail(YOKE_ERROR_INVALID, "taskgraph needs --graph FILE.json");
  if (!dagbench_read(session->options.graph, &file))
    return yoke_fail(YOKE_ERROR_INVALID, "%s", file.error);
  bench_tasks graph = {session, .task_count = file.task_count, .block_count = file.task_count};
  uint32_t *sources = calloc((size_t)file.dependency_count + 1, sizeof *sources);
  yoke_status status = sources ? run_comparison(&file, sources, &graph) : bench_out_of_memory();
  bench_tasks_close(&graph);
  free(sources);
  dagbench_free(&file);
  return status;
}

const bench_workload bench_taskgraph_workload = {
    .name = "taskgraph",
    .summary = "Runs a DAGBench graph with kernels of its tasks' lengths.",
    .kind = BENCH_SCALING,
    .flags = {{"graph", "a DAGBench file"},
              {"task-us", "the mean task's microseconds on the strongest device (500)"}},
    .run = run_taskgraph,
};
