#include "scheduler/plan/split/groups.h"

#include "base/tuning.h"
#include "scheduler/plan/split/shares.h"

#include <math.h>

#define NONE UINT32_MAX

typedef struct slot_use {
  uint32_t cut; // One more than the last that slices it or reduces into it, or 0.
  size_t group; // One more than that for which the rest holds.
  size_t start, end;
} slot_use;

static uint32_t find_root(uint32_t *parents, uint32_t index) {
  while (parents[index] != index)
    index = parents[index] = parents[parents[index]];
  return index;
}

static void join_by_slots(const yk_graph *graph, const yk_cuts *cuts, uint32_t index,
                          uint32_t *parents, slot_use *slots) {
  const yk_cut *cut = &cuts->cuts.items[index];
  const yk_node *node = &graph->nodes.items[cut->node];
  for (size_t i = 0; i < node->arg_count; i++) {
    if (yk_rule_is_whole(&yk_node_rules(graph, node)[i]))
      continue;
    slot_use *use = &slots[yk_node_args(graph, node)[i].slot];
    if (use->cut && cuts->cuts.items[use->cut - 1].granularity.able == cut->granularity.able) {
      uint32_t own = find_root(parents, index), other = find_root(parents, use->cut - 1);
      parents[YK_MAX(own, other)] = YK_MIN(own, other);
    }
    use->cut = index + 1;
  }
}

// How much it would cost to cut the slot in another way than it has been. What devices write would
// move at every turn.
static int inertia_of(const yk_plan_request *request, uint32_t slot) {
  size_t count = request->machine->count;
  for (size_t i = 0; i < count; i++)
    if (request->shares[slot * count + i] > 0)
      return 1 + request->origins[slot].device_wrote;
  return 0;
}

// Each buffer counts once, from the first byte that any member has to the last.
static void weigh(const yk_plan_request *request, const yk_node *node, size_t index,
                  yk_partition_group *group, slot_use *slots) {
  for (size_t i = 0; i < node->arg_count; i++) {
    const yk_arg *arg = &yk_node_args(request->graph, node)[i];
    const yk_rule *rule = &yk_node_rules(request->graph, node)[i];
    if (!yk_arg_touches(node, arg))
      continue;
    slot_use *use = &slots[arg->slot];
    if (use->group != index + 1)
      *use = (slot_use){0, index + 1, arg->region.offset, arg->region.offset};
    size_t before = use->end - use->start;
    use->start = YK_MIN(use->start, arg->region.offset);
    use->end = YK_MAX(use->end, yk_region_end(arg->region));
    double added = (double)(use->end - use->start - before);
    bool is_sliced =
        rule->kind == YK_RULE_SLICED
            ? !rule->slices.pitch
            : rule->kind == YK_RULE_INFERRED && rule->is_sliced && rule->bytes_per_index > 0;
    *(is_sliced ? &group->sliced_bytes : &group->whole_bytes) += added;
    group->rewritten_bytes += is_sliced && request->origins[arg->slot].host_wrote ? added : 0;
    if (!yk_rule_is_whole(rule) &&
        (group->slot == NONE || inertia_of(request, arg->slot) > inertia_of(request, group->slot)))
      group->slot = arg->slot;
  }
}

bool yk_partition_groups_find(const yk_plan_request *request, yk_cuts *cuts,
                              yk_partition_groups *groups) {
  uint32_t count = (uint32_t)cuts->cuts.count;
  YK_SCOPED_FREE uint32_t *parents = yk_allocate(2 * (size_t)count, sizeof *parents);
  YK_SCOPED_FREE slot_use *slots = yk_allocate(request->slot_count, sizeof *slots);
  bool done = parents && slots;
  for (uint32_t i = 0; done && i < count; i++)
    if (parents[i] = i, !cuts->cuts.items[i].granularity.why_whole)
      join_by_slots(request->graph, cuts, i, parents, slots);
  for (uint32_t i = 0; done && i < count; i++) {
    if (cuts->cuts.items[i].granularity.why_whole)
      continue;
    uint32_t root = find_root(parents, i), *group_of = parents + count;
    if (root == i) { // A root is the first of its members.
      group_of[i] = (uint32_t)groups->count;
      done = YK_PUSH(*groups, (yk_partition_group){.slot = NONE});
    }
    done = done && YK_PUSH(groups->items[group_of[root]].members, &cuts->cuts.items[i]);
  }
  for (size_t i = 0; done && i < groups->count; i++)
    YK_EACH (member, groups->items[i].members)
      weigh(request, &request->graph->nodes.items[(*member)->node], i, &groups->items[i], slots);
  return done;
}

