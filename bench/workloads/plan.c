// The `plan` workload: calls the planner of real runs on a graph and a machine that are only
// described, and runs nothing. With --devices it plans a recorded graph instead.
#include "bench/harness/report.h"
#include "bench/harness/timing.h"
#include "bench/inputs/plan_check.h"
#include "bench/inputs/plan_problem.h"
#include "bench/workloads/plan_recorded.h"

#include <stdlib.h>
#include <string.h>

enum {
  DEFAULT_NODES = 45760, // Cholesky on 64 x 64 tiles.
  DEFAULT_GPUS = 8,
  MOST_NODES_TIMES_GPUS = 128 << 20,
};

static yoke_status make_plan(bench_session *session, const yk_problem *problem,
                             const yk_planner_options *options, yk_schedule *out_schedule) {
  if (!plan_schedule_allocate(out_schedule, problem->task_count))
    return bench_out_of_memory();
  double start = bench_now(), processor_start = bench_processor_seconds();
  if (!yk_plan_tasks(problem, options, out_schedule))
    return bench_out_of_memory();
  bench_set_number(session->report, "seconds", bench_now() - start);
  bench_set_number(session->report, "cpu_seconds", bench_processor_seconds() - processor_start);
  return YOKE_OK;
}

static yoke_status check_plan(bench_session *session, const yk_problem *problem,
                              const yk_schedule *schedule) {
  const char *fault = plan_check(problem, schedule);
  if (fault)
    return bench_wrong("%s", fault);
  double bound = plan_lower_bound(problem);
  bench_set_count(session->report, "nodes", problem->task_count);
  bench_set_number(session->report, "makespan", schedule->makespan);
  bench_set_number(session->report, "lower_bound", bound);
  bench_set_number(session->report, "over_bound", schedule->makespan / bound);
  return YOKE_OK;
}

typedef struct device_totals {
  double nodes, busy_seconds, bytes_in, bytes_out;
} device_totals;

// Each device has a memory of its own. `reached` marks, by value, the last one that it crossed to.
static void total_device(const yk_problem *problem, const yk_schedule *schedule, uint32_t device,
                         uint32_t *reached, device_totals *totals) {
  for (uint32_t task = 0; task < problem->task_count; task++) {
    if (schedule->device[task] != device)
      continue;
    totals[device].nodes++;
    totals[device].busy_seconds += plan_task_seconds(problem, task, device);
    for (size_t i = problem->first_input[task]; i < problem->first_input[task + 1]; i++) {
      uint32_t index = problem->inputs[i];
      const yk_value *value = &problem->values[index];
      if (reached[index] == device + 1 || plan_is_resident(problem, schedule, value, device))
        continue;
      reached[index] = device + 1;
      totals[device].bytes_in += value->bytes;
      totals[plan_origin(schedule, value)].bytes_out += value->bytes;
    }
  }
}

static void report_device(bench_session *session, const char *name, device_totals totals) {
  json_t *device = json_pack("{s:s, s:s}", "name", name, "platform", "simulation");
  bench_set_count(device, "nodes", (uint64_t)totals.nodes);
  bench_set_number(device, "busy_seconds", totals.busy_seconds);
  bench_set_number(device, "bytes_in", totals.bytes_in);
  bench_set_number(device, "bytes_out", totals.bytes_out);
  bench_set_count(device, "peak_bytes", 0); // Nothing is allocated on a described device.
  bench_set_count(device, "largest_allocation", 0);
  json_array_append_new(json_object_get(session->report, "devices"), device);
}

// Without `nodes` to name them, the devices are those of a generated problem.
static yoke_status report_devices(bench_session *session, const dagbench_node *nodes,
                                  const yk_problem *problem, const yk_schedule *schedule) {
  device_totals *totals = calloc((size_t)problem->device_count + 1, sizeof *totals);
  uint32_t *reached = calloc((size_t)problem->value_count + 1, sizeof *reached);
  bool ok = totals && reached;
  for (uint32_t device = 0; ok && device < problem->device_count; device++)
    total_device(problem, schedule, device, reached, totals);
  for (uint32_t device = 0; ok && device < problem->device_count; device++) {
    char name[32] = "host";
    if (device + 1 < problem->device_count)
      snprintf(name, sizeof name, "gpu%u", device);
    report_device(session, nodes ? nodes[device].name : name, totals[device]);
  }
  free(totals);
  free(reached);
  return ok ? YOKE_OK : bench_out_of_memory();
}

static yoke_status report_schedule(bench_session *session, const dagbench_graph *graph,
                                   const yk_problem *problem, const yk_schedule *schedule) {
  const char *fault = plan_check_dagbench(graph, schedule);
  if (fault)
    return bench_wrong("%s", fault);
  BENCH_TRY(report_devices(session, graph->nodes, problem, schedule));
  json_t *entries = json_array();
  if (json_object_set_new(session->report, "schedule", entries))
    return bench_out_of_memory();
  for (uint32_t position = 0; position < graph->task_count; position++) {
    uint32_t task = schedule->order[position], node = schedule->device[task];
    double start = schedule->start[task], end = start + plan_task_seconds(problem, task, node);
    json_t *entry = json_pack("{s:s, s:s, s:f, s:f}", "task", graph->tasks[task].name, "device",
                              graph->nodes[node].name, "start", start, "end", end);
    if (json_array_append_new(entries, entry))
      return bench_out_of_memory();
  }
  return YOKE_OK;
}

