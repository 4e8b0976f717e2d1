#include "scheduler/plan/lifetimes.h"

#include "base/tuning.h"
#include "scheduler/plan/fit.h"

#include <math.h>

// ---- Temporaries

typedef struct life {
  uint64_t devices;
  size_t uses;      // That are still to come.
  uint32_t group;   // One more than the slot of the first to take turns with it, or 0.
  uint32_t largest; // In that first one: the slot of the group's largest.
} life;

typedef struct sharing {
  const yk_plan_request *request;
  life *lives;
  YK_ARRAY(uint32_t) free_groups;
} sharing;

static size_t size_of(const sharing *self, uint32_t slot) {
  return self->request->origins[slot].size;
}

static void begin_life(sharing *self, uint32_t slot) {
  life *own = &self->lives[slot];
  uint32_t *groups = self->free_groups.items, *best = NULL;
  size_t count = self->free_groups.count;
  double least = INFINITY;
  for (size_t i = count - YK_MIN(count, YK_CANDIDATES); i < count; i++) {
    const life *group = &self->lives[groups[i]];
    double misfit = fabs((double)size_of(self, group->largest) - (double)size_of(self, slot));
    if (group->devices == own->devices && misfit <= least) {
      best = &groups[i];
      least = misfit;
    }
  }
  own->group = 1 + (best ? *best : slot);
  uint32_t *largest = &self->lives[own->group - 1].largest;
  if (!best || size_of(self, slot) > size_of(self, *largest))
    *largest = slot;
  if (best)
    *best = groups[--self->free_groups.count];
}

typedef enum phase {
  COUNT,
  BEGIN,
  END
} phase;

static void visit_temporaries(sharing *self, const yk_schedule *schedule, yoke_node index,
                              phase step) {
  const yk_graph *graph = self->request->graph;
  const yk_node *node = &graph->nodes.items[index];
  for (size_t i = 0; i < node->arg_count; i++) {
    const yk_arg *arg = &yk_node_args(graph, node)[i];
    if (!yk_arg_touches(node, arg) || !self->request->origins[arg->slot].is_temporary)
      continue;
    life *own = &self->lives[arg->slot];
    if (step == COUNT) {
      own->devices |= UINT64_C(1) << schedule->device[index] % 64;
      own->uses++;
    } else if (step == BEGIN && !own->group) {
      begin_life(self, arg->slot);
    } else if (step == END && --own->uses == 0) {
      self->free_groups.items[self->free_groups.count++] = own->group - 1;
    }
  }
}

// Gives each slot the one whose data it is to use: its own, or the largest of the temporaries that
// it takes turns with. Those are on the same devices, which run one node at a time anyway, so that
// sharing delays nothing. A schedule with no order is in program order.
static bool share_temporaries(const yk_plan_request *request, const yk_schedule *schedule,
                              uint32_t *out_aliases) {
  YK_SCOPED_FREE life *lives = yk_allocate(request->slot_count, sizeof *lives);
  YK_SCOPED_FREE uint32_t *groups = yk_allocate(request->slot_count, sizeof *groups);
  if (!lives || !groups)
    return false;
  sharing self = {request, lives, {groups, 0, request->slot_count}};
  for (yoke_node node = 0; node < request->graph->nodes.count; node++)
    visit_temporaries(&self, schedule, node, COUNT);
  for (yoke_node position = 0; position < request->graph->nodes.count; position++) {
    yoke_node node = schedule->order ? schedule->order[position] : position;
    visit_temporaries(&self, schedule, node, BEGIN);
    visit_temporaries(&self, schedule, node, END);
  }
  for (uint32_t slot = 0; slot < request->slot_count; slot++)
    out_aliases[slot] = lives[slot].group ? lives[lives[slot].group - 1].largest : slot;
  return true;
}

static double temporary_bytes(const yk_plan_request *request, const uint32_t *aliases) {
  double total = 0;
  for (size_t slot = 0; slot < request->slot_count; slot++)
    if (request->origins[slot].is_temporary && aliases[slot] == slot)
      total += (double)request->origins[slot].size;
  return total;
}

