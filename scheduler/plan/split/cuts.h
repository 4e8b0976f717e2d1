// Decides the pieces of a graph's split launches. Any thread may call these.
//
// Launches that slice one buffer form a partition group, which is cut at the same fractions, so
// that slices stay where they are. A device's share is cut again into chunks that fit its memory,
// and edges are taken off it so that halos travel while the interior is computed.
#pragma once

#include "scheduler/plan/request.h"
#include "scheduler/plan/split/granularity.h"

typedef struct yk_piece {
  size_t first, end;             // Its indices,
  size_t chunk_first, chunk_end; // and those of the pieces that share its replicas.
  double turn;                   // Its place in program order among the launch's pieces.
  uint8_t wanted;                // As in a node.
  uint8_t share;                 // Counted among those of the launch, in the order of indices.
  yoke_node node;                // In the expanded graph.
} yk_piece;

typedef struct yk_cut {
  yoke_node node;
  yk_granularity granularity;
  const char *why_whole;           // If it has one piece.
  size_t first_piece, piece_count; // They are in the order of their indices.
} yk_cut;

typedef struct yk_cuts {
  YK_ARRAY(yk_cut) cuts; // By node, for those that are split and not empty.
  YK_ARRAY(yk_piece) pieces;
  size_t device_nodes; // Of the graph, split or not.
  float *shares;       // Like the request's, from now on.
  // Some launch is on several devices, for a measured gain that the nodes around it or a slow link
  // might undo. Equal shares that stay as they were, with no other nodes, are not in doubt.
  bool is_in_doubt;
  bool has_choice; // Some launch could be, so its cuts follow the costs.
} yk_cuts;

// `cuts` is zeroed; destroy it whatever the result.
yoke_status yk_cuts_choose(const yk_plan_request *request, yk_cuts *cuts);
void yk_cuts_destroy(yk_cuts *cuts);

// NULL for a node that has none.
const yk_cut *yk_cuts_find(const yk_cuts *cuts, yoke_node node);
