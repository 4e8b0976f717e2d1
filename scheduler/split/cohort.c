#include "scheduler/split/cohort.h"

#include "scheduler/costs.h"
#include "scheduler/split/shares.h"

#include <math.h>

#define NONE UINT32_MAX

// Pieces of many sizes may never give any one size enough samples.
enum {
  SETTLING_SAMPLES = 32
};

typedef struct slot_use {
  uint32_t cut;  // One more than the last that slices it or reduces into it, or 0.
  size_t cohort; // One more than that for which the rest holds.
  size_t start, end;
} slot_use;

static uint32_t find_root(uint32_t *parents, uint32_t index) {
  while (parents[index] != index)
    index = parents[index] = parents[parents[index]];
  return index;
}

static void join_by_slots(const yk_recipe *recipe, const yk_cuts *cuts, uint32_t index,
                          uint32_t *parents, slot_use *slots) {
  const yk_cut *cut = &cuts->cuts.items[index];
  const yk_node *node = &recipe->nodes.items[cut->node];
  for (size_t i = 0; i < node->arg_count; i++) {
    if (yk_node_rules(recipe, node)[i].kind == YK_RULE_WHOLE)
      continue;
    slot_use *use = &slots[yk_node_args(recipe, node)[i].slot];
    if (use->cut && cuts->cuts.items[use->cut - 1].grain.able == cut->grain.able) {
      uint32_t own = find_root(parents, index), other = find_root(parents, use->cut - 1);
      parents[YK_MAX(own, other)] = YK_MIN(own, other);
    }
    use->cut = index + 1;
  }
}

// Each buffer counts once, from the first byte that any member has to the last.
static void weigh(const yk_plan_request *request, const yk_node *node, size_t index,
                  yk_cohort *cohort, slot_use *slots) {
  for (size_t i = 0; i < node->arg_count; i++) {
    const yk_arg *arg = &yk_node_args(request->recipe, node)[i];
    const yk_rule *rule = &yk_node_rules(request->recipe, node)[i];
    if (!yk_arg_touches(node, arg))
      continue;
    slot_use *use = &slots[arg->slot];
    if (use->cohort != index + 1)
      *use = (slot_use){0, index + 1, arg->region.offset, arg->region.offset};
    size_t before = use->end - use->start;
    use->start = YK_MIN(use->start, arg->region.offset);
    use->end = YK_MAX(use->end, yk_region_end(arg->region));
    double added = (double)(use->end - use->start - before);
    bool is_sliced = rule->kind == YK_RULE_SLICED && !rule->slices.pitch;
    *(is_sliced ? &cohort->sliced_bytes : &cohort->whole_bytes) += added;
    cohort->rewritten_bytes += is_sliced && request->origins[arg->slot].host_wrote ? added : 0;
    if (rule->kind != YK_RULE_WHOLE && cohort->slot == NONE)
      cohort->slot = arg->slot;
  }
}

bool yk_cohorts_find(const yk_plan_request *request, yk_cuts *cuts, yk_cohorts *cohorts) {
  uint32_t count = (uint32_t)cuts->cuts.count,
           *parents = calloc(2 * (size_t)count + 1, sizeof *parents);
  slot_use *slots = calloc(request->slot_count + 1, sizeof *slots);
  bool done = parents && slots;
  for (uint32_t i = 0; done && i < count; i++)
    if (parents[i] = i, !cuts->cuts.items[i].grain.why_whole)
      join_by_slots(request->recipe, cuts, i, parents, slots);
  for (uint32_t i = 0; done && i < count; i++) {
    if (cuts->cuts.items[i].grain.why_whole)
      continue;
    uint32_t root = find_root(parents, i), *cohort_of = parents + count;
    if (root == i) { // A root is the first of its members.
      cohort_of[i] = (uint32_t)cohorts->count;
      done = YK_PUSH(*cohorts, (yk_cohort){.slot = NONE});
    }
    done = done && YK_PUSH(cohorts->items[cohort_of[root]].members, &cuts->cuts.items[i]);
  }
  for (size_t i = 0; done && i < cohorts->count; i++)
    YK_EACH (member, cohorts->items[i].members)
      weigh(request, &request->recipe->nodes.items[(*member)->node], i, &cohorts->items[i], slots);
  free(parents);
  free(slots);
  return done;
}

