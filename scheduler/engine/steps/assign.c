// Gives each launch its device: from a plan, from a sequence or as it arrives.
#include "scheduler/engine/steps/steps.h"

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

yoke_status yk_assign(const yk_job *job, yoke_node node, yk_assignment *out_assignment) {
  const yk_node *own = &job->graph->nodes.items[node];
  if (job->plan)
    *out_assignment = follow_plan(job, node);
  else if (job->is_coalesced)
    *out_assignment = (yk_assignment){job->kept_device, job->able, .offered = 0};
  else
    YK_TRY(assign_alone(job, node, out_assignment));
  if (own->kernel->work_seconds > own->kernel->next_probe)
    yk_probe(job, own, out_assignment);
  return YOKE_OK;
}
