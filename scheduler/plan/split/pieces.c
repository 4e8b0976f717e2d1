#include "scheduler/plan/split/cuts.h"

#include "base/tuning.h"
#include "scheduler/plan/split/groups.h"

#include <math.h>

typedef struct division {
  const yk_plan_request *request;
  const yk_partition_group *group;
  yk_cuts *cuts;
  double shares[YOKE_MAX_DEVICES];
  double bounds[YOKE_MAX_DEVICES + 1]; // The shares before each device.
  size_t chunks[YOKE_MAX_DEVICES];
  bool has_edges;
} division;

static const yk_node *node_of(const division *self, const yk_cut *cut) {
  return &self->request->graph->nodes.items[cut->node];
}

static size_t granule_at(const division *self, const yk_cut *cut, size_t device) {
  return (size_t)round(self->bounds[device] * (double)cut->granularity.granules);
}

static size_t longest_chunk(const division *self, const yk_cut *cut, size_t device) {
  const yk_graph *graph = self->request->graph;
  const yk_node *node = node_of(self, cut);
  const yk_context *context = self->request->machine->contexts[device];
  yk_room room = yk_room_of(context);
  if (room.shares_memory) { // It gets copies all the same in a recoverable run.
    size_t as_views = yk_granularity_longest(graph, node, &cut->granularity, room);
    room.shares_memory = false;
    size_t as_copies = yk_granularity_longest(graph, node, &cut->granularity, room);
    return as_copies ? YK_MIN(as_views, as_copies) : as_views;
  }
  uint64_t least = yk_granularity_bytes(graph, node, &cut->granularity, 1, room),
           spare = YK_MAX(self->request->capacities[device], least) - least;
  bool fits = self->shares[device] <=
              yk_partition_group_fitting(self->request, self->group, device) * (1 + 1e-4);
  room.memory_bytes =
      least + YK_MIN(fits ? spare : spare / YK_CHUNKS_IN_MEMORY, YK_PIPELINED_BYTES);
  return yk_granularity_longest(graph, node, &cut->granularity, room);
}

static void share_reach(const division *self) {
  size_t reach = 0;
  YK_EACH (member, self->group->members)
    reach = YK_MAX(reach, (*member)->granularity.halo);
  YK_EACH (member, self->group->members)
    yk_granularity_widen(self->request->graph, node_of(self, *member), &(*member)->granularity,
                         reach);
}

static void count_chunks(division *self, size_t device) {
  YK_EACH (member, self->group->members) {
    size_t granules = granule_at(self, *member, device + 1) - granule_at(self, *member, device);
    size_t longest = longest_chunk(self, *member, device);
    self->chunks[device] = YK_MAX(self->chunks[device], (granules + longest - 1) / longest);
  }
}

// `piece` has its chunk, and `first` and `end` count granules.
static bool add_piece(const division *self, const yk_cut *cut, yk_piece piece, size_t first,
                      size_t end) {
  piece.first = first * cut->granularity.granule;
  piece.end = YK_MIN(end * cut->granularity.granule, cut->granularity.all.end);
  return first == end ||
         (self->cuts->pieces.count < YOKE_MAX_NODES && YK_PUSH(self->cuts->pieces, piece));
}

// The devices take turns, so that one that waits for room does not hold up the others for long.
static bool cut_share(const division *self, const yk_cut *cut, size_t device, uint8_t share) {
  const yk_granularity *granularity = &cut->granularity;
  size_t start = granule_at(self, cut, device),
         granules = granule_at(self, cut, device + 1) - start;
  size_t count = YK_MIN(self->chunks[device], granules),
         edge = (granularity->reach + granularity->granule - 1) / granularity->granule;
  if (!self->has_edges || granules / count < 3 * edge) // Two edges, and an interior as large.
    edge = 0;
  for (size_t i = 0, first = start, end; i < count; i++, first = end) {
    end = start + granules * (i + 1) / count;
    yk_piece piece = {.chunk_first = first * granularity->granule,
                      .chunk_end = YK_MIN(end * granularity->granule, granularity->all.end),
                      .turn = (double)i / (double)count,
                      .wanted = (uint8_t)(device + 1),
                      .share = share};
    size_t inner_first = first + (i == 0 && first > 0 ? edge : 0);
    size_t inner_end = end - (i + 1 == count && end < granularity->granules ? edge : 0);
    if (!add_piece(self, cut, piece, first, inner_first) ||
        !add_piece(self, cut, piece, inner_first, inner_end) ||
        !add_piece(self, cut, piece, inner_end, end))
      return false;
  }
  return true;
}

static bool cut_member(const division *self, yk_cut *cut) {
  cut->first_piece = self->cuts->pieces.count;
  uint8_t shares = 0;
  for (size_t i = 0; i < self->request->machine->count; i++)
    if (granule_at(self, cut, i) < granule_at(self, cut, i + 1) &&
        !cut_share(self, cut, i, shares++))
      return false;
  cut->piece_count = self->cuts->pieces.count - cut->first_piece;
  if (cut->piece_count > 1)
    return true;
  cut->why_whole = node_of(self, cut)->pin != YK_ON_HOST
                       ? "it is pinned to a device that has room for it"
                   : cut->granularity.able & (cut->granularity.able - 1)
                       ? "it is predicted to be fastest on one device"
                       : "only one device is able to run it";
  if (!self->request->has_fixed_cuts)
    self->cuts->pieces.items[cut->first_piece].wanted = 0; // The planner knows where the data are.
  return true;
}

