// Working memory for one call to the planner.
#pragma once

#include "base/array.h"

// Zeroed, it is empty.
typedef struct yk_scratch {
  YK_ARRAY(void *) arrays;
  bool failed; // Memory has run out.
} yk_scratch;

// A zeroed array that lasts until the scratch is freed. NULL only when out of memory.
void *yk_scratch_allocate(yk_scratch *scratch, size_t count, size_t element_size);
void yk_scratch_free(yk_scratch *scratch);