void yk_partition_groups_destroy(yk_partition_groups *groups) {
  YK_EACH (group, *groups)
    free(group->members.items);
  free(groups->items);
}

double yk_partition_group_fitting(const yk_plan_request *request, const yk_partition_group *group,
                                  size_t device) {
  return request->machine->contexts[device]->shares_memory
             ? 1
             : fmax(YK_PLANNED_MEMORY * (double)request->capacities[device] - group->whole_bytes,
                    0) /
                   fmax(group->sliced_bytes, 1);
}

// The kernels are asked about a piece of the size that the device has had, since time need not be
// in proportion to work.
static void add_kernels(const yk_plan_request *request, const yk_partition_group *group,
                        size_t device, yk_device_cost *cost, yk_share_problem *problem,
                        bool *is_measured) {
  double share = cost->last_share > 0 ? cost->last_share : 1 / (double)problem->device_count;
  YK_EACH (member, group->members) {
    const yk_node *node = &request->graph->nodes.items[(*member)->node];
    yk_estimate estimate = yk_cost_of_kernel(node->kernel->costs, device, node->range.work * share);
    cost->seconds += estimate.seconds / share;
    *is_measured |= estimate.sample_count > 1;
    problem->is_settled &= cost->last_share == 0 || estimate.sample_count >= YK_SETTLING_SAMPLES ||
                           estimate.is_settled;
    cost->twin = node->kernel->instances[device].key.low;
  }
}

static void add_transfers(const yk_plan_request *request, const yk_partition_group *group,
                          size_t device, yk_device_cost *cost) {
  cost->fitting = yk_partition_group_fitting(request, group, device);
  if (request->machine->contexts[device]->shares_memory)
    return;
  double seconds_per_byte =
      yk_cost_of_transfer(request->costs, device, YK_QUEUE_UPLOAD).seconds_per_byte;
  cost->seconds += group->rewritten_bytes * seconds_per_byte;
  cost->move_seconds = group->sliced_bytes * seconds_per_byte;
  cost->stream_seconds = cost->move_seconds * (double)group->members.count;
}

bool yk_partition_group_share(const yk_plan_request *request, const yk_partition_group *group,
                              double *out_shares) {
  const yk_machine *machine = request->machine;
  size_t count = machine->count;
  bool is_fixed = request->options.round_robin || request->has_fixed_cuts;
  bool is_measured = false, has_last = false;
  yk_device_cost costs[YOKE_MAX_DEVICES] = {0};
  yk_share_problem problem = {count, costs, 0, 1 + (double)request->runs, true};
  if (request->follows_cuts) // The other launches would move the data back each time.
    problem.runs = 0.5;
  for (size_t i = 0; i < count; i++) {
    yk_device_cost *cost = &costs[i];
    cost->last_share =
        is_fixed || group->slot == NONE ? 0 : request->shares[group->slot * count + i];
    has_last |= cost->last_share > 0;
    if (!(group->members.items[0]->granularity.able >> i & 1)) {
      cost->seconds = INFINITY;
    } else if (is_fixed) { // It must not depend on any measurement, a clock's rate included.
      cost->seconds =
          request->options.round_robin ? 1 : 1 / yk_cost_width(machine->contexts[i]->device);
    } else {
      add_kernels(request, group, i, cost, &problem, &is_measured);
      add_transfers(request, group, i, cost);
    }
  }
  problem.is_settled &= has_last || is_fixed;
  // Spreading a launch of unknown length costs little if it is short, and measures every device.
  problem.spread_seconds = is_measured ? 2 * YK_HANDOVER_SECONDS * (double)group->members.count : 0;
  memset(out_shares, 0, count * sizeof *out_shares);
  if (request->may_spread)
    yk_shares_balance(&problem, out_shares);
  else
    out_shares[yk_shares_best(&problem)] = 1;
  return is_measured;
}
