#include "scheduler/engine/steps/steps.h"
#include "scheduler/graph/geometry.h"

static size_t counters_index(const yk_operation *operation) {
  return operation->device == YK_ON_HOST ? operation->job->engine->machine->count
                                         : (size_t)operation->device;
}

// Clocks are only estimates of each other, so a start is moved to after the ends of its causes.
static void record(yk_operation *operation, yk_record entry) {
  const yk_job *job = operation->job;
  yk_times *times = &operation->times;
  uint64_t length = times->ended - times->started;
  times->started = YK_MAX(times->started, operation->not_before);
  if (job->is_timed) // The application asked how long it took, so the end moves too.
    times->ended = YK_MIN(times->started + length, uv_hrtime());
  times->ended = operation->not_before = YK_MAX(times->ended, times->started);
  entry.serial = operation->serial;
  entry.run = yk_job_run_of(job, operation->node);
  entry.node = job->is_internal    ? YOKE_NO_NODE
               : job->is_coalesced ? 0
                                   : yk_job_origin(job, operation->node)->origin;
  entry.queue = operation->direction;
  entry.times = *times;
  yk_counters_record(job->engine->counters, counters_index(operation), entry,
                     entry.is_transfer ? operation->transfer.data->name
                     : job->is_internal
                         ? ""
                         : yk_node_name(job->source, yk_job_origin(job, operation->node)));
}

