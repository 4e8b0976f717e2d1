// Where a split launch may be cut, and how much of it each device can hold. Any thread may call
// these, once its kernel is built.
#pragma once

#include "scheduler/plan/split/slices.h"

typedef struct yk_granularity {
  uint64_t able;
  size_t local[3];      // For the devices on which nothing else fixes it.
  size_t longest_group; // That it may have in the split dimension.
  yk_indices all;
  size_t granule;  // Cuts are at multiples of this many indices.
  size_t granules; // The last may be short.
  size_t halo;     // The widest of its own, in indices.
  size_t reach;    // The halo that all its sliced arguments are stored with, at least.
  char *why_whole; // Not NULL if it cannot be cut. The caller frees it.
} yk_granularity;

// It fails if no device can run even the smallest piece.
yoke_status yk_granularity_find(const yk_graph *graph, yoke_node node,
                                yk_granularity *out_granularity);

// Sets the reach, unless a device would then have no room for a piece.
void yk_granularity_widen(const yk_graph *graph, const yk_node *node, yk_granularity *granularity,
                          size_t reach);

// The bytes that the replica of a sliced argument holds for these indices. With a `reach` that
// launches share, a buffer has one replica whether it is read with a halo or written without.
yk_window yk_granularity_hull(const yk_arg *arg, const yk_rule *rule, yk_indices indices,
                              size_t reach);

typedef struct yk_room {
  uint64_t allocation_bytes, memory_bytes;
  bool shares_memory;
} yk_room;

// At most what a piece of this many granules needs in all, or UINT64_MAX if one argument would be
// over the allocation limit.
uint64_t yk_granularity_bytes(const yk_graph *graph, const yk_node *node,
                              const yk_granularity *granularity, size_t granules, yk_room room);

// The most granules that a piece can have, which may be 0.
size_t yk_granularity_longest(const yk_graph *graph, const yk_node *node,
                              const yk_granularity *granularity, yk_room room);

static inline yk_room yk_room_of(const yk_context *context) {
  return (yk_room){context->allocation_bytes, context->memory_bytes, context->shares_memory};
}
