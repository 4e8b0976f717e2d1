// Infers a recipe's edges from its regions, in the form that the planner takes.
#ifndef YOKE_SCHEDULER_DEPENDENCIES_H
#define YOKE_SCHEDULER_DEPENDENCIES_H

#include "scheduler/data.h"
#include "scheduler/planner/planner.h"
#include "scheduler/recipe.h"

// What is known of a slot's data before the run.
typedef struct yk_origin {
  yk_region_map *places; // Like a scoreboard.
  double weight;         // The share of the cost of moving it that this run should bear.
} yk_origin;

typedef struct yk_dependencies {
  YK_ARRAY(yk_value) values;
  YK_ARRAY(uint32_t) inputs;
  size_t *first_input;
  double *new_bytes;
} yk_dependencies;

// In values, the host is the device after the last. `dependencies` is zeroed; destroy it also when
// this runs out of memory and returns false. Any thread may call it.
bool yk_dependencies_infer(const yk_scheduler *scheduler, const yk_recipe *recipe,
                           const yk_origin *origins, size_t slot_count,
                           yk_dependencies *dependencies);
void yk_dependencies_destroy(yk_dependencies *dependencies);

#endif