static void account_transfer(yk_operation *operation) {
  yk_engine *engine = operation->job->engine;
  const yk_transfer *transfer = &operation->transfer;
  size_t device = (size_t)operation->device, bytes = yk_region_bytes(transfer->region);
  engine->devices[device].refused_transfers[operation->direction] = 0;
  yk_counters_transfer(engine->counters, device, operation->direction, bytes, operation->seconds);
  if (operation->direction != YK_QUEUE_COMPUTE && operation->is_timed) {
    // The host's copies of several chunks run side by side, and beside the device's.
    yk_cost_learn_queue(engine->costs, device, operation->direction, (double)bytes,
                        operation->seconds + operation->host_seconds / 4);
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
  yk_depend_on(job->engine, yk_counters_node(job->engine->counters, counters_index(operation),
                                             label, operation->seconds, operation->is_timed));
  if (!operation->is_timed)
    return;
  yk_record entry = {.label = label};
  if (operation->device != YK_ON_HOST)
    entry.geometry = yk_geometry_of(node, (size_t)operation->device);
  const yk_arg *args = yk_node_args(job->graph, node);
  for (size_t i = 0; i < node->arg_count; i++)
    if (yk_arg_touches(node, &args[i]) && args[i].mode != YOKE_READ)
      entry.bytes += yk_region_bytes(args[i].region);
  record(operation, entry);
}

// A loss that follows from another keeps the first cause, so that messages do not grow.
static bool is_not_lost(yk_operation *operation, const yk_access *access) {
  yk_job *job = operation->job;
  const yk_error *cause = yk_valid_find_loss(access);
  job->saw_loss |= cause != NULL;
  if (cause && !job->error.status)
    job->root_cause = (yk_error){YOKE_ERROR_DATA_LOST, strdup(yk_error_message(cause))};
  return !cause;
}

static yoke_status check_inputs(yk_operation *operation) {
  return yk_operation_each_access(operation, YK_READS, is_not_lost) ? YOKE_OK
                                                                    : YOKE_ERROR_DATA_LOST;
}

static bool is_in_place(yk_operation *operation, const yk_access *access) {
  (void)operation;
  return yk_region_map_has(&access->data->valid, access->region, access->place);
}

static bool commit(yk_operation *operation, const yk_access *access) {
  return operation->transfer.data ? yk_valid_commit_transfer(&operation->transfer)
                                  : yk_valid_commit_write(access);
}

static bool forfeit(yk_operation *operation, const yk_access *access) {
  const yk_job *job = operation->job;
  return yk_valid_forfeit(access, job->serial,
                          job->root_cause.status ? &job->root_cause : &job->error) &&
         yk_scoreboard_withdraw(access, operation->serial);
}

static yoke_status explain_failure(yk_operation *operation) {
  const yk_job *job = operation->job;
  if (job->is_cancelled && !operation->error.status)
    return yk_job_cancellation();
  yoke_status status =
      operation->error.status ? yk_error_raise(&operation->error) : check_inputs(operation);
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
  job->node_states[operation->node] = YK_NODE_FAILED;
  if (!job->error.status)
    yk_error_keep(&job->error, explain_failure(operation));
  else if (job->recovery && !job->saw_loss && !operation->error.status)
    check_inputs(operation);
  // An acquire that fails must not cost the sound bytes of its region, so it is taken back instead.
  if (job->kind == YK_JOB_HOLD &&
      yk_node_args(job->graph, yk_operation_node(operation))->mode != YOKE_READ) {
    job->engine->needs_rewind = true;
    return false;
  }
  yk_operation_commit(operation);
  yk_depend_on(job->engine, yk_operation_each_access(operation, YK_WRITES, forfeit));
  return true;
}

static void finish(yk_operation *operation) {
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

static void retire_join(yk_operation *operation) {
  yk_activity_follow(operation);
  finish(operation);
}

static void retire(yk_operation *operation) {
  yk_job *job = operation->job;
  bool is_node = !operation->transfer.data;
  job->active_nodes -= is_node && operation->state != YK_OPERATION_WAITING;
  yk_activity_follow(operation);
  if (operation->has_failed) {
    if (is_node && !fail_node(operation))
      return;
  } else {
    yk_depend_on(job->engine, yk_operation_each_access(operation, YK_WRITES, commit));
    (is_node ? account_node : account_transfer)(operation);
    // What a launch has to fetch is no part of it, but fetching is most of a read.
    if (job->is_timed && job->marker && operation->is_timed &&
        (is_node || !yk_node_needs_device(yk_operation_node(operation))))
      yk_marker_time(job->marker, operation->times);
    if (is_node) {
      job->node_states[operation->node] = YK_NODE_DONE;
      job->undone_nodes--;
    }
  }
  finish(operation);
}

// Returns whether the operation has gone on to its device's queue.
static bool settle_doubt(yk_operation *operation) {
  operation->is_in_doubt = false;
  operation->has_failed =
      operation->has_failed || !yk_operation_each_access(operation, YK_READS, is_in_place);
  if (operation->has_failed || operation->device == YK_ON_HOST)
    return false;
  operation->blockers = 1;
  yk_operation_unblock(operation);
  return true;
}

static bool hears_skip(const yk_operation *operation) {
  return operation->job->graph->hears_skips && !operation->transfer.data &&
         yk_operation_node(operation)->kind == YK_NODE_ASYNC &&
         yk_operation_node(operation)->skipped;
}

static void skip(yk_operation *operation) {
  if (!operation->job->error.status)
    yk_error_keep(&operation->job->error, explain_failure(operation));
  yk_host_skip(operation);
}

void yk_retire_all(yk_engine *engine) {
  for (yk_item *item; (item = yk_list_take(&engine->operations.retirable));) {
    yk_operation *operation = YK_CONTAINER(item, yk_operation, task.item);
    if (operation->state == YK_OPERATION_WAITING) {
      if (engine->is_broken || (operation->job->is_refused && engine->needs_rewind))
        continue; // The rewind that is due drops it.
      operation->has_failed |=
          operation->job->is_cancelled && !operation->transfer.data && !operation->is_join;
      if (operation->is_in_doubt && !operation->is_join && settle_doubt(operation))
        continue;
    }
    if (operation->is_join)
      retire_join(operation);
    else if (operation->state == YK_OPERATION_WAITING && !operation->has_failed)
      yk_host_start(operation);
    else if (operation->state == YK_OPERATION_WAITING && hears_skip(operation))
      skip(operation);
    else if (operation->state == YK_OPERATION_COMPLETE && operation->transfer.is_staged &&
             operation->direction == YK_QUEUE_DOWNLOAD)
      yk_staging_unpack(operation);
    else
      retire(operation);
  }
}