// The planner starts independent chains side by side, which keeps all their temporaries alive.
static bool order_for_temporaries(const yk_plan_request *request, yk_schedule *schedule,
                                  yk_lifetimes *lifetimes) {
  size_t count = request->graph->nodes.count, temporaries = 0;
  for (size_t slot = 0; slot < request->slot_count; slot++)
    temporaries += request->origins[slot].is_temporary;
  if (temporaries < 2)
    return true;
  if (!(lifetimes->aliases = yk_allocate(request->slot_count, sizeof(uint32_t))) ||
      !share_temporaries(request, schedule, lifetimes->aliases))
    return false;
  double planned_bytes = temporary_bytes(request, lifetimes->aliases);
  if (planned_bytes < YK_LEAST_SAVED_BYTES)
    return true;
  YK_SCOPED_FREE uint32_t *aliases = yk_allocate(request->slot_count, sizeof *aliases);
  if (!aliases || !share_temporaries(request, &(yk_schedule){.device = schedule->device}, aliases))
    return false;
  if (planned_bytes - temporary_bytes(request, aliases) >= YK_LEAST_SAVED_BYTES) {
    memcpy(lifetimes->aliases, aliases, request->slot_count * sizeof *aliases);
    yk_schedule_in_program_order(schedule, count);
  }
  return true;
}

// ---- Uses of memory

typedef struct walk {
  const yk_plan_request *request;
  const yk_schedule *schedule;
  yk_lifetimes *lifetimes;
  yk_table uses; // By device, slot and extent: the position of the latest seen.
  uint64_t needed[YOKE_MAX_DEVICES], widened[YOKE_MAX_DEVICES];
  double touched[YOKE_MAX_DEVICES];
} walk;

static const yk_context *context_of(const walk *self, size_t device) {
  const yk_machine *machine = self->request->machine;
  return device < machine->count ? machine->contexts[device] : NULL;
}

// Gives the position seen before, or SIZE_MAX.
static bool note_use(walk *self, size_t device, uint32_t slot, yoke_region region, size_t position,
                     size_t *out_before) {
  size_t identity[] = {device, slot, region.offset, region.row_bytes, region.rows};
  yk_key key = yk_key_of(identity, sizeof identity);
  const yk_table_value *known = yk_table_find(&self->uses, key);
  *out_before = known ? known->index : SIZE_MAX;
  return yk_table_set(&self->uses, key, (yk_table_value){.index = position});
}

static bool visit_arg(walk *self, const yk_node *node, const yk_arg *arg, size_t device,
                      size_t position) {
  const yk_graph *graph = self->request->graph;
  uint32_t slot = yk_lifetimes_alias(self->lifetimes, arg->slot);
  yoke_region extent = yk_fit_extent(graph, node, arg, false).region;
  size_t before, size = self->request->origins[slot].size;
  if (!note_use(self, device, slot, extent, position, &before))
    return false;
  if (self->lifetimes->next_uses)
    self->lifetimes->next_uses[arg - graph->args.items] = (uint32_t)before;
  self->touched[device] += (double)yk_region_bytes(extent);
  if (before != SIZE_MAX)
    return true;
  self->needed[device] += yk_region_bytes(extent);
  if (extent.rows > 1 || size > context_of(self, device)->allocation_bytes) {
    self->widened[device] += yk_region_bytes(extent);
    return true;
  }
  if (!note_use(self, device, slot, (yoke_region){0}, position, &before))
    return false;
  self->widened[device] += before == SIZE_MAX ? size : 0;
  return true;
}

// Backwards through the run that starts at position `start`.
static bool visit_run(walk *self, size_t start) {
  const yk_graph *graph = self->request->graph;
  for (size_t position = graph->nodes.count; position--;) {
    const yk_node *node = &graph->nodes.items[self->schedule->order[position]];
    size_t device = self->schedule->device[self->schedule->order[position]];
    const yk_context *context = context_of(self, device);
    for (size_t i = 0; context && !context->shares_memory && i < node->arg_count; i++) {
      const yk_arg *arg = &yk_node_args(graph, node)[i];
      if (yk_arg_touches(node, arg) && !arg->owner &&
          !visit_arg(self, node, arg, device, start + position))
        return false;
    }
  }
  return true;
}

