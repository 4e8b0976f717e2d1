// Infers a graph's edges from its regions, in the form that the planner takes.
#pragma once

#include "scheduler/plan/request.h"

typedef struct yk_dependencies {
  YK_ARRAY(yk_value) values;
  YK_ARRAY(uint32_t) inputs;
  size_t *first_input;
  double *new_bytes;
} yk_dependencies;

// In values, the host is the device after the last. `dependencies` is zeroed; destroy it whatever
// the result. It fails if a temporary is read before it is written. Any thread may call it.
yoke_status yk_dependencies_infer(const yk_plan_request *request, yk_dependencies *dependencies);
void yk_dependencies_destroy(yk_dependencies *dependencies);
