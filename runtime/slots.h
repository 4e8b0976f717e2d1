// The data that a graph's slots are bound to.
#pragma once

#include "scheduler/memory/memory.h"

// Zeroed, it has none.
typedef struct yk_slots {
  YK_ARRAY(yk_data *) data; // Each is in one slot. A free slot is NULL.
  YK_ARRAY(size_t) uses;
  YK_ARRAY(uint32_t) free;
  yk_table by_data;
} yk_slots;

bool yk_slots_find(const yk_slots *slots, const yk_data *data, uint32_t *out_slot);

// Counts a use of the data's slot, which it makes if need be. False when out of memory.
bool yk_slots_use(yk_slots *slots, yk_data *data, uint32_t *out_slot);

// With its last use a slot lets go of its data.
void yk_slots_leave(yk_slots *slots, uint32_t slot);
void yk_slots_destroy(yk_slots *slots);

// Whether the slot has this data, or has one use and could take it as yoke_graph_rebind would.
bool yk_slots_can_bind(const yk_slots *slots, uint32_t slot, const yk_data *data);

// If the data has a slot already, the two slots are exchanged.
void yk_slots_bind(yk_slots *slots, uint32_t slot, yk_data *data);
