// Workload `overhead`: chains of kernels so small that only the cost of launching them shows.
#include "bench/harness/host.h"
#include "bench/harness/raw.h"
#include "bench/harness/report.h"
#include "bench/harness/spin.h"
#include "bench/inputs/launches.h"
#include "bench/inputs/tasks.h"
#include "bench/peers/peers.h"
#include "bench/workloads/launch_runner.h"
#include "bench/workloads/task_runner.h"

#include <math.h>
#include <string.h>

enum {
  NODE_BYTES = 1024,        // About what a graph, or a driver's queue, spends on each.
  MAX_GRAPH_NODES = 1000000 // A longer run is about the stream's own time and memory.
};

typedef struct pattern pattern;
struct pattern {
  const char *name;
  yoke_status (*compare)(bench_session *session, const pattern *self, size_t rounds, size_t width);
  size_t default_nodes, round_launches;
  bench_wait wait;
  double kernel_seconds;
};

static yoke_status compare_tasks(bench_tasks *graph) {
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
      .fuses = true,
  };
  return bench_compare(graph->session, &comparison);
}

static yoke_status compare_replays(bench_session *session, const pattern *self, size_t rounds,
                                   size_t width) {
  bench_tasks graph = {session, .ticks = true, .task_count = rounds * self->round_launches,
                       .block_count = width};
  yoke_status status = compare_tasks(&graph);
  bench_tasks_close(&graph);
  return status;
}

static yoke_status compare_launches(bench_session *session, const pattern *self, size_t rounds,
                                    size_t width) {
  bench_launches problem = {session, rounds, self->round_launches, width, .wait = self->wait};
  if (self->wait == BENCH_WAIT_NONE && session->options.peers) // Nothing holds the bare loop back.
    BENCH_TRY(bench_require_memory((double)rounds * NODE_BYTES));
  if (self->kernel_seconds > 0) {
    double rate;
    BENCH_TRY(bench_spin_rate(session, bench_strongest_device(session, 0), &rate));
    problem.iterations = (uint32_t)ceil(rate * self->kernel_seconds);
  }
  bench_comparison comparison = {
      .problem = &problem,
      .open = bench_open_stream_launches,
      .peers = {{"raw", bench_open_raw_launches, false}},
      .fuses = bench_launches_kernel_count(&problem) > 1,
  };
  if (rounds * self->round_launches <= MAX_GRAPH_NODES)
    comparison.extra = (bench_implementation){"graph_seconds", bench_open_graph_launches, false};
  return bench_compare(session, &comparison);
}

static const pattern patterns[] = {
    {"replay", compare_replays, 10000, 1, BENCH_WAIT_NONE, 0},
    {"eager", compare_launches, 10000, 1, BENCH_WAIT_NONE, 0},
    {"round-trip", compare_launches, 2000, 1, BENCH_WAIT_READ, 0},
    {"solver", compare_launches, 8000, 8, BENCH_WAIT_READ, 0},
    {"long", compare_launches, 20, 1, BENCH_WAIT_FINISH, 0.002},
};

static void report_per_launch(bench_session *session, const char *key, const json_t *seconds,
                              size_t nodes) {
  if (seconds)
    bench_set_number(bench_section(session, "per_launch"), key,
                     json_number_value(seconds) / (double)nodes);
}

static yoke_status run_pattern(bench_session *session, const pattern *self) {
  const size_t rounds =
      bench_divide_up(bench_or(session->options.nodes, self->default_nodes), self->round_launches);
  const size_t nodes = rounds * self->round_launches;
  const size_t width = BENCH_MIN(bench_or(session->options.width, 1), rounds);
  json_t *report = session->report;
  bench_set_text(report, "pattern", self->name);
  bench_set_count(report, "nodes", nodes);
  bench_set_count(report, "width", width);
  BENCH_TRY(self->compare(session, self, rounds, width));
  report_per_launch(session, "seconds", json_object_get(report, "seconds"), nodes);
  report_per_launch(session, "unfused_seconds", json_object_get(report, "unfused_seconds"), nodes);
  report_per_launch(session, "graph_seconds", json_object_get(report, "graph_seconds"), nodes);
  report_per_launch(session, "raw_seconds",
                    json_object_get(json_object_get(report, "peers"), "raw"), nodes);
  return YOKE_OK;
}

static yoke_status run_overhead(bench_session *session) {
  const char *name = session->options.pattern;
  for (size_t i = 0; i < BENCH_COUNT(patterns); i++)
    if (!name || !strcmp(name, patterns[i].name))
      return run_pattern(session, &patterns[i]);
  return yoke_fail(YOKE_ERROR_INVALID,
                   "--pattern takes replay, eager, round-trip, solver or long, not '%s'", name);
}

const bench_workload bench_overhead_workload = {
    .name = "overhead",
    .summary = "Runs chains of tiny kernels, to show the cost of a launch.",
    .kind = BENCH_SCALING,
    .flags = {{"pattern", "replay (the default), eager, round-trip, solver or long"},
              {"nodes", "the kernels in all (10000; round-trip 2000, solver 8000, long 20)"},
              {"width", "the independent chains (1)"}},
    .run = run_overhead,
};
