#include "tests/scheduler/plan/planner/fixtures.h"

#include <string.h>

yk_schedule checked_plan(const plan_problem *owner, yk_planner_options options) {
  yk_schedule schedule;
  cr_assert(plan_schedule_allocate(&schedule, owner->problem.task_count));
  cr_assert(yk_plan_tasks(&owner->problem, &options, &schedule));
  const char *fault = plan_check(&owner->problem, &schedule);
  cr_assert_null(fault, "%s (%u tasks on %u devices)", fault, owner->problem.task_count,
                 owner->problem.device_count);
  return schedule;
}

void discard(plan_problem *owner, yk_schedule *schedule) {
  plan_problem_free(owner);
  plan_schedule_free(schedule);
}

plan_problem small_machine(uint32_t devices, const double *seconds, yk_link link) {
  plan_problem owner;
  cr_assert(plan_problem_allocate(&owner, devices, 2, 4096, 4096, 4096));
  for (uint32_t from = 0; from < devices; from++) {
    owner.class_seconds[from] = seconds[from];
    for (uint32_t to = 0; to < devices; to++)
      owner.links[from * devices + to] = from == to ? (yk_link){0} : link;
  }
  return owner;
}

uint32_t add_step(plan_problem *owner, uint32_t input, double bytes) {
  uint32_t task = plan_problem_add_task(owner, 0);
  if (input != YK_NO_TASK)
    plan_problem_add_input(owner, input);
  return plan_problem_add_value(owner, (yk_value){.producer = task, .bytes = bytes});
}

uint32_t tasks_on(const plan_problem *owner, const yk_schedule *schedule, uint32_t device) {
  uint32_t count = 0;
  for (uint32_t task = 0; task < owner->problem.task_count; task++)
    count += schedule->device[task] == device;
  return count;
}

unsigned seed_count(unsigned usual) {
  const char *flag = getenv("YOKE_TEST_LONG");
  return flag && !strcmp(flag, "1") ? 50 * usual : usual;
}

static uint32_t below(uint32_t limit) {
  return (uint32_t)(drand48() * limit);
}

// Often a small whole number, zero among them, so that times coincide.
static double random_size(void) {
  return below(2) ? below(4) : 4 * drand48();
}

static void randomize_machine(plan_problem *owner, uint32_t classes) {
  uint32_t devices = owner->problem.device_count;
  owner->problem.contention = below(2);
  for (uint32_t device = 1; device < devices; device++)
    if (!below(4))
      owner->devices[device].memory = owner->devices[below(device)].memory;
  for (uint32_t from = 0; from < devices; from++) {
    for (uint32_t to = 0; to < devices; to++) {
      uint32_t source = owner->devices[from].memory, target = owner->devices[to].memory;
      double seconds_per_byte = source == target ? 0 : 0.25 * (1 + (source + 2 * target) % 3);
      if (from != to)
        owner->links[from * devices + to] = (yk_link){random_size() / 4, seconds_per_byte};
    }
  }
  for (uint32_t task_class = 0; task_class < classes; task_class++)
    for (uint32_t device = 0, able = below(devices); device < devices; device++)
      owner->class_seconds[task_class * devices + device] =
          device == able || below(4) ? random_size() : INFINITY;
}

plan_problem random_problem(unsigned seed) {
  enum {
    EXISTING_VALUES = 5,
    WIDE_JOIN = 40
  };
  srand48(seed);
  uint32_t devices = below(16) ? 1 + below(6) : 70, tasks = below(8) ? below(60) : 600;
  uint32_t classes = 1 + below(12);
  plan_problem owner;
  cr_assert(plan_problem_allocate(&owner, devices, classes, tasks, EXISTING_VALUES + 2 * tasks,
                                  (size_t)WIDE_JOIN * tasks));
  randomize_machine(&owner, classes);
  for (int i = 0; i < EXISTING_VALUES; i++) {
    yk_value value = {YK_NO_TASK, below(devices), 0, random_size(), 0};
    value.holders = below(2) ? (uint64_t)1 << below(devices) % 64 : 0;
    plan_problem_add_value(&owner, value);
  }
  for (uint32_t task = 0; task < tasks; task++) {
    plan_problem_add_task(&owner, below(classes));
    for (uint32_t inputs = below(30) ? below(4) : WIDE_JOIN; inputs; inputs--)
      plan_problem_add_input(&owner, below(owner.problem.value_count));
    for (uint32_t outputs = below(3); outputs; outputs--)
      plan_problem_add_value(&owner, (yk_value){.producer = task, .bytes = random_size()});
  }
  return owner;
}
