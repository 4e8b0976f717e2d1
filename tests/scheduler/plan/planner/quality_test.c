// How short the plans are: against HEFT, and when followed with costs that turn out wrong.
#include "tests/scheduler/plan/planner/fixtures.h"

#include <stdio.h>

enum {
  MOST_TASKS = 400,
  MOST_DEVICES = 8
};

// Insertion-based HEFT (Topcuoglu, Hariri and Wu), written for plainness rather than speed.
typedef struct heft {
  const yk_problem *problem;
  double rank[MOST_TASKS], start[MOST_TASKS], end[MOST_TASKS];
  uint32_t device[MOST_TASKS];
  bool placed[MOST_TASKS];
} heft;

static void rank_tasks(heft *state) {
  const yk_problem *problem = state->problem;
  uint32_t devices = problem->device_count;
  double mean_link = 0;
  for (uint32_t i = 0; i < devices * devices; i++)
    mean_link += problem->links[i].seconds_per_byte / (devices * (devices - 1));
  for (uint32_t task = problem->task_count; task--;) {
    for (uint32_t device = 0; device < devices; device++)
      state->rank[task] += plan_task_seconds(problem, task, device) / devices;
    for (size_t i = problem->first_input[task]; i < problem->first_input[task + 1]; i++) {
      yk_value value = problem->values[problem->inputs[i]];
      state->rank[value.producer] =
          fmax(state->rank[value.producer], state->rank[task] + value.bytes * mean_link);
    }
  }
}

static double earliest_start(const heft *state, uint32_t task, uint32_t device) {
  const yk_problem *problem = state->problem;
  double start = 0, seconds = plan_task_seconds(problem, task, device);
  for (size_t i = problem->first_input[task]; i < problem->first_input[task + 1]; i++) {
    yk_value value = problem->values[problem->inputs[i]];
    yk_link link = problem->links[state->device[value.producer] * problem->device_count + device];
    start = fmax(start, state->end[value.producer] + value.bytes * link.seconds_per_byte);
  }
  for (bool moved = true; moved;) {
    moved = false;
    for (uint32_t other = 0; other < problem->task_count; other++) {
      if (state->placed[other] && state->device[other] == device && start < state->end[other] &&
          state->start[other] < start + seconds) {
        start = state->end[other];
        moved = true;
      }
    }
  }
  return start;
}

static double heft_makespan(const yk_problem *problem) {
  heft state = {.problem = problem};
  double makespan = 0;
  rank_tasks(&state);
  for (uint32_t count = 0; count < problem->task_count; count++) {
    uint32_t task = 0;
    for (uint32_t other = 0; other < problem->task_count; other++)
      if (state.placed[task] || (!state.placed[other] && state.rank[other] > state.rank[task]))
        task = other;
    state.end[task] = INFINITY;
    for (uint32_t device = 0; device < problem->device_count; device++) {
      double start = earliest_start(&state, task, device);
      double end = start + plan_task_seconds(problem, task, device);
      if (end < state.end[task])
        state.start[task] = start, state.end[task] = end, state.device[task] = device;
    }
    state.placed[task] = true;
    makespan = fmax(makespan, state.end[task]);
  }
  return makespan;
}

// HEFT's model: a value for each edge, and no contention. No two costs tie.
static plan_problem heft_problem(unsigned seed, uint32_t tasks) {
  srand48(seed);
  uint32_t devices = 2 + seed % (MOST_DEVICES - 1), reach = 4 << seed % 4;
  double bytes = pow(10, 2 * drand48() - 1);
  plan_problem owner;
  cr_assert(plan_problem_allocate(&owner, devices, tasks, tasks, 3UL * tasks, 3UL * tasks));
  for (uint32_t i = 0; i < devices * devices; i++)
    owner.links[i].seconds_per_byte = i % (devices + 1) ? 0.5 + drand48() : 0;
  for (uint32_t task = 0; task < tasks; task++) {
    plan_problem_add_task(&owner, task);
    double cost = 0.1 + drand48();
    for (uint32_t device = 0; device < devices; device++)
      owner.class_seconds[task * devices + device] = cost * (1 + device % 3 + drand48());
    for (long inputs = task ? lrand48() % 4 : 0; inputs; inputs--) {
      uint32_t producer = task - 1 - (uint32_t)(drand48() * fmin(task, reach));
      yk_value value = {.producer = producer, .bytes = bytes * drand48()};
      plan_problem_add_input(&owner, plan_problem_add_value(&owner, value));
    }
  }
  return owner;
}

