#include "scheduler/engine/steps/steps.h"

#include <math.h>
#include <stdlib.h>

static yoke_status check_device(const yk_job *job, yoke_node index, size_t device) {
  const yk_machine *machine = job->engine->machine;
  const yk_kernel *kernel = job->graph->nodes.items[index].kernel;
  if (machine->is_lost[device])
    return yk_error_raise(&machine->losses[device]);
  if (job->serial <= kernel->instances[device].barred_through)
    return yk_error_raise(&kernel->bar);
  return yk_job_refusers(job, index) >> device & 1 ? yk_error_raise(&job->last_refusal) : YOKE_OK;
}

// A recoverable run keeps host memory out of the reach of devices.
static yk_bind_request request_for(const yk_job *job, yoke_node index, size_t device,
                                   yk_data *data[YOKE_MAX_ARGS], yk_replica **replicas) {
  const yk_node *node = &job->graph->nodes.items[index];
  const yk_arg *args = yk_node_args(job->graph, node);
  for (size_t i = 0; i < node->arg_count; i++)
    data[i] = args[i].kind == YOKE_ARG_BUFFER ? job->uses[args[i].slot].data : NULL;
  return (yk_bind_request){.memory = job->engine->memory,
                           .graph = job->graph,
                           .node = node,
                           .device = device,
                           .data = data,
                           .replicas = replicas,
                           .job = job->serial,
                           .needs_copies = job->options.recoverable};
}

static bool are_devices_still(const yk_engine *engine) {
  bool is_moving = engine->operations.sent;
  for (const yk_device_state *state = engine->devices;
       state < engine->devices + engine->machine->count; state++) {
    is_moving |= state->busy_slots || state->unpacked.count;
    for (int queue = 0; queue < YK_QUEUE_COUNT; queue++)
      is_moving |= state->queues[queue].ready.count > 0;
  }
  return !is_moving;
}

static yoke_status try_device(yk_job *job, yoke_node index, const yk_assignment *assignment,
                              yk_replica **replicas) {
  YK_TRY(check_device(job, index, assignment->device));
  yk_data *data[YOKE_MAX_ARGS];
  yk_bind_request request = request_for(job, index, assignment->device, data, replicas);
  request.hints = assignment->hints;
  yoke_status status;
  do {
    status = yk_bind(&request);
    if (!yk_depend_on(job->engine, yk_issue_transfers(job, index)))
      return YOKE_PENDING;
  } while (status == YOKE_PENDING && !request.is_still &&
           (request.is_still = are_devices_still(job->engine)));
  return status;
}

bool yk_place_in_host_memory(yk_operation *operation, size_t device) {
  yk_data *data[YOKE_MAX_ARGS];
  yk_replica *views[YOKE_MAX_ARGS];
  yk_bind_request request = request_for(operation->job, operation->node, device, data, views);
  if (check_device(operation->job, operation->node, device) != YOKE_OK ||
      !yk_bind_in_place(&request))
    return false;
  for (size_t i = 0; i < operation->replicas.count; i++) {
    if (yk_replica_leave(operation->replicas.items[i]))
      yk_jobs_resume_deferred(operation->job->engine);
    yk_replica_enter(operation->replicas.items[i] = views[i]);
  }
  return true;
}

static size_t least_loaded(const yk_engine *engine, const yk_node *node, uint64_t devices) {
  size_t best = (size_t)__builtin_ctzll(devices);
  double best_seconds = INFINITY;
  for (; devices; devices &= devices - 1) {
    size_t i = (size_t)__builtin_ctzll(devices);
    double seconds = (double)(engine->devices[i].open_operations + 1) *
                     (yk_cost_of_kernel(node->kernel->costs, i, node->range.work).seconds +
                      yk_cost_of_launch(engine->costs, i));
    if (seconds < best_seconds) {
      best = i;
      best_seconds = seconds;
    }
  }
  return best;
}

yoke_status yk_place(yk_job *job, yoke_node node, yk_assignment *assignment, int *out_device,
                     yk_replica *out_replicas[YOKE_MAX_ARGS]) {
  if (!assignment->able)
    return YOKE_OK;
  const yk_node *own = &job->graph->nodes.items[node];
  yk_text reasons = {0};
  yoke_status status;
  bool lacks_room = false;
  while ((status = try_device(job, node, assignment, out_replicas)) != YOKE_OK &&
         status != YOKE_PENDING) {
    yk_text_add(&reasons, "\n%s: %s",
                yk_device_name(job->engine->machine, (int)assignment->device).text,
                yoke_last_error());
    lacks_room |= status == YOKE_ERROR_MEMORY;
    if (!(assignment->able &= ~(UINT64_C(1) << assignment->device)))
      break;
    assignment->device = least_loaded(job->engine, own, assignment->able);
    assignment->hints.next_uses = NULL; // They were those on the first device.
  }
  if (status == YOKE_OK)
    *out_device = (int)assignment->device;
  else if (status == YOKE_PENDING)
    yk_job_defer(job);
  else if (lacks_room && yk_node_may_run_on_host(own))
    status = YOKE_OK;
  else
    yoke_fail(status, "no device is left to run it:%s", yk_text_string(&reasons));
  free(reasons.bytes.items);
  return status;
}
