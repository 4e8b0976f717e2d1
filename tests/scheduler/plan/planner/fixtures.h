// Problems and plans for the planner's tests. Each function fails the test if it cannot do its job.
#ifndef YOKE_TESTS_SCHEDULER_PLAN_PLANNER_FIXTURES_H
#define YOKE_TESTS_SCHEDULER_PLAN_PLANNER_FIXTURES_H

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>

#include "bench/inputs/plan_check.h"
#include "bench/inputs/plan_problem.h"

// A schedule that has passed plan_check.
yk_schedule checked_plan(const plan_problem *owner, yk_planner_options options);

void discard(plan_problem *owner, yk_schedule *schedule);

// Devices with memories of their own and equal links, and one class of task, which takes
// `seconds[device]`. There is room for 4096 tasks, values and inputs, and for a second class.
plan_problem small_machine(uint32_t devices, const double *seconds, yk_link link);

// Adds a task of class 0 that makes a value of `bytes`, which it returns. It reads `input` unless
// that is YK_NO_TASK.
uint32_t add_step(plan_problem *owner, uint32_t input, double bytes);

uint32_t tasks_on(const plan_problem *owner, const yk_schedule *schedule, uint32_t device);

// Uses every feature of yk_problem but capacity: unable devices, shared memories, values that exist
// already, repeated inputs, wide joins, ties, and tasks and values of no size.
plan_problem random_problem(unsigned seed);

// The number of seeds for a property test: many more with YOKE_TEST_LONG=1.
unsigned seed_count(unsigned usual);

#endif
