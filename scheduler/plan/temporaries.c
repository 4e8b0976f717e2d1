#include "scheduler/plan/temporaries.h"

#include "base/tuning.h"

#include <math.h>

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

typedef enum pass {
  COUNT,
  BEGIN,
  END
} pass;

static void visit(sharing *self, const yk_schedule *schedule, yoke_node index, pass step) {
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

bool yk_temporaries_share(const yk_plan_request *request, const yk_schedule *schedule,
                          uint32_t *out_aliases) {
  YK_SCOPED_FREE life *lives = yk_allocate(request->slot_count, sizeof *lives);
  YK_SCOPED_FREE uint32_t *groups = yk_allocate(request->slot_count, sizeof *groups);
  if (!lives || !groups)
    return false;
  sharing self = {request, lives, {groups, 0, request->slot_count}};
  for (yoke_node node = 0; node < request->graph->nodes.count; node++)
    visit(&self, schedule, node, COUNT);
  for (yoke_node position = 0; position < request->graph->nodes.count; position++) {
    yoke_node node = schedule->order ? schedule->order[position] : position;
    visit(&self, schedule, node, BEGIN);
    visit(&self, schedule, node, END);
  }
  for (uint32_t slot = 0; slot < request->slot_count; slot++)
    out_aliases[slot] = lives[slot].group ? lives[lives[slot].group - 1].largest : slot;
  return true;
}
