#include "scheduler/placement.h"

#include "scheduler/binding.h"
#include "scheduler/costs.h"
#include "scheduler/replica.h"

#include <math.h>

static uint64_t refusers(const yk_job *job, yoke_node node) {
  const yk_table_value *known =
      job->refusals.count ? yk_table_find(&job->refusals, yk_key_of(&node, sizeof node)) : NULL;
  return known ? known->index : 0;
}

bool yk_place_never(yk_job *job, yoke_node node, uint64_t devices) {
  yk_table_value all = {.index = refusers(job, node) | devices};
  return yk_table_set(&job->refusals, yk_key_of(&node, sizeof node), all);
}

yoke_status yk_place_check(const yk_job *job, yoke_node node) {
  return !job->is_internal && refusers(job, node) == UINT64_MAX ? yk_error_raise(&job->last_refusal)
                                                                : YOKE_OK;
}

static yoke_status check_device(const yk_job *job, yoke_node index, size_t device) {
  const yk_station *station = &job->scheduler->stations[device];
  const yk_kernel *kernel = job->recipe->nodes.items[index].kernel;
  if (station->is_lost)
    return yk_error_raise(&station->loss);
  if (job->serial <= kernel->instances[device].barred_through)
    return yk_error_raise(&kernel->bar);
  return refusers(job, index) >> device & 1 ? yk_error_raise(&job->last_refusal) : YOKE_OK;
}

static yoke_status try_device(yk_job *job, yoke_node index, size_t device, yk_replica **replicas) {
  YK_TRY(check_device(job, index, device));
  YK_TRY(yk_bind(job, index, device, replicas));
  for (size_t i = 0; i < job->recipe->nodes.items[index].arg_count; i++)
    if (replicas[i] && job->serial <= replicas[i]->barred_through)
      return yk_error_raise(&job->scheduler->stations[device].last_refusal);
  return YOKE_OK;
}

bool yk_place_in_host_memory(yk_job *job, yoke_node node, size_t device, yk_replica **replicas) {
  yk_replica *views[YOKE_MAX_ARGS] = {0};
  if (check_device(job, node, device) != YOKE_OK || !yk_bind_in_place(job, node, device, views))
    return false;
  for (size_t i = 0; i < job->recipe->nodes.items[node].arg_count; i++) {
    if (yk_replica_leave(replicas[i]))
      yk_jobs_resume_deferred(job->scheduler);
    yk_replica_enter(replicas[i] = views[i]);
  }
  return true;
}

static size_t least_loaded(const yk_scheduler *scheduler, const yk_node *node, uint64_t devices) {
  size_t best = (size_t)__builtin_ctzll(devices);
  double best_seconds = INFINITY;
  for (size_t i = best; i < scheduler->station_count; i++) {
    if (!(devices >> i & 1))
      continue;
    const yk_station *station = &scheduler->stations[i];
    double seconds =
        (double)(station->open_operations + 1) *
        (yk_cost_of_kernel(node->kernel, i, node->range.work) + yk_cost_of_launch(station));
    if (seconds < best_seconds) {
      best = i;
      best_seconds = seconds;
    }
  }
  return best;
}

yoke_status yk_place(yk_job *job, yoke_node node, int *out_device,
                     yk_replica *out_replicas[YOKE_MAX_ARGS]) {
  const yk_plan *plan = job->plan;
  uint64_t untried = plan->classes.items[plan->node_class[node]].able;
  size_t device = plan->schedule.device[node];
  if (!untried)
    return YOKE_OK;
  yk_text reasons = {0};
  yoke_status status;
  bool lacks_room = false;
  while ((status = try_device(job, node, device, out_replicas)) != YOKE_OK &&
         status != YOKE_PENDING) {
    yk_text_add(&reasons, "\n%s: %s", yk_station_name(job->scheduler, (int)device).text,
                yoke_last_error());
    lacks_room |= status == YOKE_ERROR_MEMORY;
    if (!(untried &= ~(UINT64_C(1) << device)))
      break;
    device = least_loaded(job->scheduler, &job->recipe->nodes.items[node], untried);
  }
  if (status == YOKE_OK)
    *out_device = (int)device;
  else if (status != YOKE_PENDING && lacks_room &&
           yk_node_may_run_on_host(&job->recipe->nodes.items[node]))
    status = YOKE_OK;
  else if (status != YOKE_PENDING)
    yoke_fail(status, "no device is left to run it:%s", yk_text_string(&reasons));
  free(reasons.bytes.items);
  return status;
}
