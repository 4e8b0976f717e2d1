// The kernels that a split launch needs beside its own. Any thread may call these.
#pragma once

#include "scheduler/graph/graph.h"

// Gives a piece, whose kernel is built, the form of that kernel that suits its launch's range.
yoke_status yk_derive_for_pieces(yk_node *node);

// Whether its kernel has that form already, or fewer than `most` such forms.
bool yk_derived_for_pieces_fit(const yk_node *node, size_t most);

// Makes a zeroed rule that of a reduction, which has been checked. `combine` is the application's,
// or NULL. The kernels that it makes get these costs and this label.
yoke_status yk_derive_for_reduction(yk_kernel *kernel, const yoke_reduction *reduction,
                                    yk_kernel *combine, yk_costs *costs, uint16_t label,
                                    yk_rule *out_rule);

// The same for a parameter that is reducible, whose accesses are like this one.
yoke_status yk_derive_for_accesses(yk_kernel *kernel, const yk_kernel_access *access, size_t size,
                                   yk_costs *costs, uint16_t label, yk_rule *out_rule);

// Sets `early` in a new kernel of one program that has a primary device, unless all are like that.
yoke_status yk_derive_early(yk_kernel *kernel, yk_costs *costs);
