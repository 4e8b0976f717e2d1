#include "mpi/local_graph.h"

#include <stdio.h>

typedef struct lowering {
  const yk_global_graph *global_graph;
  yk_local_graph *local_graph;
  size_t next_route, next_live_range;
} lowering;

yoke_status yk_route_add_node(yoke_graph *graph, const yk_route *route, yk_message *message,
                              yoke_buffer *storage, size_t origin, yoke_node *out_node) {
  yoke_region region = route->region;
  region.offset -= origin;
  char name[64];
  snprintf(name, sizeof name, "%s rank %d for #%u", route->is_send ? "send to" : "receive from",
           route->peer, route->node);
  YK_TRY(yk_message_add_node(graph, message, route->is_send, storage, region, out_node));
  return yoke_node_set_name(graph, *out_node, name);
}

static yoke_status locate(const lowering *self, uint32_t binding, uint32_t live_range,
                          yoke_buffer **out_storage, size_t *out_origin) {
  yk_local_graph *local_graph = self->local_graph;
  if (live_range == YK_NONE) {
    local_graph->is_stored[binding] = true;
    return yk_mpi_buffer_storage(self->global_graph->bindings.items[binding].buffer, out_storage);
  }
  *out_storage = local_graph->pool.slot_of_live_range[live_range];
  *out_origin = local_graph->routes.live_ranges.items[live_range].start;
  return YOKE_OK;
}

static yoke_node count_nodes(const yk_local_graph *local_graph) {
  return (yoke_node)yoke_graph_node_count(local_graph->graph);
}

// A subgraph's edges go through one node that does nothing, so that they do not multiply.
static yoke_status join(const yk_local_graph *local_graph, yoke_node before, yoke_node *out_node) {
  yk_node_range range = local_graph->local_nodes[before];
  *out_node = range.first;
  if (range.end - range.first == 1)
    return YOKE_OK;
  YK_TRY(yoke_graph_host(local_graph->graph, NULL, NULL, NULL, 0, out_node));
  for (yoke_node node = range.first; node < range.end; node++)
    YK_TRY(yoke_node_after(local_graph->graph, *out_node, node));
  return YOKE_OK;
}

// What the slot's last live range left behind would keep the scheduler to that live range's pitch.
static yoke_status open_live_ranges(lowering *self, yoke_node reader) {
  const yk_local_graph *local_graph = self->local_graph;
  for (; self->next_live_range < local_graph->routes.live_ranges.count &&
         local_graph->routes.live_ranges.items[self->next_live_range].first_reader == reader;
       self->next_live_range++) {
    yoke_arg slot =
        yoke_whole(local_graph->pool.slot_of_live_range[self->next_live_range], YOKE_DISCARD);
    YK_TRY(yoke_graph_host(local_graph->graph, NULL, NULL, &slot, 1, NULL));
  }
  return YOKE_OK;
}

static yoke_status add_route(const lowering *self, const yk_route *route, yoke_node *out_node) {
  const yk_local_graph *local_graph = self->local_graph;
  yoke_buffer *storage = NULL;
  size_t origin = 0;
  yoke_node before = YOKE_NO_NODE;
  if (route->before == YOKE_NO_NODE)
    YK_TRY(locate(self, route->binding, route->live_range, &storage, &origin));
  else if (route->is_send)
    YK_TRY(join(local_graph, route->before, &before));
  YK_TRY(yk_route_add_node(local_graph->graph, route, NULL, storage, origin, out_node));
  return before == YOKE_NO_NODE ? YOKE_OK : yoke_node_after(local_graph->graph, *out_node, before);
}

static yoke_status call_recorder(yoke_graph *graph, const yk_mpi_node *node, const yoke_arg *args) {
  size_t count = yoke_graph_node_count(graph);
  yoke_fail(YOKE_ERROR_HOST, "the recorder gave no message");
  yoke_status status = node->recorder(node->user, graph, args);
  YK_TRY(status == YOKE_PENDING ? YOKE_ERROR_HOST : status);
  // Even an empty one passes its edges on.
  return yoke_graph_node_count(graph) > count ? YOKE_OK
                                              : yoke_graph_host(graph, NULL, NULL, NULL, 0, NULL);
}

