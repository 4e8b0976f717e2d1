#include "mpi/routes.h"

// A live range starts at a multiple of this, so that its bytes are aligned for any type as the
// owner's.
enum {
  LIVE_RANGE_ALIGNMENT = 128
};

typedef struct buffer_state {
  yk_region_map holders;   // Made at the first read from another rank.
  uint32_t live_range;     // This rank's present one, plus 1.
  yk_region_map written;   // By the whole graph. Made at the first write.
  yk_marks remote_readers; // The other ranks that read some of those bytes.
} buffer_state;

typedef struct route_search {
  const yk_global_graph *global_graph;
  yk_routes *routes;
  buffer_state *buffers;
  int rank;
  yoke_node node;
  int reader;
  YK_ARRAY(yoke_region) missing;
} route_search;

static bool add_route(route_search *self, yk_route route, int sender, bool is_cached) {
  yk_routes *routes = self->routes;
  route.number = (*(is_cached ? &routes->all_cached : &routes->all_transient))++;
  route.node = self->node;
  route.is_send = sender == self->rank;
  route.peer = route.is_send ? self->reader : sender;
  yk_route_list *list = is_cached ? &routes->cached : &routes->transient;
  return (!route.is_send && self->reader != self->rank) || YK_PUSH(*list, route);
}

static bool find_missing(void *context, yoke_region piece, yk_marks *marks) {
  route_search *self = context;
  yk_mark holder = yk_holder(self->reader, 0);
  if (yk_marks_hold(marks, holder))
    return true;
  bool is_joined =
      self->missing.count && yk_region_extend(&self->missing.items[self->missing.count - 1], piece);
  return (is_joined || YK_PUSH(self->missing, piece)) && YK_PUSH(*marks, holder);
}

static bool join_live_range(route_search *self, const yk_mpi_arg *arg, uint32_t *out_live_range) {
  yk_routes *routes = self->routes;
  buffer_state *buffer = &self->buffers[arg->binding];
  size_t start = arg->layout == YOKE_LAYOUT_BUFFER
                     ? 0
                     : arg->region.offset / LIVE_RANGE_ALIGNMENT * LIVE_RANGE_ALIGNMENT;
  if (!buffer->live_range) {
    if (routes->live_ranges.count == YK_NONE - 1 ||
        !YK_PUSH(routes->live_ranges, (yk_live_range){start, start, 0, self->node, self->node}))
      return false;
    buffer->live_range = (uint32_t)routes->live_ranges.count;
  }
  yk_live_range *live_range = &routes->live_ranges.items[ *out_live_range = buffer->live_range - 1];
  live_range->start = YK_MIN(live_range->start, start);
  live_range->end = YK_MAX(live_range->end, yk_region_end(arg->region));
  live_range->last_reader = self->node;
  return true;
}

static bool follow_read(route_search *self, const yk_mpi_arg *arg) {
  const yoke_mpi_buffer *buffer = self->global_graph->bindings.items[arg->binding].buffer;
  uint32_t *live_range = &self->routes->live_range_of_arg[arg - self->global_graph->args.items];
  bool is_cached =
      !yk_marks_hold(&self->buffers[arg->binding].remote_readers, yk_holder(self->reader, 0));
  yk_region_map *holders = &self->buffers[arg->binding].holders;
  if (buffer->owner == self->reader)
    return true;
  self->missing.count = 0;
  if ((self->reader == self->rank && !is_cached && !join_live_range(self, arg, live_range)) ||
      (!yk_region_map_exists(holders) && !yk_region_map_init(holders, buffer->size, NULL)) ||
      !yk_region_map_update(holders, arg->region, find_missing, self))
    return false;
  YK_EACH (piece, self->missing) {
    yk_route route = {.before = YOKE_NO_NODE,
                      .binding = arg->binding,
                      .live_range = *live_range,
                      .region = *piece};
    if (*live_range != YK_NONE)
      self->routes->live_ranges.items[*live_range].received += yk_region_bytes(*piece);
    if (!add_route(self, route, buffer->owner, is_cached))
      return false;
  }
  return true;
}

static bool is_not_held(void *rank, yoke_region piece, yk_marks *marks) {
  (void)piece;
  return !yk_marks_hold(marks, yk_holder(*(int *)rank, 0));
}

