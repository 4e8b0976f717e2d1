// A recipe's plan for this machine: the planner's problem is put together here, and its answer
// kept.
#ifndef YOKE_SCHEDULER_PLAN_H
#define YOKE_SCHEDULER_PLAN_H

#include "scheduler/dependencies.h"

// Nodes that cost the same.
typedef struct yk_class {
  yk_kernel *kernel; // NULL for those that need no device.
  double work;
  uint64_t able;
  size_t node_count;
} yk_class;

// Immutable. In its arrays the host is the device after the last.
typedef struct yk_plan {
  yk_refcount refcount;
  yk_schedule schedule;
  uint32_t *node_class;
  YK_ARRAY(yk_class) classes;
  double *class_seconds;
  yk_dependencies dependencies; // Only if asked for.
  size_t device_count;          // With the host.
  unsigned losses;              // Of the scheduler, when it was made.
  bool is_guess;                // Some class had not been measured on a device that got it.
  bool moves_inputs;            // Where the data lay may have swayed it.
  double planning_seconds;
} yk_plan;

// What a plan is made from, taken on the loop so that any thread can make it.
typedef struct yk_plan_request {
  yk_scheduler *scheduler;
  const yk_recipe *recipe;
  size_t slot_count;
  yk_origin *origins;
  yk_planner_device devices[YOKE_MAX_DEVICES + 1];
  yk_planner_options options;
  unsigned losses;
  bool keeps_dependencies;
} yk_plan_request;

// The recipe's kernels are built.
yoke_status yk_plan_create(const yk_plan_request *request, yk_plan **out_plan);
void yk_plan_release(yk_plan *plan);

// How far the costs have moved since, as a fraction, on the device where that is most. For the
// loop.
double yk_plan_drift(const yk_plan *plan, const yk_scheduler *scheduler);

static inline double yk_plan_node_seconds(const yk_plan *plan, yoke_node node) {
  return plan
      ->class_seconds[plan->node_class[node] * plan->device_count + plan->schedule.device[node]];
}

#endif
