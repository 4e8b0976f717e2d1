#include "scheduler/engine/steps/steps.h"
#include "scheduler/graph/geometry.h"

static yk_rows rows_in(const yk_operation *operation, const yk_replica *replica) {
  yoke_region region = operation->transfer.region;
  return replica->device == YK_ON_HOST && operation->transfer.is_staged
             ? (yk_rows){NULL, yk_staging_slot(operation), 0, region.row_bytes}
             : yk_replica_rows(replica, region);
}

static void write_bindings(const yk_operation *operation, const yk_node *node, char *at) {
  const yk_graph *graph = operation->job->graph;
  const yk_arg *args = yk_node_args(graph, node);
  for (size_t i = 0; i < node->arg_count && !args[i].owner; i++) {
    const yk_arg *arg = &args[i];
    const yk_replica *replica = operation->replicas.items[i];
    yk_binding *binding = (yk_binding *)at;
    *binding = (yk_binding){NULL, arg->kind == YOKE_ARG_BUFFER ? 0 : (int64_t)arg->size};
    at += sizeof *binding;
    if (replica) {
      binding->storage = replica->storage;
      binding->number = arg->image_type ? 0
                                        : (int64_t)yk_replica_rows(replica, arg->region).offset -
                                              (int64_t)yk_arg_window(graph, arg).lead;
    } else if (arg->kind == YOKE_ARG_VALUE) {
      memcpy(at, yk_job_value(operation->job, arg), arg->size);
      at += yk_padded(arg->size);
    }
  }
}

yk_command *yk_lower(const yk_operation *operation, yk_batch *batch) {
  const yk_transfer *transfer = &operation->transfer;
  bool is_launch = !transfer->data;
  const yk_node *node = yk_operation_node(operation);
  size_t bytes = sizeof(yk_command);
  for (size_t i = 0; is_launch && i < node->arg_count; i++) {
    const yk_arg *arg = &yk_node_args(operation->job->graph, node)[i];
    if (!arg->owner)
      bytes += sizeof(yk_binding) + (arg->kind == YOKE_ARG_VALUE ? yk_padded(arg->size) : 0);
  }
  if (!YK_RESERVE(*batch, batch->count + bytes))
    return NULL;
  yk_command *command = (yk_command *)(batch->items + batch->count);
  batch->count += bytes;
  command->bytes = (uint32_t)bytes;
  command->queue = operation->queue;
  command->count = 1;
  command->is_launch = is_launch;
  memcpy(command->after, operation->after, sizeof command->after);
  if (is_launch) {
    command->launch.function = node->kernel->instances[operation->device].function;
    command->launch.geometry = yk_geometry_to_enqueue(node, (size_t)operation->device);
    write_bindings(operation, node, (char *)(command + 1));
  } else {
    command->copy.from = rows_in(operation, transfer->from);
    command->copy.to = rows_in(operation, transfer->to);
    command->copy.row_bytes = transfer->region.row_bytes;
    command->copy.rows = transfer->region.rows;
  }
  return command;
}
