#include "scheduler/retire.h"

#include "scheduler/activity.h"
#include "scheduler/costs.h"
#include "scheduler/geometry.h"
#include "scheduler/host.h"
#include "scheduler/ledger.h"
#include "scheduler/scoreboard.h"
#include "scheduler/staging.h"

static size_t tally_index(const yk_operation *operation) {
  return operation->device == YK_ON_HOST ? operation->job->scheduler->station_count
                                         : (size_t)operation->device;
}

// Clocks are only estimates of each other, so a start is moved to after the ends of its causes.
static void record(yk_operation *operation, yk_record entry) {
  const yk_job *job = operation->job;
  yk_times *times = &operation->times;
  times->started = YK_MAX(times->started, operation->not_before);
  times->ended = operation->not_before = YK_MAX(times->ended, times->started);
  entry.serial = operation->serial;
  entry.run = job->run;
  entry.node = job->is_internal ? YOKE_NO_NODE : yk_job_origin(job, operation->node)->origin;
  entry.lane = operation->lane;
  entry.times = *times;
  yk_tally_record(&job->scheduler->tally, tally_index(operation), entry,
                  entry.is_transfer ? operation->transfer.data->name
                  : job->is_internal
                      ? ""
                      : yk_node_name(job->source, yk_job_origin(job, operation->node)));
}

static void account_transfer(yk_operation *operation) {
  yk_scheduler *scheduler = operation->job->scheduler;
  const yk_transfer *transfer = &operation->transfer;
  size_t device = (size_t)operation->device, bytes = yk_region_bytes(transfer->region);
  scheduler->stations[device].refused_transfers[operation->lane] = 0;
  transfer->to->is_proven = true;
  yk_tally_transfer(&scheduler->tally, device, operation->lane, bytes, operation->seconds);
  if (operation->lane != YK_LANE_COMPUTE) {
    // The host's copies of several chunks run side by side, and beside the device's.
    yk_cost_learn_lane(scheduler, device, operation->lane, (double)bytes,
                       operation->seconds + transfer->host_seconds / 4);
  }
  if (operation->is_timed)
    record(operation, (yk_record){.is_transfer = true, .bytes = bytes});
}

static void account_node(yk_operation *operation) {
  const yk_job *job = operation->job;
  const yk_node *node = yk_operation_node(operation);
  uint16_t label = node->kernel ? node->kernel->label : YK_LABEL_HOST;
  YK_EACH (replica, operation->replicas)
    if (*replica)
      (*replica)->is_proven = true;
  if (job->is_internal || node->is_unlisted)
    return;
  yk_depend_on(job->scheduler, yk_tally_node(&job->scheduler->tally, tally_index(operation), label,
                                             operation->seconds, operation->is_timed));
  if (!operation->is_timed)
    return;
  yk_record entry = {.label = label};
  if (operation->device != YK_ON_HOST)
    entry.geometry = yk_geometry_of(node, (size_t)operation->device);
  const yk_arg *args = yk_node_args(job->recipe, node);
  for (size_t i = 0; i < node->arg_count; i++)
    if (yk_arg_touches(node, &args[i]) && args[i].mode != YOKE_READ)
      entry.bytes += yk_region_bytes(args[i].region);
  record(operation, entry);
}

static yoke_status explain_failure(yk_operation *operation) {
  const yk_job *job = operation->job;
  if (job->is_cancelled && !operation->error.status)
    return yk_job_cancellation();
  yoke_status status = operation->error.status ? yk_error_raise(&operation->error)
                                               : yk_ledger_check_inputs(operation);
  if (status == YOKE_OK) // Its inputs are sound, so it followed a node that failed.
    status = YK_FAIL(YOKE_ERROR_DATA_LOST, "what it depends on failed");
  return job->is_internal
             ? status
             : yoke_fail(status, "%s: %s",
                         yk_node_describe(job->source, yk_operation_node(operation)->origin).text,
                         yoke_last_error());
}

