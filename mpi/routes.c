#include "mpi/routes.h"

// A stay starts at a multiple of this, so that its bytes are aligned for any type as the owner's.
enum {
  STAY_ALIGNMENT = 128
};

typedef struct whereabouts {
  yk_region_map holders; // Made at the first read from another rank.
  uint32_t stay;         // This rank's present one, plus 1.
  yk_region_map written; // By the whole graph. Made at the first write.
  yk_marks followers;    // The other ranks that read some of those bytes.
} whereabouts;

typedef struct search {
  const yk_script *script;
  yk_routes *routes;
  whereabouts *buffers;
  int rank;
  yoke_node node;
  int reader;
  YK_ARRAY(yoke_region) missing;
} search;

static bool add_route(search *self, yk_route route, int sender, bool is_kept) {
  yk_routes *routes = self->routes;
  route.number = (*(is_kept ? &routes->all_kept : &routes->all_passing))++;
  route.node = self->node;
  route.is_send = sender == self->rank;
  route.peer = route.is_send ? self->reader : sender;
  yk_route_list *list = is_kept ? &routes->kept : &routes->passing;
  return (!route.is_send && self->reader != self->rank) || YK_PUSH(*list, route);
}

static bool find_missing(void *context, yoke_region piece, yk_marks *marks) {
  search *self = context;
  yk_mark holder = yk_holder(self->reader, 0);
  if (yk_marks_hold(marks, holder))
    return true;
  bool is_joined =
      self->missing.count && yk_region_extend(&self->missing.items[self->missing.count - 1], piece);
  return (is_joined || YK_PUSH(self->missing, piece)) && YK_PUSH(*marks, holder);
}

static bool join_stay(search *self, const yk_mpi_arg *arg, uint32_t *out_stay) {
  yk_routes *routes = self->routes;
  whereabouts *buffer = &self->buffers[arg->binding];
  size_t start =
      arg->layout == YOKE_LAYOUT_BUFFER ? 0 : arg->region.offset / STAY_ALIGNMENT * STAY_ALIGNMENT;
  if (!buffer->stay) {
    if (routes->stays.count == YK_NONE - 1 ||
        !YK_PUSH(routes->stays, (yk_stay){start, start, 0, self->node, self->node}))
      return false;
    buffer->stay = (uint32_t)routes->stays.count;
  }
  yk_stay *stay = &routes->stays.items[ *out_stay = buffer->stay - 1];
  stay->start = YK_MIN(stay->start, start);
  stay->end = YK_MAX(stay->end, yk_region_end(arg->region));
  stay->last_reader = self->node;
  return true;
}

static bool follow_read(search *self, const yk_mpi_arg *arg) {
  const yoke_mpi_buffer *buffer = self->script->bindings.items[arg->binding].buffer;
  uint32_t *stay = &self->routes->stay_of_arg[arg - self->script->args.items];
  bool is_kept = !yk_marks_hold(&self->buffers[arg->binding].followers, yk_holder(self->reader, 0));
  yk_region_map *holders = &self->buffers[arg->binding].holders;
  if (buffer->owner == self->reader)
    return true;
  self->missing.count = 0;
  if ((self->reader == self->rank && !is_kept && !join_stay(self, arg, stay)) ||
      (!yk_region_map_exists(holders) && !yk_region_map_init(holders, buffer->size, NULL)) ||
      !yk_region_map_update(holders, arg->region, find_missing, self))
    return false;
  YK_EACH (piece, self->missing) {
    yk_route route = {
        .before = YOKE_NO_NODE, .binding = arg->binding, .stay = *stay, .region = *piece};
    if (*stay != YK_NONE)
      self->routes->stays.items[*stay].received += yk_region_bytes(*piece);
    if (!add_route(self, route, buffer->owner, is_kept))
      return false;
  }
  return true;
}

static bool is_not_held(void *rank, yoke_region piece, yk_marks *marks) {
  (void)piece;
  return !yk_marks_hold(marks, yk_holder(*(int *)rank, 0));
}