static yoke_status add_work(const lowering *self, const yk_mpi_node *node) {
  yoke_graph *graph = self->local_graph->graph;
  yoke_arg args[YOKE_MAX_ARGS];
  args[0] = args[1] = yoke_local(0);
  for (size_t i = 0; i < node->arg_count; i++) {
    const yk_mpi_arg *arg = &yk_global_graph_args(self->global_graph, node)[i];
    yoke_buffer *storage = NULL;
    size_t origin = 0;
    if (arg->kind == YOKE_ARG_BUFFER)
      YK_TRY(locate(self, arg->binding,
                    self->local_graph->routes.live_range_of_arg[node->first_arg + i], &storage,
                    &origin));
    args[i] = yk_mpi_arg_localize(arg, storage, origin);
  }
  yoke_launch launch = {sizeof launch, node->kernel,    node->range,
                        args,          node->arg_count, .split = node->split};
  switch (node->kind) {
  case YK_MPI_LAUNCH:
    return yoke_graph_launch(graph, &launch, NULL);
  case YK_MPI_COPY:
    return yoke_graph_copy(graph, args[0].buffer, args[0].region, args[1].buffer, args[1].region,
                           NULL);
  case YK_MPI_FILL:
    return yoke_graph_fill(graph, args[0].buffer, args[0].region, args[1].value, args[1].size,
                           NULL);
  case YK_MPI_HOST:
    return yoke_graph_host(graph, node->function, node->user, args, node->arg_count, NULL);
  default:
    return call_recorder(graph, node, args);
  }
}

// One node that follows all that `node` has an edge from. Its signals are among the routes from
// `first_route` on.
static yoke_status add_gate(const lowering *self, const yk_mpi_node *node, size_t first_route,
                            yoke_node *out_gate) {
  const yk_local_graph *local_graph = self->local_graph;
  YK_TRY(yoke_graph_host(local_graph->graph, NULL, NULL, NULL, 0, out_gate));
  for (size_t i = first_route; i < self->next_route; i++)
    if (local_graph->routes.transient.items[i].before != YOKE_NO_NODE)
      YK_TRY(yoke_node_after(local_graph->graph, *out_gate, local_graph->route_nodes[i]));
  YK_EACH (before, node->after) {
    yk_node_range range = local_graph->local_nodes[*before];
    for (yoke_node earlier = range.first; earlier < range.end; earlier++)
      YK_TRY(yoke_node_after(local_graph->graph, *out_gate, earlier));
  }
  return YOKE_OK;
}

static yoke_status lower_node(lowering *self, yoke_node index) {
  yk_local_graph *local_graph = self->local_graph;
  const yk_mpi_node *node = &self->global_graph->nodes.items[index];
  const yk_route_list *routes = &local_graph->routes.transient;
  size_t first_route = self->next_route;
  YK_TRY(open_live_ranges(self, index));
  for (size_t i; (i = self->next_route) < routes->count && routes->items[i].node == index;
       self->next_route++)
    YK_TRY(add_route(self, &routes->items[i], &local_graph->route_nodes[i]));
  if (node->rank != local_graph->runtime->rank)
    return YOKE_OK;
  yoke_node gate = YOKE_NO_NODE;
  if (node->after.count)
    YK_TRY(add_gate(self, node, first_route, &gate));
  yk_node_range *range = &local_graph->local_nodes[index];
  range->first = count_nodes(local_graph);
  YK_TRY(add_work(self, node));
  range->end = count_nodes(local_graph);
  char number[16];
  snprintf(number, sizeof number, "#%u", index);
  for (yoke_node local = range->first; local < range->end; local++) {
    YK_TRY(yoke_node_set_name(local_graph->graph, local, node->name ? node->name : number));
    if (gate != YOKE_NO_NODE)
      YK_TRY(yoke_node_after(local_graph->graph, local, gate));
  }
  return YOKE_OK;
}

