// The kernels that a split launch needs beside its own. Any thread may call these.
#ifndef YOKE_SCHEDULER_SPLIT_RELATIVES_H
#define YOKE_SCHEDULER_SPLIT_RELATIVES_H

#include "scheduler/recipe.h"

// Gives a piece, whose kernel is built, the form of that kernel that suits its launch's range.
yoke_status yk_relatives_for_pieces(yk_node *node);

// Makes a zeroed rule that of a reduction, which has been checked. `combine` is the application's,
// or NULL.
yoke_status yk_relatives_for_reduction(yk_kernel *kernel, const yoke_reduction *reduction,
                                       yk_kernel *combine, yk_rule *out_rule);

#endif
