// Facts about a problem that hold for every plan of it.
#pragma once

#include "scheduler/plan/planner/problem.h"
#include "scheduler/plan/planner/scratch.h"

#define YK_NO_DEVICE UINT32_MAX
#define YK_NOT_SHARED UINT32_MAX

// Ways to sum up a task's seconds on the able devices.
typedef enum yk_task_cost {
  YK_COST_FASTEST,
  YK_COST_MEAN,
  YK_COST_HARMONIC_MEAN,
  YK_COST_COUNT
} yk_task_cost;

typedef struct yk_class_facts {
  uint32_t task_count, able_count;
  double seconds[YK_COST_COUNT];
} yk_class_facts;

typedef struct yk_device_facts {
  uint64_t memory_mates; // A bit for each of the first 64 devices that shares its memory.
  double shortest_task;
  double work;      // The seconds of all the tasks that it is able to run.
  double alone;     // A rough length of the plan in which it runs them all.
  uint32_t choices; // How many of them another device could run too.
} yk_device_facts;

typedef struct yk_survey {
  const yk_problem *problem;
  yk_class_facts *classes;
  yk_device_facts *devices;
  // By value: its number among the values that are read more than once, or YK_NOT_SHARED. Only for
  // those must a plan remember which memories they have reached.
  uint32_t *shared_index;
  uint32_t class_count, shared_count;
  uint32_t choices; // The tasks with more than one able device.
  size_t most_inputs;
  double shortest_transfer;
  yk_link mean_link; // Between two different devices.
  // The best device to run the graph alone, or YK_NO_DEVICE if none is able to run most of it.
  uint32_t favourite;
} yk_survey;

// False when out of memory.
bool yk_survey_init(yk_survey *survey, const yk_problem *problem, yk_scratch *scratch);

typedef struct yk_path_weights {
  yk_task_cost cost;
  double link_weight; // An edge counts this many times its mean transfer.
} yk_path_weights;

// Gives each task the length of the longest path from its start to the end of the graph.
void yk_survey_paths(const yk_survey *survey, const yk_path_weights *weights, double *out_lengths);

// No plan is shorter. `paths` are those at the fastest cost with free links.
double yk_survey_lower_bound(const yk_survey *survey, const double *paths);

// By device.
static inline const double *yk_task_seconds(const yk_problem *problem, uint32_t task) {
  return problem->class_seconds + (size_t)problem->task_class[task] * problem->device_count;
}

static inline yk_link yk_link_between(const yk_problem *problem, uint32_t from, uint32_t to) {
  return problem->links[(size_t)from * problem->device_count + to];
}
