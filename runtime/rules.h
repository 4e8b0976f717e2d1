// Reads and checks how the arguments of a split launch follow its pieces. To name an argument that
// they refuse, these wait for the kernel's build if the draft allows it.
#ifndef YOKE_RUNTIME_RULES_H
#define YOKE_RUNTIME_RULES_H

#include "runtime/draft.h"

// The rest of the argument has been read.
yoke_status yk_rule_read(yk_draft *draft, const yoke_runtime *runtime, size_t index,
                         const yoke_arg *given);

// Refuses slices that would write over each other.
yoke_status yk_rules_check(const yk_draft *draft);

#endif
