// The planner: a pure function from tasks, costs and a machine to a device and a time for each
// task. It calls no driver and keeps no state, so it plans for imaginary machines as for real ones.
#pragma once

#include "scheduler/plan/planner/problem.h"

typedef struct yk_planner_options {
  bool round_robin;    // Deal tasks out to the able devices in turn, in program order,
  uint32_t first_turn; // starting at this device.
  // Roughly the most seconds to spend improving the first plan: the lesser of `budget_seconds` and
  // `budget_share` of that plan's length. Effort is counted in steps, not read from a clock, so the
  // same problem always gives the same plan.
  double budget_seconds;
  double budget_share;
  // Costs are estimates: a plan on several devices must beat the best single device by this
  // fraction, or that device gets every task it is able to run.
  double margin;
} yk_planner_options;

// False when out of memory. Capacity is respected where some able device has room; nothing that a
// memory gains is taken to leave it. With no margin, contention or capacity, and the budget for one
// more pass, the plan is no longer than that of insertion-based HEFT.
bool yk_plan_tasks(const yk_problem *problem, const yk_planner_options *options,
                   yk_schedule *out_schedule);
