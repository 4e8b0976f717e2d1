// compiler/footprint/ says which bytes a launch touches. It calls no driver, and any thread may
// call it.
//
// A footprint is a kernel's access program, which the analyser has made (analyser.h). It is
// evaluated for a launch's values over some of its work-items (touches.h).
#pragma once

#include "base/array.h"
#include "compiler/footprint/expression.h"

#include <jansson.h>

typedef struct yk_parameter_use {
  const char *name;
  const char *escape; // Why its accesses are not known, or NULL.
  bool is_buffer, is_compared;
  const yk_kernel_access *first, *end;
  const yk_kernel_access *write; // The first that is no read, or NULL.
  bool is_indirect;              // Some address depends on what a buffer holds.
  // Pieces can each have a copy: all its accesses are like `write`, which is an atomic whose result
  // goes unused or a store of one constant.
  bool is_reducible;
} yk_parameter_use;

typedef enum yk_trait {
  YK_VARIES = 1 << 0,  // Between work-items or iterations.
  YK_HAS_DATA = 1 << 1 // It depends on something that is not known.
} yk_trait;

// Bytes of a value argument.
typedef struct yk_scalar {
  uint32_t parameter, offset, size;
} yk_scalar;

// It never changes, and borrows its strings from the analyser's result.
typedef struct yk_footprint {
  const char *failure; // Why nothing is known. The rest is then empty.
  size_t parameter_count;
  yk_parameter_use *parameters;
  YK_ARRAY(yk_expression) expressions;
  uint8_t *traits; // By expression.
  YK_ARRAY(yk_kernel_access) accesses;
  YK_ARRAY(yk_scalar) scalars; // All that it depends on.
  const json_t *notes;
  uint32_t private_bytes;         // Of all a work-item's variables.
  bool uses_groups[3];            // It depends on how that dimension is divided into work-groups.
  const yk_kernel_access *atomic; // One through which work-groups may wait for each other, or NULL.
} yk_footprint;

// `result` is the analyser's for a source. NULL when out of memory, which the other accepts.
yk_footprint *yk_footprint_read(const json_t *result, const char *name);
void yk_footprint_destroy(yk_footprint *footprint);

static inline const char *yk_footprint_note(const yk_footprint *footprint, size_t note) {
  return json_string_value(json_array_get(footprint->notes, note));
}
