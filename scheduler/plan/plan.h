// scheduler/plan/ gives each node of a graph a device and a place in the order. Any thread may call
// it.
//
// The passes rewrite the graph (pass.h). Each node is then checked against each device (fit.h),
// edges are inferred from regions (dependencies.h), the planner solves the problem (planner/), and
// the order gives hints about memory (lifetimes.h). It reads only its request, the machine and the
// costs.
#pragma once

#include "scheduler/plan/dependencies.h"
#include "scheduler/plan/lifetimes.h"
#include "scheduler/plan/pass.h"

// Nodes that cost the same.
typedef struct yk_class {
  yk_kernel *kernel; // NULL for those that need no device.
  double work;
  uint64_t able;
  uint64_t offered; // Those of the able that the planner may choose from.
  size_t node_count;
} yk_class;

// Immutable. Its nodes are those of the rewrite, if that has a graph. In its arrays the host is the
// device after the last.
typedef struct yk_plan {
  yk_refcount refcount;
  yk_rewrite rewrite;
  yk_schedule schedule;
  yk_lifetimes lifetimes;
  uint32_t *node_class;
  YK_ARRAY(yk_class) classes;
  double *class_seconds;
  yk_dependencies dependencies;      // Only if asked for.
  size_t device_count;               // With the host.
  unsigned losses, capacity_changes; // When it was made.
  bool is_guess;                     // Some class had not been measured on a device that got it.
  bool is_packed;    // It keeps inputs in place that no one memory holds, so any change moves many.
  bool moves_inputs; // Where the data lay may have swayed it.
  bool is_spread;    // Nodes that could share a device do not.
  bool may_follow_cuts; // It is whole, and might not be once other launches have cut its data.
  size_t best_device;   // For all of the nodes that it is able to run,
  double best_seconds;  // which would then take this long, with the others.
  double loads[YOKE_MAX_DEVICES]; // As in its request.
  double planning_seconds;
} yk_plan;

// The passes of every run, in order.
extern yk_pass *const yk_passes[];

// The graph's kernels are built. It gives YOKE_PENDING if it must block, and the request says that
// it may not.
yoke_status yk_plan_create(const yk_plan_request *request, yk_pass *const *passes,
                           yk_plan **out_plan);
void yk_plan_release(yk_plan *plan);

// Whether it is worth planning again, after this many runs of the graph and of the plan.
bool yk_plan_is_outdated(const yk_plan *plan, yk_costs *costs, uint64_t runs,
                         uint64_t runs_of_plan);

// Whether the build or the analysis has ended for want of which it is worse than it could be.
static inline bool yk_plan_awaits_no_more(const yk_plan *plan) {
  const yk_kernel *awaited = plan->rewrite.awaited;
  return awaited && !awaited->unbuilt && awaited->is_analysed;
}

static inline double yk_plan_node_seconds(const yk_plan *plan, yoke_node node) {
  return plan
      ->class_seconds[plan->node_class[node] * plan->device_count + plan->schedule.device[node]];
}
