// The handle of a distributed graph.
#pragma once

#include "mpi/local_graph.h"

struct yoke_mpi_graph {
  yk_refcount refcount;
  uv_mutex_t mutex; // Guards the rest. It is taken after the runtime's `call_mutex`.
  yk_global_graph global_graph;
  yk_error error;
  yk_local_graph *local_graph; // Made by a submit, and dropped by a change that it cannot follow.
  uint64_t digest;
  bool has_digest;
};
