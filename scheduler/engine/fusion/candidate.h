// Whether an operation could be fused at all, and what a group needs to know of it. For the loop.
#pragma once

#include "scheduler/engine/fusion/library.h"
#include "scheduler/engine/state/operation.h"

// For a launch that is being sent. It asks for the kernel's analysis and its reading, and gives
// false until those are done.
bool yk_candidate_find(yk_library *library, const yk_operation *operation,
                       const yk_command *command, const yk_fusable *group, yk_joiner *out_joiner);
