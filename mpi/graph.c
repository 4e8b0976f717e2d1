#include "mpi/graph.h"

#include "base/checks.h"

yoke_status yoke_mpi_graph_create(yoke_mpi_runtime *runtime, yoke_mpi_graph **out_graph) {
  YK_CLEAR_OUT(out_graph);
  if (!runtime)
    return YK_NULL_HANDLE("the runtime");
  yoke_mpi_graph *graph = calloc(1, sizeof *graph);
  if (!graph)
    return YK_OUT_OF_MEMORY();
  uv_mutex_init(&graph->mutex);
  yk_retain(&runtime->refcount);
  graph->global_graph.runtime = runtime;
  *out_graph = graph;
  return YOKE_OK;
}

void yoke_mpi_graph_retain(yoke_mpi_graph *graph) {
  if (graph)
    yk_retain(&graph->refcount);
}

void yoke_mpi_graph_release(yoke_mpi_graph *graph) {
  if (!graph || !yk_release(&graph->refcount))
    return;
  yk_local_graph_destroy(graph->local_graph);
  yk_global_graph_destroy(&graph->global_graph);
  yk_error_clear(&graph->error);
  uv_mutex_destroy(&graph->mutex);
  yk_mpi_runtime_release(graph->global_graph.runtime);
  free(graph);
}

static yoke_status lock(yoke_mpi_graph *graph) {
  if (!graph)
    return YK_NULL_HANDLE("the graph");
  uv_mutex_lock(&graph->mutex);
  return YOKE_OK;
}

// Ends a change, whose failure concerns `node` unless that is YOKE_NO_NODE.
static yoke_status unlock(yoke_mpi_graph *graph, yoke_node node, yoke_status status) {
  if (status != YOKE_OK && node != YOKE_NO_NODE)
    yoke_fail(status, "#%u: %s", node, yoke_last_error());
  yk_error_keep(&graph->error, status);
  uv_mutex_unlock(&graph->mutex);
  return status;
}

static void outdate(yoke_mpi_graph *graph) {
  yk_local_graph_destroy(graph->local_graph);
  graph->local_graph = NULL;
  graph->has_digest = false;
}

// `status` is that of describing the node.
static yoke_status add(yoke_mpi_graph *graph, yoke_status status, yk_mpi_node node,
                       const yoke_arg *args, yoke_node *out_node) {
  if (out_node)
    *out_node = YOKE_NO_NODE;
  YK_TRY(lock(graph));
  yoke_node index = (yoke_node)graph->global_graph.nodes.count;
  outdate(graph);
  if (status == YOKE_OK)
    status = yk_global_graph_add(&graph->global_graph, node, args);
  if (status == YOKE_OK && out_node)
    *out_node = index;
  return unlock(graph, index, status);
}

static yoke_status read_launch(const yoke_launch *given, yoke_launch *out_launch) {
  YK_TRY(YK_READ_SIZED(out_launch, given, reserved));
  if (out_launch->reserved)
    return YK_FAIL(YOKE_ERROR_INVALID, "`reserved` is not 0");
  return out_launch->kernel ? YOKE_OK : YK_NULL_HANDLE("the kernel");
}

yoke_status yoke_mpi_graph_launch(yoke_mpi_graph *graph, const yoke_launch *launch,
                                  yoke_node *out_node) {
  yoke_launch whole;
  yoke_status status = read_launch(launch, &whole);
  yk_mpi_node node = {YK_MPI_LAUNCH, .arg_count = whole.arg_count, .kernel = whole.kernel,
                      .range = whole.range, .split = whole.split};
  return add(graph, status, node, whole.args, out_node);
}

yoke_status yoke_mpi_graph_copy(yoke_mpi_graph *graph, yoke_mpi_buffer *target,
                                yoke_region target_region, yoke_mpi_buffer *source,
                                yoke_region source_region, yoke_node *out_node) {
  yoke_arg args[] = {yoke_mpi_part(target, target_region, YOKE_DISCARD),
                     yoke_mpi_part(source, source_region, YOKE_READ)};
  return add(graph, YOKE_OK, (yk_mpi_node){YK_MPI_COPY, .arg_count = 2}, args, out_node);
}

yoke_status yoke_mpi_graph_fill(yoke_mpi_graph *graph, yoke_mpi_buffer *target, yoke_region region,
                                const void *pattern, size_t pattern_size, yoke_node *out_node) {
  yoke_arg args[] = {yoke_mpi_part(target, region, YOKE_DISCARD),
                     yoke_value(pattern, pattern_size)};
  return add(graph, YOKE_OK, (yk_mpi_node){YK_MPI_FILL, .arg_count = 2}, args, out_node);
}

yoke_status yoke_mpi_graph_host(yoke_mpi_graph *graph, yoke_host_function *function, void *user,
                                const yoke_arg *args, size_t arg_count, yoke_node *out_node) {
  yk_mpi_node node = {YK_MPI_HOST, .arg_count = arg_count, .function = function, .user = user};
  return add(graph, YOKE_OK, node, args, out_node);
}