// A stay ends early if a write of at least half its span leaves nothing of it. Looking after every
// small write would cost their number squared.
static bool follow_write(search *self, const yk_mpi_arg *arg) {
  whereabouts *buffer = &self->buffers[arg->binding];
  if (yk_region_map_exists(&buffer->holders) &&
      !yk_region_map_assign(&buffer->holders, arg->region, NULL))
    return false;
  if (!buffer->stay)
    return true;
  const yk_stay *stay = &self->routes->stays.items[buffer->stay - 1];
  if (2 * (yk_region_end(arg->region) - arg->region.offset) >= stay->end - stay->start &&
      yk_region_map_visit(&buffer->holders, yk_range(stay->start, stay->end), is_not_held,
                          &self->rank))
    buffer->stay = 0;
  return true;
}

static bool follow_node(search *self) {
  const yk_mpi_node *nodes = self->script->nodes.items, *node = &nodes[self->node];
  const yk_mpi_arg *args = yk_script_args(self->script, node);
  self->reader = node->rank;
  for (size_t i = 0; i < node->arg_count; i++) {
    self->routes->stay_of_arg[node->first_arg + i] = YK_NONE;
    if (args[i].kind == YOKE_ARG_BUFFER &&
        !(args[i].mode == YOKE_READ ? follow_read : follow_write)(self, &args[i]))
      return false;
  }
  YK_EACH (before, node->after) {
    yk_route route = {.before = *before, .stay = YK_NONE, .region = yk_range(0, 1)};
    if (nodes[*before].rank != node->rank && !add_route(self, route, nodes[*before].rank, false))
      return false;
  }
  return true;
}

static bool note_write(search *self, const yk_mpi_arg *arg) {
  yk_region_map *written = &self->buffers[arg->binding].written;
  size_t size = self->script->bindings.items[arg->binding].buffer->size;
  return (yk_region_map_exists(written) || yk_region_map_init(written, size, NULL)) &&
         yk_region_map_assign(written, arg->region, &(yk_mark){0});
}

static bool is_unmarked(void *unused, yoke_region piece, yk_marks *marks) {
  (void)unused, (void)piece;
  return !marks->count;
}

static bool note_read(search *self, const yk_mpi_arg *arg, int reader) {
  whereabouts *buffer = &self->buffers[arg->binding];
  yk_mark follower = yk_holder(reader, 0);
  return self->script->bindings.items[arg->binding].buffer->owner == reader ||
         !yk_region_map_exists(&buffer->written) || yk_marks_hold(&buffer->followers, follower) ||
         yk_region_map_visit(&buffer->written, arg->region, is_unmarked, NULL) ||
         YK_PUSH(buffer->followers, follower);
}

static bool find_followers(search *self) {
  YK_EACH (arg, self->script->args)
    if (yk_mpi_arg_writes(arg) && !note_write(self, arg))
      return false;
  YK_EACH (node, self->script->nodes) {
    const yk_mpi_arg *args = yk_script_args(self->script, node);
    for (size_t i = 0; i < node->arg_count; i++)
      if (args[i].kind == YOKE_ARG_BUFFER && !note_read(self, &args[i], node->rank))
        return false;
  }
  return true;
}

bool yk_routes_find(const yk_script *script, yk_routes *routes) {
  size_t bindings = script->bindings.count;
  search self = {.script = script, .routes = routes, .rank = script->runtime->rank};
  bool is_sound = (self.buffers = calloc(bindings + 1, sizeof *self.buffers)) &&
                  (routes->stay_of_arg = calloc(script->args.count + 1, sizeof(uint32_t))) &&
                  find_followers(&self);
  for (; is_sound && self.node < script->nodes.count; self.node++)
    is_sound = follow_node(&self);
  for (size_t i = 0; self.buffers && i < bindings; i++) {
    yk_region_map_destroy(&self.buffers[i].holders);
    yk_region_map_destroy(&self.buffers[i].written);
    free(self.buffers[i].followers.items);
  }
  free(self.buffers);
  free(self.missing.items);
  return is_sound;
}

void yk_routes_destroy(yk_routes *routes) {
  free(routes->kept.items);
  free(routes->passing.items);
  free(routes->stays.items);
  free(routes->stay_of_arg);
}
