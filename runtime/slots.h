// A graph's slots. The graph is locked.
#ifndef YOKE_RUNTIME_SLOTS_H
#define YOKE_RUNTIME_SLOTS_H

#include "runtime/graph.h"

// Counts a use of the data's slot, which it makes if need be. False when out of memory.
bool yk_slots_use(yoke_graph *graph, yk_data *data, uint32_t *out_slot);

// With its last use a slot lets go of its data.
void yk_slots_leave(yoke_graph *graph, uint32_t slot);
void yk_slots_destroy(yoke_graph *graph);

// Whether the slot has this data, or has one use and could take it as yoke_graph_rebind would.
bool yk_slots_can_bind(const yoke_graph *graph, uint32_t slot, const yk_data *data);
void yk_slots_bind(yoke_graph *graph, uint32_t slot, yk_data *data);

#endif