void yk_cohorts_destroy(yk_cohorts *cohorts) {
  YK_EACH (cohort, *cohorts)
    free(cohort->members.items);
  free(cohorts->items);
}

double yk_cohort_fitting(const yk_plan_request *request, const yk_cohort *cohort, size_t device) {
  return request->scheduler->stations[device].context->shares_memory
             ? 1
             : fmax(YK_PLANNED_MEMORY * (double)request->capacities[device] - cohort->whole_bytes,
                    0) /
                   fmax(cohort->sliced_bytes, 1);
}

// The kernels are asked about a piece of the size that the device has had, since time need not be
// in proportion to work.
static void add_kernels(const yk_plan_request *request, const yk_cohort *cohort, size_t device,
                        yk_bid *bid, yk_auction *auction, bool *is_measured) {
  double share = bid->last_share > 0 ? bid->last_share : 1 / (double)auction->device_count;
  YK_EACH (member, cohort->members) {
    const yk_node *node = &request->recipe->nodes.items[(*member)->node];
    const yk_instance *instance = &node->kernel->instances[device];
    double work = node->range.work * share;
    uv_mutex_lock(&request->scheduler->costs_mutex);
    bid->seconds += yk_cost_of_kernel(node->kernel, device, work) / share;
    *is_measured |= instance->curve.sample_count > 1;
    auction->is_settled &= bid->last_share == 0 ||
                           instance->curve.sample_count >= SETTLING_SAMPLES ||
                           yk_curve_is_settled(&instance->curve, work);
    uv_mutex_unlock(&request->scheduler->costs_mutex);
    bid->twin = instance->cost_key.low;
  }
}

static void add_transfers(const yk_plan_request *request, const yk_cohort *cohort, size_t device,
                          yk_bid *bid) {
  const yk_station *station = &request->scheduler->stations[device];
  bid->fitting = yk_cohort_fitting(request, cohort, device);
  if (station->context->shares_memory)
    return;
  uv_mutex_lock(&request->scheduler->costs_mutex);
  double seconds_per_byte = yk_cost_of_link(station, YK_LANE_UPLOAD).seconds_per_byte;
  uv_mutex_unlock(&request->scheduler->costs_mutex);
  bid->seconds += cohort->rewritten_bytes * seconds_per_byte;
  bid->move_seconds = cohort->sliced_bytes * seconds_per_byte;
  bid->stream_seconds = bid->move_seconds * (double)cohort->members.count;
}

// For cuts that must not depend on any measurement, a clock's rate included.
static double fixed_seconds(const yk_scheduler *scheduler, size_t device) {
  return scheduler->options.policy == YOKE_POLICY_ROUND_ROBIN
             ? 1
             : 1 / yk_cost_lanes(scheduler->stations[device].context->device);
}

bool yk_cohort_share(const yk_plan_request *request, const yk_cohort *cohort, bool may_spread,
                     double *out_shares) {
  const yk_scheduler *scheduler = request->scheduler;
  size_t count = scheduler->station_count;
  bool is_fixed = scheduler->options.policy == YOKE_POLICY_ROUND_ROBIN ||
                  scheduler->options.splitting == YOKE_SPLITTING_FIXED;
  bool is_measured = false, has_last = false;
  yk_bid bids[YOKE_MAX_DEVICES] = {0};
  yk_auction auction = {count, bids, 0, 1 + (double)request->runs, true};
  for (size_t i = 0; i < count; i++) {
    yk_bid *bid = &bids[i];
    bid->last_share =
        is_fixed || cohort->slot == NONE ? 0 : request->shares[cohort->slot * count + i];
    has_last |= bid->last_share > 0;
    if (!(cohort->members.items[0]->grain.able >> i & 1)) {
      bid->seconds = INFINITY;
    } else if (is_fixed) {
      bid->seconds = fixed_seconds(scheduler, i);
    } else {
      add_kernels(request, cohort, i, bid, &auction, &is_measured);
      add_transfers(request, cohort, i, bid);
    }
  }
  auction.is_settled &= has_last || is_fixed;
  // Spreading a launch of unknown length costs little if it is short, and measures every device.
  auction.spread_seconds =
      is_measured ? 2 * YK_HANDOVER_SECONDS * (double)cohort->members.count : 0;
  memset(out_shares, 0, count * sizeof *out_shares);
  if (may_spread)
    yk_shares_balance(&auction, out_shares);
  else
    out_shares[yk_shares_best(&auction)] = 1;
  return is_measured;
}
