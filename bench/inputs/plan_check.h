// Checks schedules by the planner's contract, sharing no code with the planner.
#ifndef YOKE_BENCH_INPUTS_PLAN_CHECK_H
#define YOKE_BENCH_INPUTS_PLAN_CHECK_H

#include "bench/inputs/dagbench.h"
#include "scheduler/plan/planner/planner.h"

// NULL, or the first rule that the schedule breaks: able devices, one task at a time, transfers and
// their turns on a bus, the order and the makespan. Capacity is a wish, and is not checked.
const char *plan_check(const yk_problem *problem, const yk_schedule *schedule);

// The same in a DAGBench file's own terms, so that a wrong translation of it shows too.
const char *plan_check_dagbench(const dagbench_graph *graph, const yk_schedule *schedule);

// The longer of the critical path and the work per able device, with each task at its fastest and
// transfers free. NAN when out of memory.
double plan_lower_bound(const yk_problem *problem);

double plan_task_seconds(const yk_problem *problem, uint32_t task, uint32_t device);

// The device that a value crosses from.
uint32_t plan_origin(const yk_schedule *schedule, const yk_value *value);

// Whether a memory has a value without a transfer.
bool plan_is_resident(const yk_problem *problem, const yk_schedule *schedule, const yk_value *value,
                      uint32_t memory);

#endif
