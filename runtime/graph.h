// The graph handle: an IR that is copied before a change if a run still has it, and the data that
// its slots are bound to.
#pragma once

#include "runtime/draft.h"
#include "runtime/slots.h"

struct yoke_graph {
  yk_refcount refcount;
  yoke_runtime *runtime;
  uv_mutex_t mutex; // Guards the rest.
  yk_error error;
  yk_graph *ir;
  yk_values *values;
  yk_history *history; // NULL when the graph has changed in more than values and bindings.
  yk_slots slots;
  YK_ARRAY(bool) is_written; // By slot, while there is a history.
  yk_table known_kernels;
};

// Every change is between these two. The second keeps a failure as the graph's error, and returns
// the status.
yoke_status yk_recorder_lock(yoke_graph *graph);
yoke_status yk_recorder_unlock(yoke_graph *graph, yoke_status status);

// Makes the IR safe to change.
yoke_status yk_recorder_own(yoke_graph *graph);
void yk_recorder_forget_plan(yoke_graph *graph);

// These two succeed or change nothing. The draft is checked, and a replacement has the same kinds.
yoke_status yk_recorder_append(yoke_graph *graph, yk_draft *draft);
yoke_status yk_recorder_replace(yoke_graph *graph, yoke_node node, yk_draft *draft);

// The draft's values point into the graph, until that changes.
void yk_recorder_reopen(const yoke_graph *graph, yoke_node node, yk_draft *out_draft);

// Appends bytes to the IR, which is owned, at an offset fit for any type.
bool yk_recorder_store_bytes(yoke_graph *graph, const void *bytes, size_t size, size_t *out_start);
