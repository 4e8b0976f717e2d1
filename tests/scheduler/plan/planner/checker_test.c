// The checker that the other tests lean on must itself catch each kind of fault.
#include "tests/scheduler/plan/planner/fixtures.h"

#include <string.h>

static plan_problem owner;
static uint32_t device[3], order[3];
static double start[3];
static yk_schedule schedule = {device, start, order, 0};

// Two tasks on device 0 feed one on device 1, through a bus that is busy from 1 to 5.
static void make_valid_plan(void) {
  owner = small_machine(3, (double[]){1, 1, INFINITY}, (yk_link){0, 1});
  owner.problem.contention = true;
  uint32_t left = add_step(&owner, YK_NO_TASK, 2), right = add_step(&owner, YK_NO_TASK, 2);
  add_step(&owner, left, 0);
  plan_problem_add_input(&owner, right);
  memcpy(device, (uint32_t[]){0, 0, 1}, sizeof device);
  memcpy(order, (uint32_t[]){0, 1, 2}, sizeof order);
  memcpy(start, (double[]){0, 1, 5}, sizeof start);
  schedule.makespan = 6;
  cr_assert_null(plan_check(&owner.problem, &schedule));
}

static void expect_fault(const char *words) {
  const char *fault = plan_check(&owner.problem, &schedule);
  cr_assert(fault && strstr(fault, words), "expected '%s', got '%s'", words, fault ? fault : "");
  plan_problem_free(&owner);
}

Test(checker, each_broken_rule_is_named) {
  make_valid_plan(), device[2] = 2, expect_fault("not able");
  make_valid_plan(), start[1] = 0.5, expect_fault("overlap on a device");
  make_valid_plan(), start[2] = 3.5, expect_fault("before its input");
  make_valid_plan(), start[2] = 4.5, schedule.makespan = 5.5, expect_fault("one memory");
  make_valid_plan(), order[1] = 0, expect_fault("each task once");
  make_valid_plan(), order[1] = 2, order[2] = 1, expect_fault("depends on");
  make_valid_plan(), order[0] = 1, order[1] = 0, expect_fault("by start time");
  make_valid_plan(), schedule.makespan = 5, expect_fault("makespan");
}