// A buffer may be on a device twice: whole, and as packed copies.
static bool may_overflow(const walk *self) {
  double total = 0;
  for (size_t slot = 0; slot < self->request->slot_count; slot++)
    total += 2 * (double)self->request->origins[slot].size;
  for (size_t i = 0; context_of(self, i); i++)
    if (!context_of(self, i)->shares_memory && total > (double)self->request->capacities[i])
      return true;
  return false;
}

static bool find_next_uses(walk *self, yk_schedule *schedule) {
  const yk_graph *graph = self->request->graph;
  uint32_t *aliases = self->lifetimes->aliases;
  yk_schedule_in_program_order(schedule, graph->nodes.count);
  yk_table_clear(&self->uses);
  return (!aliases || share_temporaries(self->request, schedule, aliases)) &&
         visit_run(self, graph->nodes.count) &&
         (self->lifetimes->next_uses = calloc(graph->args.count + 1, sizeof(uint32_t))) &&
         visit_run(self, 0);
}

// A buffer is used no more than the sum of its arguments' spans, or than the span of them all.
static bool find_sparse(const yk_plan_request *request, yk_lifetimes *lifetimes) {
  bool has_large = false;
  for (size_t slot = 0; slot < request->slot_count; slot++)
    has_large |= request->origins[slot].size >= YK_LEAST_SPARSE_BYTES;
  if (!has_large)
    return true;
  struct use {
    size_t start, end, sum;
  } *uses = calloc(request->slot_count, sizeof *uses);
  bool done = uses && (lifetimes->is_sparse = calloc(request->slot_count, sizeof(bool)));
  YK_EACH (arg, request->graph->args)
    if (done && arg->kind == YOKE_ARG_BUFFER && arg->region.rows) {
      struct use *use = &uses[arg->slot];
      size_t start = arg->region.offset, end = yk_region_end(arg->region);
      *use = (struct use){use->sum ? YK_MIN(use->start, start) : start, YK_MAX(use->end, end),
                          YK_MIN(use->sum + end - start, PTRDIFF_MAX)};
    }
  for (size_t slot = 0; done && slot < request->slot_count; slot++) {
    size_t size = request->origins[slot].size;
    lifetimes->is_sparse[slot] =
        size >= YK_LEAST_SPARSE_BYTES &&
        YK_MIN(uses[slot].sum, uses[slot].end - uses[slot].start) < size / YK_SPARSE_SHARE;
  }
  free(uses);
  return done;
}

bool yk_lifetimes_find(const yk_plan_request *request, yk_schedule *schedule,
                       yk_lifetimes *lifetimes) {
  walk self = {.request = request, .schedule = schedule, .lifetimes = lifetimes};
  bool done = find_sparse(request, lifetimes) &&
              order_for_temporaries(request, schedule, lifetimes) &&
              (!may_overflow(&self) || visit_run(&self, 0));
  for (size_t i = 0; context_of(&self, i); i++) {
    uint64_t memory = request->capacities[i];
    lifetimes->constrained |= (uint64_t)(self.widened[i] > memory) << i;
    lifetimes->reusing |= (uint64_t)(self.touched[i] > YK_REUSES * (double)self.needed[i]) << i;
    lifetimes->overflowing |= (uint64_t)(self.widened[i] > memory && self.needed[i] > memory) << i;
  }
  done = done && (!lifetimes->overflowing || find_next_uses(&self, schedule));
  yk_table_clear(&self.uses);
  return done;
}

void yk_lifetimes_destroy(yk_lifetimes *lifetimes) {
  free(lifetimes->aliases);
  free(lifetimes->next_uses);
  free(lifetimes->is_sparse);
}