yoke_status yoke_mpi_graph_subgraph(yoke_mpi_graph *graph, yoke_mpi_recorder *recorder, void *user,
                                    const yoke_arg *args, size_t arg_count, yoke_node *out_node) {
  yk_mpi_node node = {YK_MPI_SUBGRAPH, .arg_count = arg_count, .recorder = recorder, .user = user};
  return add(graph, recorder ? YOKE_OK : YK_FAIL(YOKE_ERROR_INVALID, "the recorder is NULL"), node,
             args, out_node);
}

// On success the graph is locked.
static yoke_status open_node(yoke_mpi_graph *graph, yoke_node node, yk_mpi_node **out_own) {
  YK_TRY(lock(graph));
  size_t count = graph->global_graph.nodes.count;
  if (node < count) {
    *out_own = &graph->global_graph.nodes.items[node];
    return YOKE_OK;
  }
  unlock(graph, YOKE_NO_NODE,
         yoke_fail(YOKE_ERROR_INVALID, "there is no node %u: the graph has %zu", node, count));
  return YOKE_ERROR_INVALID;
}

yoke_status yoke_mpi_node_after(yoke_mpi_graph *graph, yoke_node node, yoke_node before) {
  yk_mpi_node *own;
  YK_TRY(open_node(graph, node, &own));
  outdate(graph);
  if (before >= node)
    return unlock(graph, node,
                  yoke_fail(YOKE_ERROR_INVALID,
                            "it can follow only an earlier node, which %u is not", before));
  return unlock(graph, node, YK_PUSH(own->after, before) ? YOKE_OK : YK_OUT_OF_MEMORY());
}

static yoke_status set_name(yk_mpi_node *node, const char *name) {
  YK_TRY(yk_check_name(name));
  free(node->name);
  return (node->name = strdup(name)) ? YOKE_OK : YK_OUT_OF_MEMORY();
}

yoke_status yoke_mpi_node_set_name(yoke_mpi_graph *graph, yoke_node node, const char *name) {
  yk_mpi_node *own;
  YK_TRY(open_node(graph, node, &own));
  outdate(graph);
  return unlock(graph, node, set_name(own, name));
}

yoke_status yoke_mpi_node_set_arg(yoke_mpi_graph *graph, yoke_node node, size_t index,
                                  yoke_arg arg) {
  yk_mpi_node *own;
  YK_TRY(open_node(graph, node, &own));
  yoke_status status = yk_global_graph_set_arg(&graph->global_graph, own, index, &arg);
  if (status != YOKE_OK || arg.kind == YOKE_ARG_BUFFER || !graph->local_graph ||
      !yk_local_graph_set_value(graph->local_graph, &graph->global_graph, node, index))
    outdate(graph);
  return unlock(graph, node, status);
}

yoke_status yoke_mpi_node_set_range(yoke_mpi_graph *graph, yoke_node node,
                                    const yoke_range *range) {
  yk_mpi_node *own;
  YK_TRY(open_node(graph, node, &own));
  if (own->kind != YK_MPI_LAUNCH || !range)
    return unlock(
        graph, node,
        yoke_fail(YOKE_ERROR_INVALID, range ? "only a launch has a range" : "the range is NULL"));
  own->range = *range;
  outdate(graph);
  return unlock(graph, node, YOKE_OK);
}

static yoke_status swap_bindings(yoke_mpi_graph *graph, uint32_t one, uint32_t other) {
  yk_global_graph *global_graph = &graph->global_graph;
  yk_mpi_binding first = global_graph->bindings.items[one],
                 second = global_graph->bindings.items[other];
  if (first.uses == 1 && second.uses == 1)
    return YK_FAIL(YOKE_ERROR_INVALID, "the graph uses neither buffer of the swap");
  if (first.buffer->size != second.buffer->size || first.buffer->owner != second.buffer->owner)
    return YK_FAIL(YOKE_ERROR_INVALID,
                   "%zu bytes of rank %d and %zu bytes of rank %d cannot stand for each other",
                   first.buffer->size, first.buffer->owner, second.buffer->size,
                   second.buffer->owner);
  yk_global_graph_swap(global_graph, one, other);
  graph->has_digest = false;
  if (graph->local_graph && !yk_local_graph_swap(graph->local_graph, global_graph, one, other))
    outdate(graph);
  return YOKE_OK;
}

static yoke_status swap(yoke_mpi_graph *graph, yoke_mpi_buffer *first, yoke_mpi_buffer *second) {
  uint32_t one, other;
  YK_TRY(yk_global_graph_bind(&graph->global_graph, first, &one));
  yoke_status status = yk_global_graph_bind(&graph->global_graph, second, &other);
  if (status == YOKE_OK) {
    status = swap_bindings(graph, one, other);
    yk_global_graph_unbind(&graph->global_graph, other);
  }
  yk_global_graph_unbind(&graph->global_graph, one);
  return status;
}

yoke_status yoke_mpi_graph_swap(yoke_mpi_graph *graph, yoke_mpi_buffer *first,
                                yoke_mpi_buffer *second) {
  YK_TRY(lock(graph));
  return unlock(graph, YOKE_NO_NODE, swap(graph, first, second));
}
