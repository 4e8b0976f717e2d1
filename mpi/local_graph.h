// This rank's portion of a distributed graph: an ordinary graph of its own nodes, with an
// asynchronous node for each passing route.
#ifndef YOKE_MPI_PORTION_H
#define YOKE_MPI_PORTION_H

#include "mpi/lodging.h"

// The local nodes of one of this rank's.
typedef struct yk_node_range {
  yoke_node first, end;
} yk_node_range;

typedef struct yk_portion {
  yoke_mpi_runtime *runtime;
  yoke_graph *graph;
  yk_routes routes;
  yk_lodging lodging;
  yk_node_range *local_nodes; // By node.
  yoke_node *route_nodes;     // By passing route.
  size_t binding_count;
  bool *is_stored; // By binding: the graph names the buffer's own storage on this rank.
} yk_portion;

// It builds and plans the graph too, so that whatever would refuse a run shows now.
yoke_status yk_portion_create(const yk_script *script, yk_portion **out_part);
void yk_portion_destroy(yk_portion *portion);

// These follow a change of the script. False means that the portion must be made again.
bool yk_portion_set_value(yk_portion *portion, const yk_script *script, yoke_node node,
                          size_t index);
bool yk_portion_swap(yk_portion *portion, const yk_script *script, uint32_t first, uint32_t second);

// Adds a named node for a route, whose region lies `origin` bytes earlier in `storage`.
yoke_status yk_route_add_node(yoke_graph *graph, const yk_route *route, yk_message *message,
                              yoke_buffer *storage, size_t origin, yoke_node *out_node);

#endif
