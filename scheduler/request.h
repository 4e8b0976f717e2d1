// What a plan is made from, taken on the loop so that any thread can make it.
#ifndef YOKE_SCHEDULER_REQUEST_H
#define YOKE_SCHEDULER_REQUEST_H

#include "scheduler/data.h"
#include "scheduler/planner/planner.h"
#include "scheduler/recipe.h"

// The share of a memory that plans fill. They do not count halos, or every copy of what is
// rewritten.
#define YK_PLANNED_MEMORY 0.97

// What is known of a slot's data before the run.
typedef struct yk_origin {
  const yk_data *data;   // NULL for a slot that is free, or that the plan adds.
  yk_region_map *places; // Like a scoreboard.
  size_t size;
  double weight; // The share of the cost of moving it that this run should bear.
  bool is_temporary;
  bool host_wrote; // Since the last run, and so probably before each.
} yk_origin;

typedef struct yk_plan_request {
  yk_scheduler *scheduler;
  const yk_recipe *recipe;
  size_t slot_count;
  yk_origin *origins;
  float *shares; // With split launches, [slot * stations + device]: how the data were last cut.
  yk_planner_options options;
  uint64_t runs; // Of the graph so far.
  unsigned losses, capacity_changes;
  uint64_t capacities[YOKE_MAX_DEVICES];
  bool keeps_dependencies;
} yk_plan_request;

#endif
