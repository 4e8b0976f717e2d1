// The least and greatest indices in parts of buffers that stay unchanged, such as a sparse matrix's
// row pointers and columns.
#pragma once

#include "compiler/footprint/affine.h"
#include "scheduler/plan/request.h"

typedef struct yk_measured {
  uint32_t slot;
  uint64_t id, version;
} yk_measured;

// Zeroed, it has none. It keeps the slots on which a plan relies.
typedef struct yk_measures {
  const yk_origin *origins; // This and the next are those of the request, while it lasts.
  yk_table *summaries;
  YK_ARRAY(yk_measured) used;
} yk_measures;

// As yk_measure, for bytes of a slot. False unless its origin has `fixed_bytes`.
bool yk_measures_find(yk_measures *self, uint32_t slot, size_t start, size_t end, size_t size,
                      yk_interval *out_range);
