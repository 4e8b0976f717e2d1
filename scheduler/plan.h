// A recipe's plan for this machine: the planner's problem is put together here, and its answer
// kept.
#ifndef YOKE_SCHEDULER_PLAN_H
#define YOKE_SCHEDULER_PLAN_H

#include "scheduler/dependencies.h"
#include "scheduler/lifetimes.h"
#include "scheduler/split/expansion.h"

// Nodes that cost the same.
typedef struct yk_class {
  yk_kernel *kernel; // NULL for those that need no device.
  double work;
  uint64_t able;
  uint64_t offered; // Those of the able that the planner may choose from.
  size_t node_count;
} yk_class;

// Immutable but for its spares. In its arrays the host is the device after the last.
typedef struct yk_plan {
  yk_refcount refcount;
  // With split launches, the nodes below are those of the expansion's recipe.
  yk_cuts cuts;
  yk_expansion expansion;
  // The loop's own: data for the expansion's slots, a set after a set, from runs that have ended. A
  // slot that has a stand-in has NULL.
  YK_ARRAY(yk_data *) spare_partials;
  yk_schedule schedule;
  yk_lifetimes lifetimes;
  uint32_t *node_class;
  YK_ARRAY(yk_class) classes;
  double *class_seconds;
  yk_dependencies dependencies;      // Only if asked for.
  size_t device_count;               // With the host.
  unsigned losses, capacity_changes; // Of the scheduler, when it was made.
  bool is_guess;                     // Some class had not been measured on a device that got it.
  bool is_packed;    // It keeps inputs in place that no one memory holds, so any change moves many.
  bool moves_inputs; // Where the data lay may have swayed it.
  double planning_seconds;
} yk_plan;

// The recipe's kernels are built. `check` is as for yk_expand.
yoke_status yk_plan_create(const yk_plan_request *request, yoke_task_function *check,
                           yk_plan **out_plan);
void yk_plan_release(yk_plan *plan);

// How far the costs have moved since, as a fraction, on the device where that is most. For the
// loop.
double yk_plan_drift(const yk_plan *plan, const yk_scheduler *scheduler);

static inline double yk_plan_node_seconds(const yk_plan *plan, yoke_node node) {
  return plan
      ->class_seconds[plan->node_class[node] * plan->device_count + plan->schedule.device[node]];
}

#endif
