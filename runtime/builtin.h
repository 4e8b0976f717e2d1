// Copy and fill nodes, as launches of the kernels in builtin.cl.
#pragma once

#include "runtime/draft.h"

// Checks a copy's or a fill's first two arguments, and derives the third and the range from them.
yoke_status yk_builtin_complete(const yoke_runtime *runtime, yk_draft *draft);

// Undoes that for a recorded node, so that either argument can be replaced.
void yk_builtin_reopen(yk_draft *draft);
