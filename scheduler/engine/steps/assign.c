// Gives each launch its device: from a plan, from a sequence or as it arrives.
#include "scheduler/engine/steps/steps.h"

#include <math.h>

yoke_node yk_planned_node(const yk_job *job, size_t position) {
  return job->plan && !job->is_internal ? job->plan->schedule.order[position] : (yoke_node)position;
}

static yk_assignment follow_plan(const yk_job *job, yoke_node node) {
  const yk_plan *plan = job->plan;
  const yk_class *class = &plan->classes.items[plan->node_class[node]];
  const yk_lifetimes *lifetimes = &plan->lifetimes;
  const uint32_t *next_uses = lifetimes->next_uses;
  return (yk_assignment){plan->schedule.device[node],
                         class->able,
                         class->offered,
                         {lifetimes->constrained, lifetimes->overflowing, lifetimes->reusing,
                          lifetimes->is_sparse, job->history, job->cursor, job->graph->nodes.count,
                          next_uses ? next_uses + job->graph->nodes.items[node].first_arg : NULL}};
}

static size_t next_in_turn(yk_engine *engine, uint64_t offered) {
  uint64_t later = offered >> engine->jobs.turn << engine->jobs.turn;
  size_t device = (size_t)__builtin_ctzll(later ? later : offered);
  engine->jobs.turn = (uint32_t)((device + 1) % engine->machine->count);
  return device;
}

static yoke_status assign_alone(const yk_job *job, yoke_node node, yk_assignment *out_assignment) {
  const yk_node *own = &job->graph->nodes.items[node];
  uint64_t able = job->able;
  yoke_status status =
      job->graph->nodes.count > 1 ? yk_fit_devices(job->graph, node, &able) : YOKE_OK;
  if (status != YOKE_ERROR_MEMORY || !yk_node_may_run_on_host(own))
    YK_TRY(status);
  uint64_t offered = yk_node_offered(own, able);
  *out_assignment = (yk_assignment){.able = able, .offered = offered};
  if (!(offered & (offered - 1)) || job->is_internal)
    out_assignment->device = offered ? (size_t)__builtin_ctzll(offered) : 0;
  else if (job->engine->options->policy == YOKE_POLICY_ROUND_ROBIN)
    out_assignment->device = next_in_turn(job->engine, offered);
  else if (job->wanted && offered >> (job->wanted - 1) & 1)
    out_assignment->device = job->wanted - 1u;
  else
    out_assignment->device = yk_choose_online(job, own, offered);
  if (job->is_internal)
    out_assignment->offered = 0;
  return YOKE_OK;
}

// With its data going there and back.
static double cost_of_probe(const yk_job *job, const yk_node *node, size_t device,
                            const yk_locality *locality) {
  const yk_pool *pool = &job->engine->memory->pools[device];
  const yk_estimate *estimate = yk_cost_estimate(node->kernel->costs, device, node->range.work);
  if (locality->stale_bytes[device] + (double)pool->used_bytes > (double)pool->capacity / 2)
    return INFINITY;
  return estimate->seconds + 2 * (locality->seconds[device] + YK_HANDOVER_SECONDS) +
         job->engine->devices[device].load +
         (node->kernel->instances[device].last_used ? 0 : YK_FIRST_LAUNCH_SECONDS);
}

// A device that gets none of a kernel's launches would keep its costs for ever. So it gets one
// whenever the kernel has done enough work elsewhere to pay for that.
static void probe(const yk_job *job, const yk_node *node, yk_assignment *assignment) {
  yk_kernel *kernel = node->kernel;
  kernel->next_probe = kernel->work_seconds + YK_LEAST_PROBE_SECONDS;
  yk_locality locality = {0};
  const yk_arg *args = yk_node_args(job->graph, node);
  for (size_t i = 0; i < node->arg_count; i++)
    if (yk_arg_touches(node, &args[i]))
      yk_locality_add(&locality, job->uses[args[i].slot].data, args[i].region, job->engine->costs,
                      NULL, NULL);
  double share = YK_TRIAL_SHARE / (__builtin_popcountll(assignment->able) - 1);
  for (uint64_t left = assignment->able & ~(UINT64_C(1) << assignment->device); left;
       left &= left - 1) {
    size_t device = (size_t)__builtin_ctzll(left);
    double idle = kernel->work_seconds - kernel->instances[device].last_used;
    if (idle < YK_LEAST_PROBE_SECONDS || idle * share < cost_of_probe(job, node, device, &locality))
      continue;
    yk_cost_doubt_kernel(kernel->costs, device);
    *assignment = (yk_assignment){device, assignment->able, .hints.constrained = UINT64_MAX};
    return;
  }
}

yoke_status yk_assign(const yk_job *job, yoke_node node, yk_assignment *out_assignment) {
  const yk_node *own = &job->graph->nodes.items[node];
  if (job->plan)
    *out_assignment = follow_plan(job, node);
  else
    YK_TRY(assign_alone(job, node, out_assignment));
  if (own->kernel->work_seconds > own->kernel->next_probe && !job->is_internal &&
      out_assignment->able & (out_assignment->able - 1) && !out_assignment->hints.overflowing &&
      job->engine->options->splitting != YOKE_SPLITTING_FIXED)
    probe(job, own, out_assignment);
  return YOKE_OK;
}