// Returns the geometric mean of the makespans over HEFT's.
static double compare_with_heft(unsigned seeds, uint32_t tasks, double budget_seconds) {
  double logarithms = 0;
  for (unsigned seed = 0; seed < seeds; seed++) {
    plan_problem owner = heft_problem(seed, tasks);
    yk_schedule schedule = checked_plan(
        &owner, (yk_planner_options){.budget_seconds = budget_seconds, .budget_share = INFINITY});
    double ratio = schedule.makespan / heft_makespan(&owner.problem);
    cr_assert_leq(ratio, 1 + 1e-9, "seed %u with %u tasks: %f", seed, tasks, ratio);
    logarithms += log(ratio);
    discard(&owner, &schedule);
  }
  return exp(logarithms / seeds);
}

Test(quality, a_budget_of_a_few_passes_is_never_worse_than_heft) {
  compare_with_heft(seed_count(60), MOST_TASKS, 0.0005);
}

Test(quality, a_larger_budget_beats_heft) {
  double ratio = compare_with_heft(seed_count(30), 30, 0.02);
  cr_assert_leq(ratio, 0.92, "%f", ratio);
}

static double dagbench_makespan(const char *folder, const char *name) {
  char path[4096];
  dagbench_graph graph;
  plan_problem owner;
  snprintf(path, sizeof path, "%s/graphs/%s.json", folder, name);
  cr_assert(dagbench_read(path, &graph), "%s", graph.error);
  cr_assert(plan_problem_from_dagbench(&owner, &graph));
  yk_schedule schedule = checked_plan(&owner, plan_dagbench_options);
  cr_assert_null(plan_check_dagbench(&graph, &schedule));
  discard(&owner, &schedule);
  dagbench_free(&graph);
  return schedule.makespan;
}

Test(quality, dagbench_plans_beat_the_recorded_heft) {
  const char *folder = getenv("YOKE_TEST_DATA");
  if (!folder)
    cr_skip_test("YOKE_TEST_DATA is not set");
  char path[4096], name[128], recorded[32];
  snprintf(path, sizeof path, "%s/heft.tsv", folder);
  FILE *table = fopen(path, "r");
  cr_assert(table && fgets(name, sizeof name, table), "cannot read %s", path);
  double logarithms = 0, count = 0;
  for (; fscanf(table, "%127s %*s %*s %31s %*s", name, recorded) == 2; count++) {
    double ratio = dagbench_makespan(folder, name) / strtod(recorded, NULL);
    cr_expect_leq(ratio, 1 + 1e-7, "%s: %f", name, ratio);
    logarithms += log(ratio);
  }
  fclose(table);
  cr_assert_leq(exp(logarithms / count), 0.982, "%f", exp(logarithms / count));
}

// Each device runs its tasks strictly in order, each up to `noise` longer or shorter than planned.
// Returns the share of the devices' time spent on tasks.
static double simulate(const yk_problem *problem, const yk_schedule *schedule, double noise) {
  double *ends = calloc(problem->task_count, sizeof *ends), free_at[MOST_DEVICES] = {0};
  double busy = 0, makespan = 0;
  for (uint32_t position = 0; position < problem->task_count; position++) {
    uint32_t task = schedule->order[position], device = schedule->device[task];
    double start = free_at[device];
    for (size_t i = problem->first_input[task]; i < problem->first_input[task + 1]; i++) {
      yk_value value = problem->values[problem->inputs[i]];
      bool made = value.producer != YK_NO_TASK;
      uint32_t from = made ? schedule->device[value.producer] : value.source;
      yk_link link = problem->links[from * problem->device_count + device];
      start = fmax(start, (made ? ends[value.producer] : 0) + link.latency +
                              value.bytes * link.seconds_per_byte);
    }
    double seconds = plan_task_seconds(problem, task, device) * (1 + noise * (2 * drand48() - 1));
    ends[task] = free_at[device] = start + seconds;
    busy += seconds;
    makespan = fmax(makespan, ends[task]);
  }
  free(ends);
  return busy / makespan / (problem->device_count - 1);
}

Test(quality, cholesky_stays_efficient_when_costs_are_a_third_off) {
  srand48(1);
  for (uint32_t devices = 2; devices <= 4; devices++) {
    plan_problem owner;
    cr_assert(plan_problem_generate(&owner, PLAN_CHOLESKY, 816, devices)); // 16 x 16 tiles.
    for (uint32_t device = 0; device <= devices; device++)
      owner.devices[device].memory = 0;
    for (uint32_t i = 0; i < (devices + 1) * (devices + 1); i++)
      owner.links[i].seconds_per_byte = 0;
    yk_schedule schedule = checked_plan(&owner, plan_run_options);
    double efficiency = simulate(&owner.problem, &schedule, 1.0 / 3);
    cr_expect_geq(efficiency, 0.94, "%u devices: %f", devices, efficiency);
    discard(&owner, &schedule);
  }
}