// Returns whether the operation is to retire.
static bool fail_node(yk_operation *operation) {
  yk_job *job = operation->job;
  job->node_states.items[operation->node] = YK_NODE_FAILED;
  if (!job->error.status)
    yk_error_keep(&job->error, explain_failure(operation));
  else if (job->recovery && !job->saw_loss && !operation->error.status)
    job->saw_loss = yk_ledger_check_inputs(operation) != YOKE_OK;
  // An acquire that fails must not cost the sound bytes of its region, so it is taken back instead.
  if (job->kind == YK_JOB_HOLD &&
      yk_node_args(job->recipe, yk_operation_node(operation))->mode != YOKE_READ) {
    job->scheduler->needs_rewind = true;
    return false;
  }
  yk_operation_commit(operation);
  yk_depend_on(job->scheduler, yk_ledger_forfeit(operation));
  return true;
}

static void finish(yk_operation *operation) {
  yk_activity_follow(operation);
  YK_EACH (edge, operation->successors) {
    yk_operation *successor = edge->operation;
    successor->has_failed |= operation->has_failed && edge->needs_success;
    successor->is_in_doubt |= operation->has_failed || operation->is_in_doubt;
    successor->not_before = YK_MAX(successor->not_before, operation->not_before);
    successor->unretired--;
    if (!edge->is_chained || !operation->sequence)
      yk_operation_unblock(successor);
    else if (successor->state == YK_OPERATION_COMPLETE || successor->has_failed ||
             successor->is_in_doubt)
      yk_operation_review(successor);
  }
  yk_operation_free(operation);
}

static void retire(yk_operation *operation) {
  yk_job *job = operation->job;
  bool is_node = !operation->transfer.data;
  job->active_nodes -= is_node && operation->state != YK_OPERATION_WAITING;
  if (operation->has_failed) {
    if (is_node && !fail_node(operation))
      return;
    yk_depend_on(job->scheduler, yk_scoreboard_withdraw(operation));
  } else {
    yk_depend_on(job->scheduler, yk_ledger_commit(operation));
    (is_node ? account_node : account_transfer)(operation);
    if (is_node) {
      job->node_states.items[operation->node] = YK_NODE_DONE;
      job->undone_nodes--;
    }
  }
  finish(operation);
}

// Returns whether the operation has gone on to its device's queue.
static bool settle_doubt(yk_operation *operation) {
  operation->is_in_doubt = false;
  operation->has_failed = operation->has_failed || !yk_ledger_has_inputs(operation);
  if (operation->has_failed || operation->device == YK_ON_HOST)
    return false;
  operation->blockers = 1;
  yk_operation_unblock(operation);
  return true;
}

static void skip(yk_operation *operation) {
  if (!operation->job->error.status)
    yk_error_keep(&operation->job->error, explain_failure(operation));
  yk_host_skip(operation);
}

void yk_retire_all(yk_scheduler *scheduler) {
  for (yk_item *item; (item = yk_list_take(&scheduler->retirable));) {
    yk_operation *operation = YK_CONTAINER(item, yk_operation, task.item);
    if (operation->state == YK_OPERATION_WAITING) {
      if (scheduler->is_broken || (operation->job->is_refused && scheduler->needs_rewind))
        continue; // The rewind that is due drops it.
      operation->has_failed |=
          operation->job->is_cancelled && !operation->transfer.data && !operation->is_join;
      if (operation->is_in_doubt && !operation->is_join && settle_doubt(operation))
        continue;
    }
    if (operation->is_join)
      finish(operation);
    else if (operation->state == YK_OPERATION_WAITING && !operation->has_failed)
      yk_host_start(operation);
    else if (operation->state == YK_OPERATION_WAITING && yk_host_hears_skip(operation))
      skip(operation);
    else if (operation->state == YK_OPERATION_COMPLETE && operation->transfer.is_staged &&
             operation->lane == YK_LANE_DOWNLOAD)
      yk_staging_unpack(operation);
    else
      retire(operation);
  }
  yk_activity_observe(scheduler);
}