static yoke_status plan_file(bench_session *session, dagbench_graph *graph, plan_problem *owner,
                             yk_schedule *schedule) {
  const bench_options *options = &session->options;
  if (options->shape || options->nodes || options->gpus || options->runtime.devices)
    return yoke_fail(YOKE_ERROR_INVALID, "--graph gives both the tasks and the machine, so it "
                                         "does not go with --shape, --nodes, --gpus or --devices");
  if (!dagbench_read(options->graph, graph))
    return yoke_fail(YOKE_ERROR_INVALID, "%s", graph->error);
  if (!plan_problem_from_dagbench(owner, graph))
    return bench_out_of_memory();
  BENCH_TRY(make_plan(session, &owner->problem, &plan_dagbench_options, schedule));
  BENCH_TRY(check_plan(session, &owner->problem, schedule));
  return report_schedule(session, graph, &owner->problem, schedule);
}

static yoke_status find_shape(const char *name, plan_shape *out_shape) {
  *out_shape = PLAN_CHOLESKY;
  while (name && strcmp(name, plan_shape_names[*out_shape]) != 0)
    if (++*out_shape == PLAN_SHAPE_COUNT)
      return yoke_fail(YOKE_ERROR_INVALID,
                       "--shape takes cholesky, chains, fan or random, not '%s'", name);
  return YOKE_OK;
}

static yoke_status generate(const bench_options *options, plan_problem *out_owner) {
  plan_shape shape;
  BENCH_TRY(find_shape(options->shape, &shape));
  size_t nodes = bench_or(options->nodes, DEFAULT_NODES);
  size_t gpus = bench_or(options->gpus, DEFAULT_GPUS);
  if (nodes * gpus > MOST_NODES_TIMES_GPUS)
    return yoke_fail(YOKE_ERROR_INVALID, "--nodes times --gpus is over the limit of %d",
                     MOST_NODES_TIMES_GPUS);
  if (!plan_problem_generate(out_owner, shape, (uint32_t)nodes, (uint32_t)gpus))
    return bench_out_of_memory();
  return YOKE_OK;
}

static yoke_status plan_generated(bench_session *session, plan_problem *owner,
                                  yk_schedule *schedule) {
  const yk_problem *problem = &owner->problem;
  BENCH_TRY(generate(&session->options, owner));
  bench_set_text(session->report, "simulation", plan_machine_description);
  double resident = plan_process_bytes("VmRSS:");
  BENCH_TRY(make_plan(session, problem, &plan_run_options, schedule));
  bench_set_number(session->report, "bytes_per_node",
                   (plan_process_bytes("VmHWM:") - resident) / problem->task_count);
  BENCH_TRY(check_plan(session, problem, schedule));
  return report_devices(session, NULL, problem, schedule);
}

static yoke_status plan_for_devices(bench_session *session) {
  const bench_options *options = &session->options;
  plan_shape shape;
  if (options->gpus)
    return yoke_fail(YOKE_ERROR_INVALID, "--gpus describes a machine and --devices opens one, so "
                                         "they do not go together");
  BENCH_TRY(find_shape(options->shape, &shape));
  BENCH_TRY(yoke_runtime_create(&options->runtime, &session->runtime));
  bench_report_devices(session, NULL, NULL);
  return plan_recorded(session, shape, bench_or(options->nodes, DEFAULT_NODES));
}

static yoke_status run_plan(bench_session *session) {
  if (session->options.runtime.devices && !session->options.graph)
    return plan_for_devices(session);
  dagbench_graph graph = {0};
  plan_problem owner = {0};
  yk_schedule schedule = {0};
  yoke_status status = session->options.graph ? plan_file(session, &graph, &owner, &schedule)
                                              : plan_generated(session, &owner, &schedule);
  plan_schedule_free(&schedule);
  plan_problem_free(&owner);
  dagbench_free(&graph);
  return status;
}

const bench_workload bench_plan_workload = {
    .name = "plan",
    .summary =
        "Plans a graph for a described machine (a simulation) or this one, and runs nothing.",
    .kind = BENCH_PLAIN,
    .flags = {{"graph", "a DAGBench file of tasks and their machine"},
              {"shape", "or generate a graph: cholesky (the default), chains, fan or random"},
              {"nodes", "the most tasks to generate (45760)"},
              {"gpus", "the GPUs to plan the generated graph for (8)"},
              {"devices", "or record the graph through the API, and plan it for these devices"},
              {"discrete", "treat each of those as having its own memory"}},
    .run = run_plan,
};
