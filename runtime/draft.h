// A node while it is checked, before any of it is in a graph.
#pragma once

#include "runtime/runtime.h"

typedef struct yk_draft_arg {
  yk_arg arg; // Without its slot, or the start of its value:
  yk_data *data;
  const void *value;
  bool is_new;  // The value is not the one that the IR has.
  yk_rule rule; // Only in a split launch.
} yk_draft_arg;

// What the values of a copy or a fill point to.
typedef struct yk_builtin_values {
  yk_builtin_shape shape;
  unsigned char pattern[128];
} yk_builtin_values;

typedef struct yk_draft {
  yk_node node;
  yk_kernel *direct; // NULL, or the form of its kernel that takes no offsets.
  bool may_wait;     // Its graph is not locked, so a message may wait for a parameter's name.
  yk_builtin_values values;
  yk_draft_arg args[YOKE_MAX_ARGS]; // Only the node's count of them is set.
} yk_draft;

// The draft's node has its kind, and a launch its kernel and its split.
yoke_status yk_draft_set_arg(yk_draft *draft, yoke_runtime *runtime, size_t index,
                             const yoke_arg *given);
yoke_status yk_draft_set_args(yk_draft *draft, yoke_runtime *runtime, const yoke_arg *given,
                              size_t count);
yoke_status yk_draft_set_range(yk_draft *draft, const yoke_range *given);

// Checks the arguments against each other.
yoke_status yk_draft_check(const yk_draft *draft);

// For those above: how the arguments of a split launch follow its pieces (rules.c). To name one
// that they refuse, these wait for the kernel's build if the draft allows it. The rest of the
// argument has been read, and the check refuses slices that would write over each other.
yoke_status yk_rule_read(yk_draft *draft, yoke_runtime *runtime, size_t index,
                         const yoke_arg *given);
yoke_status yk_rules_check(const yk_draft *draft);
