// What the plans of graphs and of sequences share. For the loop.
#pragma once

#include "scheduler/engine/state/job.h"

// Without origins, loads or anything that depends on earlier runs.
yk_plan_request yk_request_for(const yk_engine *engine, const yk_graph *graph, size_t slot_count);

// Without its places. What the host does not rewrite moves once for all runs, and as many are
// likely to follow as have been.
yk_origin yk_origin_of(const yk_data *data, uint64_t runs);

// Whether its runs can be set against those on one device. They cannot if it is a guess, or spread
// for lack of room.
bool yk_plan_has_rival(const yk_plan *plan);
void yk_trial_log(const yk_engine *engine, const yk_trial *trial, const char *what);
