// Copy and fill nodes, as launches of the kernels in builtin.cl.
#pragma once

#include "runtime/draft.h"

// Checks a copy's or a fill's first two arguments, and derives the third and the range from them.
// The draft's values then point into `storage`.
typedef struct yk_builtin_values {
  yk_builtin_shape shape;
  unsigned char pattern[128];
} yk_builtin_values;

yoke_status yk_builtin_complete(const yoke_runtime *runtime, yk_draft *draft,
                                yk_builtin_values *storage);

// Undoes that for a recorded node, so that either argument can be replaced.
void yk_builtin_reopen(yk_draft *draft);