static yoke_status lower(const yk_global_graph *global_graph, yk_local_graph *local_graph) {
  lowering self = {.global_graph = global_graph, .local_graph = local_graph};
  yoke_arg run_token = yoke_whole(local_graph->runtime->run_token, YOKE_READ);
  YK_TRY(yoke_graph_host(local_graph->graph, NULL, NULL, &run_token, 1, NULL));
  for (yoke_node index = 0; index < global_graph->nodes.count; index++) {
    yoke_status status = lower_node(&self, index);
    if (status != YOKE_OK)
      return yoke_fail(status, "#%u: %s", index, yoke_last_error());
  }
  return YOKE_OK;
}

static yoke_status fill(const yk_global_graph *global_graph, yk_local_graph *local_graph) {
  yoke_mpi_runtime *runtime = local_graph->runtime = global_graph->runtime;
  local_graph->binding_count = global_graph->bindings.count;
  if (!yk_routes_find(global_graph, &local_graph->routes) ||
      !(local_graph->local_nodes =
            calloc(global_graph->nodes.count + 1, sizeof *local_graph->local_nodes)) ||
      !(local_graph->route_nodes =
            calloc(local_graph->routes.transient.count + 1, sizeof *local_graph->route_nodes)) ||
      !(local_graph->is_stored = calloc(local_graph->binding_count + 1, sizeof(bool))))
    return YK_OUT_OF_MEMORY();
  YK_TRY(yk_receive_pool_create(runtime, &local_graph->routes, &local_graph->pool));
  YK_TRY(yoke_graph_create(runtime->local, &local_graph->graph));
  yk_lock(&runtime->monitor);
  yoke_status status = lower(global_graph, local_graph);
  yk_unlock(&runtime->monitor);
  YK_TRY(status);
  yoke_plan *plan;
  YK_TRY(yoke_graph_plan(local_graph->graph, &plan));
  yoke_plan_release(plan);
  return YOKE_OK;
}

yoke_status yk_local_graph_create(const yk_global_graph *global_graph,
                                  yk_local_graph **out_local_graph) {
  yk_local_graph *local_graph = calloc(1, sizeof *local_graph);
  if (!local_graph)
    return YK_OUT_OF_MEMORY();
  yoke_status status = fill(global_graph, local_graph);
  if (status == YOKE_OK)
    *out_local_graph = local_graph;
  else
    yk_local_graph_destroy(local_graph);
  return status;
}

void yk_local_graph_destroy(yk_local_graph *local_graph) {
  if (!local_graph)
    return;
  yoke_graph_release(local_graph->graph);
  yk_receive_pool_destroy(local_graph->runtime, &local_graph->pool);
  yk_routes_destroy(&local_graph->routes);
  free(local_graph->local_nodes);
  free(local_graph->route_nodes);
  free(local_graph->is_stored);
  free(local_graph);
}

bool yk_local_graph_set_value(yk_local_graph *local_graph, const yk_global_graph *global_graph,
                              yoke_node node, size_t index) {
  const yk_mpi_node *own = &global_graph->nodes.items[node];
  if (own->rank != local_graph->runtime->rank)
    return true;
  return own->kind != YK_MPI_SUBGRAPH &&
         yoke_node_set_arg(local_graph->graph, local_graph->local_nodes[node].first, index,
                           yk_mpi_arg_localize(&yk_global_graph_args(global_graph, own)[index],
                                               NULL, 0)) == YOKE_OK;
}

static bool is_stored(const yk_local_graph *local_graph, uint32_t binding) {
  return binding < local_graph->binding_count && local_graph->is_stored[binding];
}

// A slot does not care whose bytes it gets, so only storage of the buffers' own changes places.
bool yk_local_graph_swap(yk_local_graph *local_graph, const yk_global_graph *global_graph,
                         uint32_t first, uint32_t second) {
  if (!is_stored(local_graph, first) && !is_stored(local_graph, second))
    return true;
  yoke_buffer *one, *other;
  yk_lock(&local_graph->runtime->monitor);
  bool is_swapped =
      yk_mpi_buffer_storage(global_graph->bindings.items[first].buffer, &one) == YOKE_OK &&
      yk_mpi_buffer_storage(global_graph->bindings.items[second].buffer, &other) == YOKE_OK &&
      yoke_graph_swap(local_graph->graph, one, other) == YOKE_OK;
  yk_unlock(&local_graph->runtime->monitor);
  return is_swapped;
}