// A live range ends early if a write of at least half its span leaves nothing of it. Looking after
// every small write would cost their number squared.
static bool follow_write(route_search *self, const yk_mpi_arg *arg) {
  buffer_state *buffer = &self->buffers[arg->binding];
  if (yk_region_map_exists(&buffer->holders) &&
      !yk_region_map_assign(&buffer->holders, arg->region, NULL))
    return false;
  if (!buffer->live_range)
    return true;
  const yk_live_range *live_range = &self->routes->live_ranges.items[buffer->live_range - 1];
  if (2 * (yk_region_end(arg->region) - arg->region.offset) >=
          live_range->end - live_range->start &&
      yk_region_map_visit(&buffer->holders, yk_range(live_range->start, live_range->end),
                          is_not_held, &self->rank))
    buffer->live_range = 0;
  return true;
}

static bool follow_node(route_search *self) {
  const yk_mpi_node *nodes = self->global_graph->nodes.items, *node = &nodes[self->node];
  const yk_mpi_arg *args = yk_global_graph_args(self->global_graph, node);
  self->reader = node->rank;
  for (size_t i = 0; i < node->arg_count; i++) {
    self->routes->live_range_of_arg[node->first_arg + i] = YK_NONE;
    if (args[i].kind == YOKE_ARG_BUFFER &&
        !(args[i].mode == YOKE_READ ? follow_read : follow_write)(self, &args[i]))
      return false;
  }
  YK_EACH (before, node->after) {
    yk_route route = {.before = *before, .live_range = YK_NONE, .region = yk_range(0, 1)};
    if (nodes[*before].rank != node->rank && !add_route(self, route, nodes[*before].rank, false))
      return false;
  }
  return true;
}

static bool note_write(route_search *self, const yk_mpi_arg *arg) {
  yk_region_map *written = &self->buffers[arg->binding].written;
  size_t size = self->global_graph->bindings.items[arg->binding].buffer->size;
  return (yk_region_map_exists(written) || yk_region_map_init(written, size, NULL)) &&
         yk_region_map_assign(written, arg->region, &(yk_mark){0});
}

static bool is_unmarked(void *unused, yoke_region piece, yk_marks *marks) {
  (void)unused, (void)piece;
  return !marks->count;
}

static bool note_read(route_search *self, const yk_mpi_arg *arg, int reader) {
  buffer_state *buffer = &self->buffers[arg->binding];
  yk_mark remote_reader = yk_holder(reader, 0);
  return self->global_graph->bindings.items[arg->binding].buffer->owner == reader ||
         !yk_region_map_exists(&buffer->written) ||
         yk_marks_hold(&buffer->remote_readers, remote_reader) ||
         yk_region_map_visit(&buffer->written, arg->region, is_unmarked, NULL) ||
         YK_PUSH(buffer->remote_readers, remote_reader);
}

static bool find_remote_readers(route_search *self) {
  YK_EACH (arg, self->global_graph->args)
    if (yk_mpi_arg_writes(arg) && !note_write(self, arg))
      return false;
  YK_EACH (node, self->global_graph->nodes) {
    const yk_mpi_arg *args = yk_global_graph_args(self->global_graph, node);
    for (size_t i = 0; i < node->arg_count; i++)
      if (args[i].kind == YOKE_ARG_BUFFER && !note_read(self, &args[i], node->rank))
        return false;
  }
  return true;
}

bool yk_routes_find(const yk_global_graph *global_graph, yk_routes *routes) {
  size_t bindings = global_graph->bindings.count;
  route_search self = {
      .global_graph = global_graph, .routes = routes, .rank = global_graph->runtime->rank};
  bool is_sound =
      (self.buffers = calloc(bindings + 1, sizeof *self.buffers)) &&
      (routes->live_range_of_arg = calloc(global_graph->args.count + 1, sizeof(uint32_t))) &&
      find_remote_readers(&self);
  for (; is_sound && self.node < global_graph->nodes.count; self.node++)
    is_sound = follow_node(&self);
  for (size_t i = 0; self.buffers && i < bindings; i++) {
    yk_region_map_destroy(&self.buffers[i].holders);
    yk_region_map_destroy(&self.buffers[i].written);
    free(self.buffers[i].remote_readers.items);
  }
  free(self.buffers);
  free(self.missing.items);
  return is_sound;
}

void yk_routes_destroy(yk_routes *routes) {
  free(routes->cached.items);
  free(routes->transient.items);
  free(routes->live_ranges.items);
  free(routes->live_range_of_arg);
}
