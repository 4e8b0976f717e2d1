// Problems for the planner: read from a DAGBench graph, or generated for a described machine.
#ifndef YOKE_BENCH_INPUTS_PLAN_PROBLEM_H
#define YOKE_BENCH_INPUTS_PLAN_PROBLEM_H

#include "bench/inputs/dagbench.h"
#include "scheduler/plan/planner/planner.h"

// Owns the arrays that `problem` points to.
typedef struct plan_problem {
  yk_problem problem;
  yk_planner_device *devices;
  yk_link *links;
  uint32_t *task_class, *inputs;
  double *class_seconds;
  yk_value *values;
  size_t *first_input;
} plan_problem;

// The functions that make a problem return false when out of memory. Free it either way.
void plan_problem_free(plan_problem *owner);

// Room for a problem with no tasks or values yet. Each device has an unlimited memory of its own.
bool plan_problem_allocate(plan_problem *out_owner, uint32_t devices, size_t classes, size_t tasks,
                           size_t values, size_t inputs);

// Each returns the index of what it adds. Inputs belong to the task added last.
uint32_t plan_problem_add_task(plan_problem *owner, uint32_t task_class);
uint32_t plan_problem_add_value(plan_problem *owner, yk_value value);
void plan_problem_add_input(plan_problem *owner, uint32_t value);

// Like those of real runs.
extern const yk_planner_options plan_run_options;
// For exact costs, and a plan well within a second.
extern const yk_planner_options plan_dagbench_options;

// Tasks and devices keep their indices.
bool plan_problem_from_dagbench(plan_problem *out_owner, const dagbench_graph *graph);

typedef enum plan_shape {
  PLAN_CHOLESKY, // Of the most tiles that give at most the number of tasks asked for.
  PLAN_CHAINS,   // Sixteen independent ones.
  PLAN_FAN,      // One task, read by all the others, which the last one gathers.
  PLAN_RANDOM,   // Each task reads three earlier ones from anywhere in the graph.
  PLAN_SHAPE_COUNT
} plan_shape;

extern const char *const plan_shape_names[PLAN_SHAPE_COUNT];
extern const char plan_machine_description[];

// The devices are `gpus` equal GPUs and then the host, which holds the data and runs nothing.
bool plan_problem_generate(plan_problem *out_owner, plan_shape shape, uint32_t tasks,
                           uint32_t gpus);

// False when out of memory. Free the schedule either way.
bool plan_schedule_allocate(yk_schedule *out_schedule, uint32_t tasks);
void plan_schedule_free(yk_schedule *schedule);

#endif
