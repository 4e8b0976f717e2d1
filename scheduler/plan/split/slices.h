// Which bytes of an argument a run of a split launch's indices touches.
#pragma once

#include "scheduler/graph/graph.h"

// Indices of the split dimension, counted from the launch's first.
typedef struct yk_indices {
  size_t first, end; // There is at least one.
  size_t offset;     // The launch's global offset.
  size_t group;      // How many a work-group covers.
} yk_indices;

typedef struct yk_slice {
  yoke_region region; // The least that holds the slices, inside the argument's.
  bool is_exact;      // It has not been widened to whole rows, into bytes of other indices.
} yk_slice;

// An argument that is not sliced gives its whole region.
yk_slice yk_slice_of(const yk_arg *arg, const yk_rule *rule, yk_indices indices);

// What a halo that wraps has at the region's far end, beyond its start or with `is_after` its end.
yoke_region yk_slice_wrapped(const yk_arg *arg, const yk_rule *rule, yk_indices indices,
                             bool is_after);

// Whether no slice starts or ends inside a row of a strided region, so that all are exact.
bool yk_slices_are_rows(const yk_arg *arg, const yk_rule *rule);

// The indices of one slice.
static inline size_t yk_slice_indices(const yk_rule *rule, size_t group) {
  return rule->slices.indices == YOKE_EACH_GROUP ? group : rule->slices.indices;
}

// Whether, with a cut at some multiple of `granule`, one argument's bytes on one side are the
// other's on the other side. The two are of one buffer.
bool yk_slices_cross(const yk_arg *a, const yk_rule *a_rule, const yk_arg *b, const yk_rule *b_rule,
                     yk_indices all, size_t granule);
