// Workload `overhead`: chains of kernels so small that only the cost of launching them shows.
#include "bench/harness/host.h"
#include "bench/harness/report.h"
#include "bench/inputs/tasks.h"
#include "bench/peers/peers.h"
#include "bench/workloads/task_runner.h"

enum {
  DEFAULT_NODES = 10000,
  NODE_BYTES = 1024 // About what a runner spends on each.
};

static yoke_status run_comparison(bench_tasks *graph) {
  BENCH_TRY(bench_require_memory((double)graph->task_count * NODE_BYTES *
                                 (1 + bench_copies(graph->session, 2))));
  BENCH_TRY(bench_tasks_open(graph));
  for (size_t i = 0; i < graph->task_count; i++)
    graph->tasks[i].block = (uint32_t)(i % graph->block_count);
  bench_comparison comparison = {
      .problem = graph,
      .open = bench_open_task_replay,
      .peers = {{"raw", bench_open_raw_ticks, false}, {"starpu", bench_open_starpu_tasks, false}},
      .extra = {"first_seconds", bench_open_task_first_run, false},
  };
  return bench_compare(graph->session, &comparison);
}

static yoke_status run_overhead(bench_session *session) {
  size_t nodes = bench_or(session->options.nodes, DEFAULT_NODES);
  size_t width = BENCH_MIN(bench_or(session->options.width, 1), nodes);
  bench_set_count(session->report, "nodes", nodes);
  bench_set_count(session->report, "width", width);
  bench_tasks graph = {session, .ticks = true, .task_count = nodes, .block_count = width};
  yoke_status status = run_comparison(&graph);
  bench_tasks_close(&graph);
  return status;
}

const bench_workload bench_overhead_workload = {
    .name = "overhead",
    .summary = "Replays chains of tiny kernels, to show the cost of a node.",
    .kind = BENCH_SCALING,
    .flags = {{"nodes", "the kernels in all (10000)"}, {"width", "the independent chains (1)"}},
    .run = run_overhead,
};
