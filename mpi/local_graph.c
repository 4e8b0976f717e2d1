#include "mpi/portion.h"

#include <stdio.h>

typedef struct lowering {
  const yk_script *script;
  yk_portion *portion;
  size_t next_route, next_stay;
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

static yoke_status locate(const lowering *self, uint32_t binding, uint32_t stay,
                          yoke_buffer **out_storage, size_t *out_origin) {
  yk_portion *portion = self->portion;
  if (stay == YK_NONE) {
    portion->is_stored[binding] = true;
    return yk_mpi_buffer_storage(self->script->bindings.items[binding].buffer, out_storage);
  }
  *out_storage = portion->lodging.room_of_stay[stay];
  *out_origin = portion->routes.stays.items[stay].start;
  return YOKE_OK;
}

static yoke_node count_nodes(const yk_portion *portion) {
  return (yoke_node)yoke_graph_node_count(portion->graph);
}

// A subgraph's edges go through one node that does nothing, so that they do not multiply.
static yoke_status join(const yk_portion *portion, yoke_node before, yoke_node *out_node) {
  yk_node_range range = portion->local_nodes[before];
  *out_node = range.first;
  if (range.end - range.first == 1)
    return YOKE_OK;
  YK_TRY(yoke_graph_host(portion->graph, NULL, NULL, NULL, 0, out_node));
  for (yoke_node node = range.first; node < range.end; node++)
    YK_TRY(yoke_node_after(portion->graph, *out_node, node));
  return YOKE_OK;
}

// What the room's last stay left behind would keep the scheduler to that stay's pitch.
static yoke_status open_stays(lowering *self, yoke_node reader) {
  const yk_portion *portion = self->portion;
  for (; self->next_stay < portion->routes.stays.count &&
         portion->routes.stays.items[self->next_stay].first_reader == reader;
       self->next_stay++) {
    yoke_arg room = yoke_whole(portion->lodging.room_of_stay[self->next_stay], YOKE_DISCARD);
    YK_TRY(yoke_graph_host(portion->graph, NULL, NULL, &room, 1, NULL));
  }
  return YOKE_OK;
}

static yoke_status add_route(const lowering *self, const yk_route *route, yoke_node *out_node) {
  const yk_portion *portion = self->portion;
  yoke_buffer *storage = NULL;
  size_t origin = 0;
  yoke_node before = YOKE_NO_NODE;
  if (route->before == YOKE_NO_NODE)
    YK_TRY(locate(self, route->binding, route->stay, &storage, &origin));
  else if (route->is_send)
    YK_TRY(join(portion, route->before, &before));
  YK_TRY(yk_route_add_node(portion->graph, route, NULL, storage, origin, out_node));
  return before == YOKE_NO_NODE ? YOKE_OK : yoke_node_after(portion->graph, *out_node, before);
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
  yoke_graph *graph = self->portion->graph;
  yoke_arg args[YOKE_MAX_ARGS];
  args[0] = args[1] = yoke_local(0);
  for (size_t i = 0; i < node->arg_count; i++) {
    const yk_mpi_arg *arg = &yk_script_args(self->script, node)[i];
    yoke_buffer *storage = NULL;
    size_t origin = 0;
    if (arg->kind == YOKE_ARG_BUFFER)
      YK_TRY(locate(self, arg->binding, self->portion->routes.stay_of_arg[node->first_arg + i],
                    &storage, &origin));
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
  const yk_portion *portion = self->portion;
  YK_TRY(yoke_graph_host(portion->graph, NULL, NULL, NULL, 0, out_gate));
  for (size_t i = first_route; i < self->next_route; i++)
    if (portion->routes.passing.items[i].before != YOKE_NO_NODE)
      YK_TRY(yoke_node_after(portion->graph, *out_gate, portion->route_nodes[i]));
  YK_EACH (before, node->after) {
    yk_node_range range = portion->local_nodes[*before];
    for (yoke_node earlier = range.first; earlier < range.end; earlier++)
      YK_TRY(yoke_node_after(portion->graph, *out_gate, earlier));
  }
  return YOKE_OK;
}

static yoke_status lower_node(lowering *self, yoke_node index) {
  yk_portion *portion = self->portion;
  const yk_mpi_node *node = &self->script->nodes.items[index];
  const yk_route_list *routes = &portion->routes.passing;
  size_t first_route = self->next_route;
  YK_TRY(open_stays(self, index));
  for (size_t i; (i = self->next_route) < routes->count && routes->items[i].node == index;
       self->next_route++)
    YK_TRY(add_route(self, &routes->items[i], &portion->route_nodes[i]));
  if (node->rank != portion->runtime->rank)
    return YOKE_OK;
  yoke_node gate = YOKE_NO_NODE;
  if (node->after.count)
    YK_TRY(add_gate(self, node, first_route, &gate));
  yk_node_range *range = &portion->local_nodes[index];
  range->first = count_nodes(portion);
  YK_TRY(add_work(self, node));
  range->end = count_nodes(portion);
  char number[16];
  snprintf(number, sizeof number, "#%u", index);
  for (yoke_node local = range->first; local < range->end; local++) {
    YK_TRY(yoke_node_set_name(portion->graph, local, node->name ? node->name : number));
    if (gate != YOKE_NO_NODE)
      YK_TRY(yoke_node_after(portion->graph, local, gate));
  }
  return YOKE_OK;
}

static yoke_status lower(const yk_script *script, yk_portion *portion) {
  lowering self = {.script = script, .portion = portion};
  yoke_arg turnstile = yoke_whole(portion->runtime->turnstile, YOKE_READ);
  YK_TRY(yoke_graph_host(portion->graph, NULL, NULL, &turnstile, 1, NULL));
  for (yoke_node index = 0; index < script->nodes.count; index++) {
    yoke_status status = lower_node(&self, index);
    if (status != YOKE_OK)
      return yoke_fail(status, "#%u: %s", index, yoke_last_error());
  }
  return YOKE_OK;
}

static yoke_status fill(const yk_script *script, yk_portion *portion) {
  yoke_mpi_runtime *runtime = portion->runtime = script->runtime;
  portion->binding_count = script->bindings.count;
  if (!yk_routes_find(script, &portion->routes) ||
      !(portion->local_nodes = calloc(script->nodes.count + 1, sizeof *portion->local_nodes)) ||
      !(portion->route_nodes =
            calloc(portion->routes.passing.count + 1, sizeof *portion->route_nodes)) ||
      !(portion->is_stored = calloc(portion->binding_count + 1, sizeof(bool))))
    return YK_OUT_OF_MEMORY();
  YK_TRY(yk_lodging_assign(runtime, &portion->routes, &portion->lodging));
  YK_TRY(yoke_graph_create(runtime->local, &portion->graph));
  yk_lock(&runtime->monitor);
  yoke_status status = lower(script, portion);
  yk_unlock(&runtime->monitor);
  YK_TRY(status);
  yoke_plan *plan;
  YK_TRY(yoke_graph_plan(portion->graph, &plan));
  yoke_plan_release(plan);
  return YOKE_OK;
}

yoke_status yk_portion_create(const yk_script *script, yk_portion **out_part) {
  yk_portion *portion = calloc(1, sizeof *portion);
  if (!portion)
    return YK_OUT_OF_MEMORY();
  yoke_status status = fill(script, portion);
  if (status == YOKE_OK)
    *out_part = portion;
  else
    yk_portion_destroy(portion);
  return status;
}

void yk_portion_destroy(yk_portion *portion) {
  if (!portion)
    return;
  yoke_graph_release(portion->graph);
  yk_lodging_destroy(portion->runtime, &portion->lodging);
  yk_routes_destroy(&portion->routes);
  free(portion->local_nodes);
  free(portion->route_nodes);
  free(portion->is_stored);
  free(portion);
}

bool yk_portion_set_value(yk_portion *portion, const yk_script *script, yoke_node node,
                          size_t index) {
  const yk_mpi_node *own = &script->nodes.items[node];
  if (own->rank != portion->runtime->rank)
    return true;
  return own->kind != YK_MPI_SUBGRAPH &&
         yoke_node_set_arg(portion->graph, portion->local_nodes[node].first, index,
                           yk_mpi_arg_localize(&yk_script_args(script, own)[index], NULL, 0)) ==
             YOKE_OK;
}

static bool is_stored(const yk_portion *portion, uint32_t binding) {
  return binding < portion->binding_count && portion->is_stored[binding];
}

// A room does not care whose bytes it gets, so only storage of the buffers' own changes places.
bool yk_portion_swap(yk_portion *portion, const yk_script *script, uint32_t first,
                     uint32_t second) {
  if (!is_stored(portion, first) && !is_stored(portion, second))
    return true;
  yoke_buffer *one, *other;
  yk_lock(&portion->runtime->monitor);
  bool is_swapped =
      yk_mpi_buffer_storage(script->bindings.items[first].buffer, &one) == YOKE_OK &&
      yk_mpi_buffer_storage(script->bindings.items[second].buffer, &other) == YOKE_OK &&
      yoke_graph_swap(portion->graph, one, other) == YOKE_OK;
  yk_unlock(&portion->runtime->monitor);
  return is_swapped;
}
