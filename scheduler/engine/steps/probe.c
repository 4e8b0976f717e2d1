// A device that gets none of a kernel's launches would keep its costs for ever. So it gets one
// whenever the kernel has done enough work elsewhere to pay for that.
#include "scheduler/engine/steps/steps.h"

#include <math.h>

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

void yk_probe(const yk_job *job, const yk_node *node, yk_assignment *assignment) {
  yk_kernel *kernel = node->kernel;
  kernel->next_probe = kernel->work_seconds + YK_LEAST_PROBE_SECONDS;
  if (job->is_internal || !(assignment->able & (assignment->able - 1)) ||
      assignment->hints.overflowing || job->engine->options->splitting == YOKE_SPLITTING_FIXED)
    return;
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
