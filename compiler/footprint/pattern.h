// Whether the work-items, or the work-groups, of launches each keep to bytes of their own.
#pragma once

#include "compiler/footprint/evaluator.h"

// The owner with these ids touches only the bytes from `start` to `end`, moved by each id times its
// stride and by any multiple of the period. Zeroed, it has no accesses.
typedef struct yk_pattern {
  bool is_unknown;
  int64_t start, end, period;
  int64_t strides[3], extents[3]; // The ids that touch anything are below their extents.
} yk_pattern;

// For a parameter that does not escape, and all of a launch. The owners are its work-groups if the
// evaluation is `by_groups`. It also gives the size of the smallest access.
yk_pattern yk_pattern_find(yk_evaluator *evaluator, size_t parameter, size_t *out_least_size);

// Adds the accesses of another, which is moved by `offset`.
void yk_pattern_add(yk_pattern *pattern, const yk_pattern *other, size_t offset);

// Whether no two owners touch the same byte.
bool yk_pattern_is_disjoint(const yk_pattern *pattern);
