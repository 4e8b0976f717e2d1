// A distributed graph as the application recorded it, which is alike on every rank.
#pragma once

#include "base/table.h"
#include "mpi/buffer.h"

typedef struct yk_mpi_arg {
  uint8_t kind, mode, layout;
  bool is_bound, has_slices, has_reduction;
  uint32_t binding;   // Of a buffer.
  yoke_region region; // In normal form.
  size_t size;
  void *copy; // A value's bytes, or a buffer's rules for splitting.
} yk_mpi_arg;

typedef enum yk_mpi_kind {
  YK_MPI_LAUNCH,
  YK_MPI_COPY,
  YK_MPI_FILL,
  YK_MPI_HOST,
  YK_MPI_SUBGRAPH
} yk_mpi_kind;

typedef struct yk_mpi_node {
  yk_mpi_kind kind;
  int rank;
  size_t first_arg, arg_count;
  yoke_kernel *kernel;
  yoke_range range;
  yoke_split split;
  yoke_host_function *function;
  yoke_mpi_recorder *recorder;
  void *user;
  char *name;
  YK_ARRAY(yoke_node) after;
} yk_mpi_node;

typedef struct yk_mpi_binding {
  yoke_mpi_buffer *buffer; // NULL once no argument uses it.
  size_t uses;
} yk_mpi_binding;

// Zeroed but for its runtime, it is empty.
typedef struct yk_global_graph {
  yoke_mpi_runtime *runtime;
  YK_ARRAY(yk_mpi_node) nodes;
  YK_ARRAY(yk_mpi_arg) args;
  YK_ARRAY(yk_mpi_binding) bindings;
  YK_ARRAY(uint32_t) free_bindings;
  yk_table binding_by_buffer;
} yk_global_graph;

void yk_global_graph_destroy(yk_global_graph *global_graph);

static inline yk_mpi_arg *yk_global_graph_args(const yk_global_graph *global_graph,
                                               const yk_mpi_node *node) {
  return global_graph->args.items + node->first_arg;
}

static inline bool yk_mpi_arg_writes(const yk_mpi_arg *arg) {
  return arg->kind == YOKE_ARG_BUFFER && arg->mode != YOKE_READ;
}

// These two give the node its rank. When they fail, the nodes are as they were.
yoke_status yk_global_graph_add(yk_global_graph *global_graph, yk_mpi_node node,
                                const yoke_arg *args);
yoke_status yk_global_graph_set_arg(yk_global_graph *global_graph, yk_mpi_node *node, size_t index,
                                    const yoke_arg *given);

// Takes a use of the buffer's binding, which it makes if need be.
yoke_status yk_global_graph_bind(yk_global_graph *global_graph, yoke_mpi_buffer *buffer,
                                 uint32_t *out_binding);
void yk_global_graph_unbind(yk_global_graph *global_graph, uint32_t binding);
void yk_global_graph_swap(yk_global_graph *global_graph, uint32_t first, uint32_t second);

// The argument for a local graph, in which byte 0 of `storage` is the buffer's byte `origin`.
yoke_arg yk_mpi_arg_localize(const yk_mpi_arg *arg, yoke_buffer *storage, size_t origin);

// Equal on two ranks if their first `count` nodes are, values and functions apart.
uint64_t yk_global_graph_digest(const yk_global_graph *global_graph, size_t count);
