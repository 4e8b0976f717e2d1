#include "scheduler/engine/steps/steps.h"

static void keep_longer(yk_chain *kept, const yk_chain *other) {
  if (other->seconds > kept->seconds)
    *kept = *other;
}

void yk_activity_follow(const yk_operation *operation) {
  yk_counters *counters = operation->job->engine->counters;
  yk_chain chain = operation->chain;
  double seconds = operation->has_failed ? 0 : operation->seconds;
  chain.seconds += seconds;
  if (operation->transfer.data)
    chain.transfer_seconds += seconds;
  else if (operation->device == YK_ON_HOST)
    chain.host_seconds += seconds;
  chain.nodes += !operation->transfer.data && !operation->is_join && !operation->job->is_internal &&
                 !yk_operation_node(operation)->is_unlisted;
  keep_longer(&counters->longest_so_far, &chain);
  YK_EACH (edge, operation->successors) {
    yk_operation *successor = edge->operation;
    keep_longer(&successor->chain, &chain);
    if (operation->is_timed &&
        (successor->device != operation->device || successor->direction != operation->direction))
      yk_counters_arrow(counters, (yk_arrow){operation->serial, successor->serial});
  }
}

static bool is_active(const yk_queue *queue) {
  return queue->sent.first || queue->ready.count;
}

static bool is_transferring(const yk_device_state *state) {
  return is_active(&state->queues[YK_QUEUE_UPLOAD]) ||
         is_active(&state->queues[YK_QUEUE_DOWNLOAD]) || state->busy_slots || state->unpacked.count;
}

// A command in the queue may still stand behind the event of a transfer.
static bool is_computing(const yk_device_state *state) {
  const yk_queue *queue = &state->queues[YK_QUEUE_COMPUTE];
  const yk_operation *next = YK_CONTAINER(queue->sent.first, yk_operation, task.item);
  if (!next && queue->ready.count)
    next = queue->ready.items[0].item;
  return next && next->after[YK_QUEUE_UPLOAD] <= state->queues[YK_QUEUE_UPLOAD].completed_count &&
         next->after[YK_QUEUE_DOWNLOAD] <= state->queues[YK_QUEUE_DOWNLOAD].completed_count;
}

static bool awaits_builds(const yk_job *job) {
  if (job && job->phase == YK_JOB_WAITING)
    YK_EACH (kernel, job->graph->kernels)
      if ((*kernel)->unbuilt)
        return true;
  return false;
}

// What the devices that have no nodes are waiting for.
static yk_activity cause_of_no_nodes(const yk_engine *engine, bool has_operations) {
  if (engine->jobs.planning)
    return YK_ACTIVITY_PLANNING;
  if (awaits_builds(YK_CONTAINER(engine->jobs.deferred.first, yk_job, agenda_item)))
    return YK_ACTIVITY_BUILDS;
  if (has_operations || engine->operations.working)
    return YK_ACTIVITY_NO_NODES;
  return engine->jobs.runnable.first ? YK_ACTIVITY_WORKING : YK_ACTIVITY_NO_RUN;
}

// Operations do not know their predecessors, so a device with nodes that cannot start is taken to
// wait for whatever is at work, which is `blocker`.
static yk_activity activity_of(const yk_engine *engine, size_t device, yk_activity blocker,
                               yk_activity rest) {
  const yk_device_state *state = &engine->devices[device];
  if (engine->machine->is_lost[device])
    return rest == YK_ACTIVITY_NO_RUN ? rest : YK_ACTIVITY_LOST;
  if (is_computing(state))
    return YK_ACTIVITY_WORKING;
  if (is_transferring(state))
    return YK_ACTIVITY_TRANSFERS;
  if (engine->memory->pools[device].is_short && rest != YK_ACTIVITY_NO_RUN)
    return YK_ACTIVITY_ROOM;
  return state->open_operations ? blocker : rest;
}

void yk_activity_observe(yk_engine *engine) {
  bool all_go_on = true;
  for (size_t i = 0; all_go_on && i < engine->machine->count; i++)
    all_go_on = engine->counters->devices[i].activity == YK_ACTIVITY_WORKING &&
                is_computing(&engine->devices[i]);
  if (all_go_on || engine->counters->timing == YOKE_TIMING_OFF)
    return;
  bool any_computes = false, any_transfers = false, has_operations = false;
  for (size_t i = 0; i < engine->machine->count; i++) {
    any_computes |= is_computing(&engine->devices[i]);
    any_transfers |= is_transferring(&engine->devices[i]);
    has_operations |= engine->devices[i].open_operations > 0;
  }
  yk_activity blocker = any_computes    ? YK_ACTIVITY_OTHER_DEVICES
                        : any_transfers ? YK_ACTIVITY_TRANSFERS
                                        : YK_ACTIVITY_HOST;
  yk_activity rest = cause_of_no_nodes(engine, has_operations), activities[YOKE_MAX_DEVICES];
  for (size_t i = 0; i < engine->machine->count; i++)
    activities[i] = activity_of(engine, i, blocker, rest);
  yk_counters_observe(engine->counters, activities);
}
