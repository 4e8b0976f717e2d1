// This rank's part of a global graph: an ordinary graph of its own nodes, with an asynchronous node
// for each transient route.
#pragma once

#include "mpi/receive_pool.h"

// The local nodes of one of this rank's.
typedef struct yk_node_range {
  yoke_node first, end;
} yk_node_range;

typedef struct yk_local_graph {
  yoke_mpi_runtime *runtime;
  yoke_graph *graph;
  yk_routes routes;
  yk_receive_pool pool;
  yk_node_range *local_nodes; // By node.
  yoke_node *route_nodes;     // By transient route.
  size_t binding_count;
  bool *is_stored; // By binding: the graph names the buffer's own storage on this rank.
} yk_local_graph;

// It builds and plans the graph too, so that whatever would refuse a run shows now.
yoke_status yk_local_graph_create(const yk_global_graph *global_graph,
                                  yk_local_graph **out_local_graph);
void yk_local_graph_destroy(yk_local_graph *local_graph);

// These follow a change of the global graph. False means that the local graph must be made again.
bool yk_local_graph_set_value(yk_local_graph *local_graph, const yk_global_graph *global_graph,
                              yoke_node node, size_t index);
bool yk_local_graph_swap(yk_local_graph *local_graph, const yk_global_graph *global_graph,
                         uint32_t first, uint32_t second);

// Adds a named node for a route, whose region lies `origin` bytes earlier in `storage`.
yoke_status yk_route_add_node(yoke_graph *graph, const yk_route *route, yk_message *message,
                              yoke_buffer *storage, size_t origin, yoke_node *out_node);
