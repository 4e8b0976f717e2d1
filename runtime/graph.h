// The graph handle: a recipe that is copied before a change if a run still has it, and the data
// that its slots are bound to.
#ifndef YOKE_RUNTIME_GRAPH_H
#define YOKE_RUNTIME_GRAPH_H

#include "runtime/draft.h"

struct yoke_graph {
  yk_refcount refcount;
  yoke_runtime *runtime;
  uv_mutex_t mutex; // Guards the rest.
  yk_error error;
  yk_recipe *recipe;
  yk_values *values;
  yk_history *history;       // NULL when the graph has changed in more than values and bindings.
  YK_ARRAY(yk_data *) slots; // Each data is in one slot. A free slot is NULL.
  YK_ARRAY(size_t) slot_uses;
  YK_ARRAY(uint32_t) free_slots;
  YK_ARRAY(bool) is_written; // By slot, while there is a history.
  yk_table slot_by_data, known_kernels;
};

// Every change is between these two. The second keeps a failure as the graph's error, and
// returns the status.
yoke_status yk_graph_lock(yoke_graph *graph);
yoke_status yk_graph_unlock(yoke_graph *graph, yoke_status status);

// Makes the recipe safe to change.
yoke_status yk_graph_own_recipe(yoke_graph *graph);
void yk_graph_forget_plan(yoke_graph *graph);

// These two succeed or change nothing. The draft is checked, and a replacement has the same kinds.
yoke_status yk_graph_append(yoke_graph *graph, yk_draft *draft);
yoke_status yk_graph_replace(yoke_graph *graph, yoke_node node, yk_draft *draft);

// The draft's values point into the graph, until that changes.
void yk_graph_reopen(const yoke_graph *graph, yoke_node node, yk_draft *out_draft);

// Appends bytes to the recipe, which is owned, at an offset fit for any type.
bool yk_graph_store_bytes(yoke_graph *graph, const void *bytes, size_t size, size_t *out_start);

#endif
