// Makes a job of one node from a draft, with no graph handle.
#pragma once

#include "runtime/draft.h"

// Whether its buffers may be used outside a graph, and as it uses them.
yoke_status yk_draft_check_data(const yk_draft *draft);

// The form of its kernel that the job gets, or NULL.
yk_kernel *yk_draft_kernel(const yk_draft *draft);

// For a draft whose data have been checked.
yoke_status yk_single_job(yk_engine *engine, const yk_draft *draft, yk_job *marker, bool is_timed,
                          yk_job **out_job);
