// Turns what the application asks for into a draft that has been checked, for a graph or a stream.
#pragma once

#include "runtime/draft.h"

// Each sets the draft's node, also when it fails.
yoke_status yk_draft_launch(yk_draft *draft, yoke_runtime *runtime, const yoke_launch *given);
yoke_status yk_draft_copy(yk_draft *draft, yoke_runtime *runtime, yoke_buffer *target,
                          yoke_region target_region, yoke_buffer *source,
                          yoke_region source_region);
yoke_status yk_draft_fill(yk_draft *draft, yoke_runtime *runtime, yoke_buffer *target,
                          yoke_region region, const void *pattern, size_t pattern_size);
yoke_status yk_draft_host(yk_draft *draft, yoke_runtime *runtime, yoke_host_function *function,
                          void *user, const yoke_arg *args, size_t arg_count);
yoke_status yk_draft_async(yk_draft *draft, yoke_runtime *runtime, const yoke_async *given);

// A read has only the first of a write's arguments.
yoke_status yk_draft_access(yk_draft *draft, yoke_runtime *runtime, yoke_buffer *buffer,
                            yoke_region region, yoke_mode mode, const void *bytes);

// Its kernel's name, or its kind, for messages.
const char *yk_draft_label(const yk_draft *draft);
