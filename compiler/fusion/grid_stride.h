// Recognises a kernel that is one grid-stride loop, whose turns could each have a work-item:
//
//   for (int i = get_global_id(0); i < n; i += get_global_size(0)) STATEMENT
//
// Declarations may come before the loop. The statement changes no variable from outside itself, and
// learns nothing of the launch but `i`. Whether two turns touch the same bytes is left to the
// footprint.
#pragma once

#include "compiler/text/outline.h"

typedef struct yk_grid_stride {
  const yk_token *statement, *end; // NULL if it is no such kernel.
  size_t limit;                    // The parameter that is `n`.
} yk_grid_stride;

// `parameters` is the kernel's parenthesis.
yk_grid_stride yk_grid_stride_find(const yk_outline *outline, const yk_declaration *kernel,
                                   const yk_token *parameters);
