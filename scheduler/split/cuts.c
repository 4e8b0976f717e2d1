#include "scheduler/split/cuts.h"

#include "scheduler/split/cohort.h"

#include <math.h>

// Larger slices go in several chunks, so that one is computed while others travel.
#define PIPELINED_BYTES ((uint64_t)256 << 20)

enum {
  CHUNKS_IN_MEMORY = 8, // Of a share that does not fit: some arrive, some leave, and some stay.
  INTERIOR_PER_EDGE = 4
};

typedef struct division {
  const yk_plan_request *request;
  const yk_cohort *cohort;
  yk_cuts *cuts;
  double shares[YOKE_MAX_DEVICES];
  double bounds[YOKE_MAX_DEVICES + 1]; // The shares before each device.
  size_t chunks[YOKE_MAX_DEVICES];
  bool has_edges;
} division;

static const yk_node *node_of(const division *self, const yk_cut *cut) {
  return &self->request->recipe->nodes.items[cut->node];
}

static size_t granule_at(const division *self, const yk_cut *cut, size_t device) {
  return (size_t)round(self->bounds[device] * (double)cut->grain.granules);
}

static size_t longest_chunk(const division *self, const yk_cut *cut, size_t device) {
  const yk_recipe *recipe = self->request->recipe;
  const yk_node *node = node_of(self, cut);
  const yk_context *context = self->request->scheduler->stations[device].context;
  yk_room room = yk_room_of(context);
  if (room.shares_memory) { // It gets copies all the same in a recoverable run.
    size_t as_views = yk_grain_longest(recipe, node, &cut->grain, room);
    room.shares_memory = false;
    size_t as_copies = yk_grain_longest(recipe, node, &cut->grain, room);
    return as_copies ? YK_MIN(as_views, as_copies) : as_views;
  }
  uint64_t least = yk_grain_bytes(recipe, node, &cut->grain, 1, room),
           spare = YK_MAX(self->request->capacities[device], least) - least;
  bool fits =
      self->shares[device] <= yk_cohort_fitting(self->request, self->cohort, device) * (1 + 1e-4);
  room.memory_bytes = least + YK_MIN(fits ? spare : spare / CHUNKS_IN_MEMORY, PIPELINED_BYTES);
  return yk_grain_longest(recipe, node, &cut->grain, room);
}

static void share_reach(const division *self) {
  size_t reach = 0;
  YK_EACH (member, self->cohort->members)
    reach = YK_MAX(reach, (*member)->grain.halo);
  YK_EACH (member, self->cohort->members)
    yk_grain_widen(self->request->recipe, node_of(self, *member), &(*member)->grain, reach);
}

static void count_chunks(division *self, size_t device) {
  YK_EACH (member, self->cohort->members) {
    size_t granules = granule_at(self, *member, device + 1) - granule_at(self, *member, device);
    size_t longest = longest_chunk(self, *member, device);
    self->chunks[device] = YK_MAX(self->chunks[device], (granules + longest - 1) / longest);
  }
}

// `piece` has its chunk, and `first` and `end` count granules.
static bool add_piece(const division *self, const yk_cut *cut, yk_piece piece, size_t first,
                      size_t end) {
  piece.first = first * cut->grain.granule;
  piece.end = YK_MIN(end * cut->grain.granule, cut->grain.all.end);
  return first == end ||
         (self->cuts->pieces.count < YOKE_MAX_NODES && YK_PUSH(self->cuts->pieces, piece));
}

// The devices take turns, so that one that waits for room does not hold up the others for long.
static bool cut_share(const division *self, const yk_cut *cut, size_t device, uint8_t share) {
  const yk_grain *grain = &cut->grain;
  size_t start = granule_at(self, cut, device),
         granules = granule_at(self, cut, device + 1) - start;
  size_t count = YK_MIN(self->chunks[device], granules),
         edge = (grain->reach + grain->granule - 1) / grain->granule;
  if (!self->has_edges || granules / count < (2 + INTERIOR_PER_EDGE) * edge)
    edge = 0;
  for (size_t i = 0, first = start, end; i < count; i++, first = end) {
    end = start + granules * (i + 1) / count;
    yk_piece piece = {.chunk_first = first * grain->granule,
                      .chunk_end = YK_MIN(end * grain->granule, grain->all.end),
                      .turn = (double)i / (double)count,
                      .wanted = (uint8_t)(device + 1),
                      .share = share};
    size_t inner_first = first + (i == 0 && first > 0 ? edge : 0);
    size_t inner_end = end - (i + 1 == count && end < grain->granules ? edge : 0);
    if (!add_piece(self, cut, piece, first, inner_first) ||
        !add_piece(self, cut, piece, inner_first, inner_end) ||
        !add_piece(self, cut, piece, inner_end, end))
      return false;
  }
  return true;
}

static bool cut_member(const division *self, yk_cut *cut) {
  const yoke_runtime_options *options = &self->request->scheduler->options;
  cut->first_piece = self->cuts->pieces.count;
  uint8_t shares = 0;
  for (size_t i = 0; i < self->request->scheduler->station_count; i++)
    if (granule_at(self, cut, i) < granule_at(self, cut, i + 1) &&
        !cut_share(self, cut, i, shares++))
      return false;
  cut->piece_count = self->cuts->pieces.count - cut->first_piece;
  if (cut->piece_count > 1)
    return true;
  cut->why_whole =
      node_of(self, cut)->pin != YK_ON_HOST     ? "it is pinned to a device that has room for it"
      : cut->grain.able & (cut->grain.able - 1) ? "it is predicted to be fastest on one device"
                                                : "only one device is able to run it";
  if (options->splitting != YOKE_SPLITTING_FIXED)
    self->cuts->pieces.items[cut->first_piece].wanted = 0; // The planner knows where the data are.
  return true;
}

