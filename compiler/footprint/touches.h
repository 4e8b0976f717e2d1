// What a box of a launch's work-items touches through one parameter.
#pragma once

#include "compiler/footprint/evaluator.h"
#include "compiler/footprint/region_set.h"

// The regions are counted from the parameter's address, and keep within its actual's bytes.
typedef struct yk_touches {
  yk_region_set read;    // All that may be read, but for what the same work-item has just written.
  yk_region_set written; // All that may be written,
  yk_region_set overwritten; // and some that surely is.
  // These two are the places in the source of accesses that may happen, or NULL.
  const char *write;
  const char *unbounded; // Its address depends on something that is not known,
  const char *cause;     // which is this.
  bool is_read_first;    // Before any write.
  bool has_unbounded_write;
  bool has_unsure_write; // One of whose bytes `overwritten` has none.
  bool is_astray;        // Some access may lie just outside the actual's bytes.
  bool has_plain_write;  // One that does not depend on a condition on data.
} yk_touches;

static inline yk_touches yk_no_touches(void) {
  return (yk_touches){.written.kind = YK_SET_TIGHT, .overwritten.kind = YK_SET_INNER};
}

// Adds to `touches`. The parameter is a buffer that does not escape.
void yk_touches_add(yk_touches *touches, yk_evaluator *evaluator, size_t parameter);
