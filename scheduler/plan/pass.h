// A pass turns a graph into a graph, before it is planned.
//
// Each new node's `origin` is the application's node that it is part of, and the parts of one node
// follow each other. Values stay where the application's graph has them, and each run reads its
// own. So a changed value keeps the plan, unless a pass has assumed it.
#pragma once

#include "scheduler/plan/infer/measures.h"
#include "scheduler/plan/split/cuts.h"

// What the passes have made of a graph so far.
typedef struct yk_rewrite {
  yk_graph *graph;        // NULL until one has changed it.
  size_t first_temporary; // The slot of the first that they have added.
  YK_ARRAY(size_t) temporary_sizes;
  YK_ARRAY(yk_arg) assumed_args;
  YK_ARRAY(char) assumed_bytes;
  yk_measures measures; // It relies on those data too.
  yk_kernel *awaited;   // Once this is built and analysed, they could do better. It may be NULL.
  yk_cuts cuts;
  yoke_node *first_parts; // At the end, with a graph: by the application's node, and one more.
} yk_rewrite;

// The request has the graph and the slots that earlier passes left. To change the graph, a pass
// puts a new one in the rewrite, which owns it from then on, even after a failure.
typedef yoke_status yk_pass(const yk_plan_request *request, yk_rewrite *rewrite);

// Runs a list that ends with NULL, on a zeroed rewrite. The request is then that for the result,
// with `origins` of its own for the caller to free. Destroy the rewrite even after a failure.
yoke_status yk_passes_run(yk_pass *const *passes, yk_plan_request *request, yk_rewrite *rewrite);
void yk_rewrite_destroy(yk_rewrite *rewrite);

// For a pass: the bytes of a value argument, on which its result then relies. NULL when out of
// memory.
const char *yk_rewrite_assume(yk_rewrite *rewrite, const yk_plan_request *request,
                              const yk_arg *arg);

// Whether a run of the application's graph has the values that were assumed.
bool yk_rewrite_holds(const yk_rewrite *rewrite, const yk_graph *graph, const yk_values *values);

// Adds the starts of those that it does not have to a sorted array. False when out of memory.
typedef YK_ARRAY(size_t) yk_starts;
bool yk_rewrite_find_changes(const yk_rewrite *rewrite, const yk_graph *graph,
                             const yk_values *values, yk_starts *starts);