static void remember_shares(const division *self, const yk_node *node, bool is_spread) {
  size_t count = self->request->scheduler->station_count;
  for (size_t i = 0; i < node->arg_count; i++)
    for (size_t device = 0;
         yk_node_rules(self->request->recipe, node)[i].kind != YK_RULE_WHOLE && device < count;
         device++)
      self->cuts->shares[yk_node_args(self->request->recipe, node)[i].slot * count + device] =
          is_spread ? (float)self->shares[device] : 0;
}

static bool stays_equal(const division *self, size_t used) {
  size_t count = self->request->scheduler->station_count;
  bool stays = self->cohort->slot != UINT32_MAX;
  for (size_t i = 0; stays && i < count; i++)
    stays = self->shares[i] == 0 ||
            (fabs(self->shares[i] * (double)used - 1) < 1e-4 &&
             (float)self->shares[i] == self->request->shares[self->cohort->slot * count + i]);
  return stays;
}

static bool cut_cohort(const yk_plan_request *request, const yk_cohort *cohort, bool may_spread,
                       yk_cuts *cuts) {
  const yk_scheduler *scheduler = request->scheduler;
  division self = {.request = request, .cohort = cohort, .cuts = cuts};
  bool is_measured = yk_cohort_share(request, cohort, may_spread, self.shares);
  size_t used = 0, last = 0;
  for (size_t i = 0; i < scheduler->station_count; i++) {
    self.bounds[i + 1] = self.bounds[i] + self.shares[i];
    if (self.shares[i] > 0) {
      used++;
      last = i;
      self.has_edges |= !scheduler->stations[i].context->shares_memory;
    }
  }
  for (size_t i = last + 1; i <= scheduler->station_count; i++)
    self.bounds[i] = 1;
  uint64_t able = cohort->members.items[0]->grain.able;
  cuts->is_in_doubt |= used > 1 && is_measured &&
                       !(cuts->cuts.count == cuts->device_nodes && stays_equal(&self, used));
  cuts->has_choice |= able & (able - 1) && scheduler->options.splitting != YOKE_SPLITTING_FIXED;
  share_reach(&self);
  for (size_t i = 0; i < scheduler->station_count; i++)
    if (self.shares[i] > 0)
      count_chunks(&self, i);
  YK_EACH (member, cohort->members) {
    if (!cut_member(&self, *member))
      return false;
    remember_shares(&self, node_of(&self, *member), used > 1);
  }
  return true;
}

static yoke_status add_cut(const yk_recipe *recipe, yoke_node node, yk_cuts *cuts) {
  if (!YK_PUSH(cuts->cuts, (yk_cut){.node = node}))
    return YK_OUT_OF_MEMORY();
  yk_cut *cut = &cuts->cuts.items[cuts->cuts.count - 1];
  YK_TRY(yk_grain_find(recipe, node, &cut->grain));
  if (!(cut->why_whole = cut->grain.why_whole))
    return YOKE_OK;
  cut->first_piece = cuts->pieces.count;
  cut->piece_count = 1;
  return YK_PUSH(cuts->pieces, (yk_piece){.end = cut->grain.all.end}) ? YOKE_OK
                                                                      : YK_OUT_OF_MEMORY();
}

yoke_status yk_cuts_choose(const yk_plan_request *request, bool may_spread, yk_cuts *cuts) {
  const yk_recipe *recipe = request->recipe;
  YK_EACH (node, recipe->nodes) {
    cuts->device_nodes += yk_node_needs_device(node);
    if (node->split && yk_node_needs_device(node))
      YK_TRY(add_cut(recipe, node->origin, cuts));
  }
  size_t share_count = request->slot_count * request->scheduler->station_count;
  if (!(cuts->shares = calloc(share_count + 1, sizeof *cuts->shares)))
    return YK_OUT_OF_MEMORY();
  memcpy(cuts->shares, request->shares, share_count * sizeof *cuts->shares);
  yk_cohorts cohorts = {0};
  bool done = yk_cohorts_find(request, cuts, &cohorts);
  YK_EACH (cohort, cohorts)
    done = done && cut_cohort(request, cohort, may_spread, cuts);
  yk_cohorts_destroy(&cohorts);
  if (cuts->pieces.count == YOKE_MAX_NODES)
    return YK_FAIL(YOKE_ERROR_MEMORY,
                   "within the devices' limits, the split launches would have over %u pieces",
                   YOKE_MAX_NODES);
  return done ? YOKE_OK : YK_OUT_OF_MEMORY();
}

void yk_cuts_destroy(yk_cuts *cuts) {
  YK_EACH (cut, cuts->cuts)
    free(cut->grain.why_whole);
  free(cuts->cuts.items);
  free(cuts->pieces.items);
  free(cuts->shares);
}

static int compare_nodes(const void *key, const void *cut) {
  yoke_node wanted = *(const yoke_node *)key, own = ((const yk_cut *)cut)->node;
  return (wanted > own) - (wanted < own);
}

const yk_cut *yk_cuts_find(const yk_cuts *cuts, yoke_node node) {
  return cuts->cuts.count
             ? bsearch(&node, cuts->cuts.items, cuts->cuts.count, sizeof(yk_cut), compare_nodes)
             : NULL;
}
