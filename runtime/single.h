// Makes a job of one node from a draft, with no graph handle.
#pragma once

#include "runtime/draft.h"

// Split launches need a plan, which those of one shape share. Zeroed, it has none.
typedef struct yk_split_plans {
  struct yk_split_plan {
    yk_key shape;
    yk_graph *graph; // It keeps the kernels alive that the shape names.
    yk_history *history;
  } items[64];
} yk_split_plans;

void yk_split_plans_destroy(yk_split_plans *plans);

yoke_status yk_single_job(yk_engine *engine, const yk_draft *draft, yk_job *marker, bool is_timed,
                          yk_split_plans *plans, yk_job **out_job);
