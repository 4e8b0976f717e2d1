// Which bytes go to which rank, and where they are stored there. Every rank works through the whole
// graph, so that all number the messages alike, and keeps what concerns itself.
//
// If the graph writes none of the bytes that a rank reads in a buffer, their copy is *cached* in
// the buffer's mirror, and a run sends it only if the mirror lacks it. Any other copy is
// *transient*: its storage is reused after its *live range*, which lasts from its first reader to
// its last.
#pragma once

#include "mpi/global_graph.h"

#define YK_NONE UINT32_MAX

typedef struct yk_route {
  uint64_t number;  // Among all ranks' routes of its kind: cached, or not.
  yoke_node node;   // The first that needs it.
  yoke_node before; // For an explicit edge, which has no bytes. Otherwise YOKE_NO_NODE.
  uint32_t binding;
  uint32_t live_range; // For a receive that is not cached.
  yoke_region region;
  int peer;
  bool is_send;
} yk_route;

typedef struct yk_live_range {
  size_t start, end; // The buffer's bytes that it spans.
  size_t received;   // In all its messages.
  yoke_node first_reader, last_reader;
} yk_live_range;

typedef YK_ARRAY(yk_route) yk_route_list;

// All lists are in program order.
typedef struct yk_routes {
  yk_route_list cached, transient;
  uint64_t all_cached, all_transient;
  YK_ARRAY(yk_live_range) live_ranges;
  uint32_t *live_range_of_arg; // For this rank's nodes. YK_NONE if it is this rank's, or cached.
} yk_routes;

// `routes` is zeroed. Destroy it also when this fails, which is for lack of memory.
bool yk_routes_find(const yk_global_graph *global_graph, yk_routes *routes);
void yk_routes_destroy(yk_routes *routes);
