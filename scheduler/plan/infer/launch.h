// scheduler/plan/infer/ applies kernels' footprints to launches. Any thread may call it.
//
// This file evaluates them. parts.h turns the result into arguments, partition.h finds where a
// launch can be cut, whole.h remembers both, and infer.h is the pass.
#pragma once

#include "compiler/footprint/touches.h"
#include "scheduler/plan/infer/measures.h"

// The launches of one graph, with one run's values.
typedef struct yk_inferrer {
  const yk_graph *graph;
  const yk_values *values;
  const yk_origin *origins; // May be NULL if no argument is a temporary or an image.
  const yk_inference_options *options;
  yk_measures *measures; // May be NULL.
} yk_inferrer;

typedef struct yk_launch {
  const yk_inferrer *inferrer;
  const yk_node *node;
  const yk_arg *args;
  bool is_exact; // The result need hold only for this run's values, even if they vary.
  bool is_oversize;
} yk_launch;

// Whether the node is a launch whose kernel has footprints.
static inline bool yk_node_has_footprints(const yk_node *node) {
  return node->kind == YK_NODE_LAUNCH && node->range.work > 0 && node->kernel->is_analysed &&
         node->kernel->representatives;
}

// For such a node: the same with a local size, if it has none and its accesses depend on that.
yk_node yk_node_grouped(const yk_node *node);

// For such a node, whose arguments match its kernel.
yk_launch yk_launch_of(const yk_inferrer *inferrer, const yk_node *node);

static inline const yk_footprint *yk_launch_footprint(const yk_launch *self, uint64_t devices) {
  return self->node->kernel->instances[__builtin_ctzll(devices)].footprint;
}

#define YK_EACH_FORM(devices, launch)                                                              \
  for (uint64_t devices = (launch)->node->kernel->representatives; devices;                        \
       (devices) &= (devices)-1)

// What its footprints say of a parameter together. `write` and `escape` are those of any of them.
yk_parameter_use yk_launch_use(const yk_launch *self, size_t index);

// NULL if the result is to hold for any value.
const char *yk_launch_value(const yk_launch *self, size_t index);

static inline bool yk_launch_is_temporary(const yk_launch *self, size_t index) {
  return self->inferrer->origins && self->inferrer->origins[self->args[index].slot].is_temporary;
}

// What some of the work-items touch through an argument, in its buffer.
typedef struct yk_touched {
  yk_touches touches;
  bool is_known; // Otherwise they are as it was declared.
} yk_touched;

// For the indices from `first` to `end` of one dimension. The caller frees the array, which is by
// argument. NULL when out of memory.
yk_touched *yk_launch_evaluate(const yk_launch *self, size_t dimension, size_t first, size_t end);

static inline yk_touched *yk_launch_evaluate_all(const yk_launch *self) {
  return yk_launch_evaluate(self, 0, 0, self->node->range.global[0]);
}
