// scheduler/plan/fuse/ says which launches can run as one kernel. It keeps no state of its own.
//
// This file finds how a launch shares its bytes among its work-items, group.h joins launches by
// that, and builtin.h lets copies and fills take part.
#pragma once

#include "compiler/footprint/pattern.h"
#include "devices/command.h"
#include "scheduler/graph/graph.h"

// Of one parameter, counted from its address.
typedef struct yk_usage {
  yk_pattern items, groups;
  // Unless 0, work-item i touches only element i, which has this size, and only from `first` to
  // `end`.
  size_t element, first, end;
  bool overwrites; // All of those, and reads none first.
} yk_usage;

// Those of a kernel's latest launches that differed. Zeroed, it has none.
typedef struct yk_usages {
  struct yk_known_usage *items[4];
  size_t next, hits, misses;
} yk_usages;

// A launch as it is sent to a device.
typedef struct yk_sent_launch {
  const yk_graph *graph;
  const yk_node *node;
  const yk_command *command;
} yk_sent_launch;

static inline const yk_binding *yk_first_binding(const yk_command *command) {
  return (const yk_binding *)(command + 1);
}

// For at most YK_MOST_FUSED_ARGS parameters, until the next call. NULL if the launches differ too
// often to be evaluated, and when out of memory.
const yk_usage *yk_usages_find(yk_usages *self, const yk_footprint *footprint,
                               const yk_sent_launch *launch, const yk_geometry *geometry);
void yk_usages_destroy(yk_usages *self);