static void remember_shares(const division *self, const yk_node *node, bool is_spread) {
  size_t count = self->request->machine->count;
  for (size_t i = 0; i < node->arg_count; i++)
    for (size_t device = 0;
         !yk_rule_is_whole(&yk_node_rules(self->request->graph, node)[i]) && device < count;
         device++)
      self->cuts->shares[yk_node_args(self->request->graph, node)[i].slot * count + device] =
          is_spread ? (float)self->shares[device] : 0;
}

static bool stays_equal(const division *self, size_t used) {
  size_t count = self->request->machine->count;
  bool stays = self->group->slot != UINT32_MAX;
  for (size_t i = 0; stays && i < count; i++)
    stays = self->shares[i] == 0 ||
            (fabs(self->shares[i] * (double)used - 1) < 1e-4 &&
             (float)self->shares[i] == self->request->shares[self->group->slot * count + i]);
  return stays;
}

static bool cut_group(const yk_plan_request *request, const yk_partition_group *group,
                      yk_cuts *cuts) {
  const yk_machine *machine = request->machine;
  division self = {.request = request, .group = group, .cuts = cuts};
  bool is_measured = yk_partition_group_share(request, group, self.shares);
  size_t used = 0, last = 0;
  for (size_t i = 0; i < machine->count; i++) {
    self.bounds[i + 1] = self.bounds[i] + self.shares[i];
    if (self.shares[i] > 0) {
      used++;
      last = i;
      self.has_edges |= !machine->contexts[i]->shares_memory;
    }
  }
  for (size_t i = last + 1; i <= machine->count; i++)
    self.bounds[i] = 1;
  uint64_t able = group->members.items[0]->granularity.able;
  cuts->is_in_doubt |= used > 1 && is_measured &&
                       !(cuts->cuts.count == cuts->device_nodes && stays_equal(&self, used));
  cuts->has_choice |= able & (able - 1) && !request->has_fixed_cuts;
  share_reach(&self);
  for (size_t i = 0; i < machine->count; i++)
    if (self.shares[i] > 0)
      count_chunks(&self, i);
  YK_EACH (member, group->members) {
    if (!cut_member(&self, *member))
      return false;
    remember_shares(&self, node_of(&self, *member), used > 1);
  }
  return true;
}

static yoke_status add_cut(const yk_graph *graph, yoke_node node, yk_cuts *cuts) {
  if (!YK_PUSH(cuts->cuts, (yk_cut){.node = node}))
    return YK_OUT_OF_MEMORY();
  yk_cut *cut = &cuts->cuts.items[cuts->cuts.count - 1];
  YK_TRY(yk_granularity_find(graph, node, &cut->granularity));
  if (!(cut->why_whole = cut->granularity.why_whole))
    return YOKE_OK;
  cut->first_piece = cuts->pieces.count;
  cut->piece_count = 1;
  return YK_PUSH(cuts->pieces, (yk_piece){.end = cut->granularity.all.end}) ? YOKE_OK
                                                                            : YK_OUT_OF_MEMORY();
}

yoke_status yk_cuts_choose(const yk_plan_request *request, yk_cuts *cuts) {
  const yk_graph *graph = request->graph;
  YK_EACH (node, graph->nodes) {
    cuts->device_nodes += yk_node_needs_device(node);
    if (node->split && yk_node_needs_device(node))
      YK_TRY(add_cut(graph, node->origin, cuts));
  }
  size_t share_count = request->slot_count * request->machine->count;
  if (!(cuts->shares = calloc(share_count + 1, sizeof *cuts->shares)))
    return YK_OUT_OF_MEMORY();
  memcpy(cuts->shares, request->shares, share_count * sizeof *cuts->shares);
  YK_SCOPED(yk_partition_groups_destroy) yk_partition_groups groups = {0};
  bool done = yk_partition_groups_find(request, cuts, &groups);
  YK_EACH (group, groups)
    done = done && cut_group(request, group, cuts);
  if (cuts->pieces.count == YOKE_MAX_NODES)
    return YK_FAIL(YOKE_ERROR_MEMORY,
                   "within the devices' limits, the split launches would have over %u pieces",
                   YOKE_MAX_NODES);
  return done ? YOKE_OK : YK_OUT_OF_MEMORY();
}

void yk_cuts_destroy(yk_cuts *cuts) {
  YK_EACH (cut, cuts->cuts)
    free(cut->granularity.why_whole);
  free(cuts->cuts.items);
  free(cuts->pieces.items);
  free(cuts->shares);
}

static int compare_nodes(const void *key, const void *cut) {
  return YK_COMPARE(*(const yoke_node *)key, ((const yk_cut *)cut)->node);
}

const yk_cut *yk_cuts_find(const yk_cuts *cuts, yoke_node node) {
  return cuts->cuts.count
             ? bsearch(&node, cuts->cuts.items, cuts->cuts.count, sizeof(yk_cut), compare_nodes)
             : NULL;
}
