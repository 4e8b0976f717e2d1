// What holds for every problem.
#include "tests/scheduler/plan/planner/fixtures.h"
#include "tests/support/seed.h"

#include <string.h>

static const yk_planner_options policies[] = {
    {.round_robin = true, .first_turn = 3},
    {.margin = 0.1},
    {.budget_seconds = 0.001, .budget_share = INFINITY},
    {.budget_seconds = 0.001, .budget_share = 1, .margin = 0.03},
};

enum {
  POLICY_COUNT = sizeof policies / sizeof *policies
};

Test(property, plans_keep_the_rules_and_repeat_exactly) {
  for (unsigned seed = seed_offset(); seed < seed_offset() + seed_count(400); seed++) {
    plan_problem owner = random_problem(seed);
    size_t count = owner.problem.task_count;
    yk_schedule first = checked_plan(&owner, policies[seed % POLICY_COUNT]);
    yk_schedule second = checked_plan(&owner, policies[seed % POLICY_COUNT]);
    cr_assert(!memcmp(first.device, second.device, count * sizeof *first.device) &&
                  !memcmp(first.order, second.order, count * sizeof *first.order) &&
                  first.makespan == second.makespan,
              "seed %u", seed);
    cr_assert_geq(first.makespan, plan_lower_bound(&owner.problem) * (1 - 1e-9), "seed %u", seed);
    plan_schedule_free(&second);
    discard(&owner, &first);
  }
}

Test(property, a_budget_never_lengthens_a_plan) {
  for (unsigned seed = seed_offset(); seed < seed_offset() + seed_count(100); seed++) {
    plan_problem owner = random_problem(seed);
    yk_schedule quick = checked_plan(&owner, (yk_planner_options){0});
    yk_schedule improved = checked_plan(&owner, policies[2]);
    cr_assert_leq(improved.makespan, quick.makespan, "seed %u", seed);
    plan_schedule_free(&quick);
    discard(&owner, &improved);
  }
}

static double bytes_gained(const yk_problem *problem, const yk_schedule *schedule,
                           uint32_t memory) {
  bool *counted = calloc(problem->value_count, sizeof *counted);
  double bytes = 0;
  for (uint32_t task = 0; task < problem->task_count; task++) {
    if (problem->devices[schedule->device[task]].memory != memory)
      continue;
    bytes += problem->task_new_bytes[task];
    for (size_t i = problem->first_input[task]; i < problem->first_input[task + 1]; i++) {
      const yk_value *value = &problem->values[problem->inputs[i]];
      if (!counted[problem->inputs[i]] && !plan_is_resident(problem, schedule, value, memory))
        bytes += value->bytes;
      counted[problem->inputs[i]] = true;
    }
  }
  free(counted);
  return bytes;
}

// Device 0 is slow, but has unlimited memory and runs everything, so there is always room.
Test(property, no_memory_overflows_while_another_has_room) {
  double new_bytes[600];
  for (size_t task = 0; task < sizeof new_bytes / sizeof *new_bytes; task++)
    new_bytes[task] = (double)(task % 3);
  for (unsigned seed = seed_offset(); seed < seed_offset() + seed_count(200); seed++) {
    plan_problem owner = random_problem(seed);
    uint32_t devices = owner.problem.device_count;
    double capacity = seed % 30;
    owner.problem.task_new_bytes = new_bytes;
    for (uint32_t task = 0; task < owner.problem.task_count; task++)
      owner.class_seconds[(size_t)owner.task_class[task] * devices] = 20;
    for (uint32_t device = 0; device < devices; device++)
      owner.devices[device].capacity = owner.devices[device].memory ? capacity : INFINITY;
    yk_schedule schedule = checked_plan(&owner, policies[seed % POLICY_COUNT]);
    for (uint32_t memory = 1; memory < devices; memory++)
      cr_assert_leq(bytes_gained(&owner.problem, &schedule, memory), capacity + 1e-9, "seed %u",
                    seed);
    discard(&owner, &schedule);
  }
}

Test(property, a_graph_that_fits_nowhere_is_planned_all_the_same) {
  for (unsigned seed = seed_offset(); seed < seed_offset() + seed_count(60); seed++) {
    plan_problem owner = random_problem(seed);
    for (uint32_t device = 0; device < owner.problem.device_count; device++)
      owner.devices[device].capacity = 3;
    yk_schedule schedule = checked_plan(&owner, policies[seed % POLICY_COUNT]);
    discard(&owner, &schedule);
  }
}

// Large enough for the planner to prefetch, forget gaps and sort in several levels.
Test(property, large_graphs_keep_the_devices_busy) {
  for (plan_shape shape = 0; shape < PLAN_SHAPE_COUNT; shape++) {
    plan_problem owner;
    cr_assert(plan_problem_generate(&owner, shape, 40000, 4));
    yk_schedule schedule = checked_plan(&owner, (yk_planner_options){.margin = 0.03});
    cr_assert_leq(schedule.makespan, 1.05 * plan_lower_bound(&owner.problem), "%s",
                  plan_shape_names[shape]);
    discard(&owner, &schedule);
  }
}
