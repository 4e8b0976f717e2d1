// What a plan is made from. It is taken on the loop, so that any thread can make the plan.
#pragma once

#include "base/region_map.h"
#include "scheduler/graph/values.h"
#include "scheduler/plan/planner/planner.h"

// In a map of where bytes are, each mark is a copy, and its serial is one more than its device.
static inline int yk_mark_device(const yk_mark *mark) {
  return (int)mark->serial - 1;
}

static inline bool yk_mark_is_readable(const yk_machine *machine, const yk_mark *mark) {
  return !mark->serial || !machine->is_lost[yk_mark_device(mark)];
}

// What is known of a slot's data before the run.
typedef struct yk_origin {
  const char *name;      // NULL for a slot that is free, or that a pass adds.
  yk_region_map *places; // Where its bytes will be.
  size_t size;
  double weight; // The share of the cost of moving it that this run should bear.
  bool is_temporary;
  bool host_wrote;        // Since the last run, and so probably before each.
  bool is_used_elsewhere; // By the launches of another graph, likewise.
} yk_origin;

typedef struct yk_plan_request {
  const yk_machine *machine;
  yk_costs *costs;
  const yk_graph *graph;
  const yk_values *values;
  size_t slot_count;
  yk_origin *origins;
  float *shares; // With split launches, [slot * devices + device]: how the data were last cut.
  yk_planner_options options;
  bool has_fixed_cuts;
  bool may_spread;                // Otherwise launches are cut only to fit.
  bool keeps_together;            // Several devices get work only if one cannot do it all.
  bool is_awaited;                // The host waits for each run before it submits the next.
  double loads[YOKE_MAX_DEVICES]; // The seconds of other work that each device has.
  yoke_task_function
      *check;    // Unless NULL, each launch that can be cut follows a node that calls it.
  uint64_t runs; // Of the graph so far.
  unsigned losses, capacity_changes;
  uint64_t capacities[YOKE_MAX_DEVICES];
  bool keeps_dependencies;
} yk_plan_request;
