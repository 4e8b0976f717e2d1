#include "scheduler/activity.h"

static void keep_longer(yk_chain *kept, const yk_chain *other) {
  if (other->seconds > kept->seconds)
    *kept = *other;
}

void yk_activity_follow(const yk_operation *operation) {
  yk_tally *tally = &operation->job->scheduler->tally;
  yk_chain chain = operation->chain;
  double seconds = operation->has_failed ? 0 : operation->seconds;
  chain.seconds += seconds;
  if (operation->transfer.data)
    chain.transfer_seconds += seconds;
  else if (operation->device == YK_ON_HOST)
    chain.host_seconds += seconds;
  chain.nodes += !operation->transfer.data && !operation->is_join && !operation->job->is_internal &&
                 !yk_operation_node(operation)->is_unlisted;
  keep_longer(&tally->longest_so_far, &chain);
  YK_EACH (edge, operation->successors) {
    yk_operation *successor = edge->operation;
    keep_longer(&successor->chain, &chain);
    if (operation->is_timed &&
        (successor->device != operation->device || successor->lane != operation->lane))
      yk_tally_arrow(tally, (yk_arrow){operation->serial, successor->serial});
  }
}

static bool is_active(const yk_queue *queue) {
  return queue->sent.first || queue->ready.count;
}

static bool is_transferring(const yk_station *station) {
  return is_active(&station->queues[YK_LANE_UPLOAD]) ||
         is_active(&station->queues[YK_LANE_DOWNLOAD]) || station->busy_slots ||
         station->unpacked.count;
}

// A command in the queue may still stand behind the event of a transfer.
static bool is_computing(const yk_station *station) {
  const yk_queue *queue = &station->queues[YK_LANE_COMPUTE];
  const yk_operation *next = YK_CONTAINER(queue->sent.first, yk_operation, task.item);
  if (!next && queue->ready.count)
    next = queue->ready.items[0].item;
  return next && next->after[YK_LANE_UPLOAD] <= station->queues[YK_LANE_UPLOAD].completed_count &&
         next->after[YK_LANE_DOWNLOAD] <= station->queues[YK_LANE_DOWNLOAD].completed_count;
}

static bool awaits_builds(const yk_job *job) {
  if (job && job->phase == YK_JOB_WAITING)
    YK_EACH (kernel, job->recipe->kernels)
      if ((*kernel)->unbuilt)
        return true;
  return false;
}

// What the devices that have no nodes are waiting for.
static yk_activity cause_of_no_nodes(const yk_scheduler *scheduler, bool has_operations) {
  if (scheduler->plannings)
    return YK_ACTIVITY_PLANNING;
  if (awaits_builds(YK_CONTAINER(scheduler->deferred.first, yk_job, agenda_item)))
    return YK_ACTIVITY_BUILDS;
  if (has_operations || scheduler->working_operations)
    return YK_ACTIVITY_NO_NODES;
  return scheduler->runnable.first ? YK_ACTIVITY_WORKING : YK_ACTIVITY_NO_RUN;
}

// Operations do not know their predecessors, so a device with nodes that cannot start is taken to
// wait for whatever is at work, which is `blocker`.
static yk_activity activity_of(const yk_station *station, yk_activity blocker, yk_activity rest) {
  if (station->is_lost)
    return rest == YK_ACTIVITY_NO_RUN ? rest : YK_ACTIVITY_LOST;
  if (is_computing(station))
    return YK_ACTIVITY_WORKING;
  if (is_transferring(station))
    return YK_ACTIVITY_TRANSFERS;
  if (station->is_short && rest != YK_ACTIVITY_NO_RUN)
    return YK_ACTIVITY_ROOM;
  return station->open_operations ? blocker : rest;
}

void yk_activity_observe(yk_scheduler *scheduler) {
  if (scheduler->tally.timing == YOKE_TIMING_OFF)
    return;
  bool any_computes = false, any_transfers = false, has_operations = false;
  for (size_t i = 0; i < scheduler->station_count; i++) {
    any_computes |= is_computing(&scheduler->stations[i]);
    any_transfers |= is_transferring(&scheduler->stations[i]);
    has_operations |= scheduler->stations[i].open_operations > 0;
  }
  yk_activity blocker = any_computes    ? YK_ACTIVITY_OTHER_DEVICES
                        : any_transfers ? YK_ACTIVITY_TRANSFERS
                                        : YK_ACTIVITY_HOST;
  yk_activity rest = cause_of_no_nodes(scheduler, has_operations), activities[YOKE_MAX_DEVICES];
  for (size_t i = 0; i < scheduler->station_count; i++)
    activities[i] = activity_of(&scheduler->stations[i], blocker, rest);
  yk_tally_observe(&scheduler->tally, activities);
}
