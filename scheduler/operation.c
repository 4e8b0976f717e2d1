#include "scheduler/operation.h"

#include "scheduler/replica.h"

yk_operation *yk_operation_create(yk_job *job, yoke_node node, int device, yk_lane lane) {
  yk_scheduler *scheduler = job->scheduler;
  yk_operation *operation = YK_CONTAINER(scheduler->spare_operations.last, yk_operation, item);
  if (operation) {
    yk_list_remove(&scheduler->spare_operations, &operation->item);
    scheduler->spare_count--;
  } else if (!(operation = calloc(1, sizeof *operation))) {
    return NULL;
  }
  memset(operation, 0, offsetof(yk_operation, successors));
  operation->successors.count = operation->replicas.count = 0;
  operation->serial = ++scheduler->operation_serial;
  operation->job = job;
  operation->node = node;
  operation->device = (int8_t)device;
  operation->lane = (uint8_t)lane;
  operation->blockers = 1;
  operation->chain = scheduler->tally.longest_so_far;
  operation->transfer.slot = -1;
  yk_list_append(&scheduler->operations, &operation->item);
  job->open_operations++;
  if (device != YK_ON_HOST) {
    scheduler->stations[device].open_operations++;
    yk_list_append(&scheduler->stations[device].queues[lane].unsent, &operation->unsent_item);
  }
  return operation;
}

void yk_operation_set_transfer(yk_operation *operation, yk_transfer transfer) {
  operation->transfer = transfer;
  transfer.data->transfers++;
  yk_replica_enter(transfer.from);
  yk_replica_enter(transfer.to);
}

bool yk_operation_set_replicas(yk_operation *operation, yk_replica *const *replicas, size_t count) {
  if (!YK_APPEND(operation->replicas, replicas, count))
    return false;
  for (size_t i = 0; i < count; i++)
    yk_replica_enter(replicas[i]);
  return true;
}

static void leave_replicas(const yk_operation *operation) {
  const yk_transfer *transfer = &operation->transfer;
  bool makes_room = false;
  YK_EACH (replica, operation->replicas)
    makes_room |= yk_replica_leave(*replica);
  if (transfer->data) {
    makes_room |= yk_replica_leave(transfer->from);
    makes_room |= yk_replica_leave(transfer->to);
    yk_data_end_transfer(transfer->data);
  }
  if (makes_room)
    yk_jobs_resume_deferred(operation->job->scheduler);
}

void yk_operation_free(yk_operation *operation) {
  leave_replicas(operation);
  yk_job *job = operation->job;
  yk_scheduler *scheduler = job->scheduler;
  if (operation->device != YK_ON_HOST) {
    yk_station *station = &scheduler->stations[operation->device];
    station->open_operations--;
    if (!operation->sequence)
      yk_list_remove(&station->queues[operation->lane].unsent, &operation->unsent_item);
    if (operation->transfer.slot >= 0)
      station->busy_slots &= ~(1u << operation->transfer.slot);
  }
  if (operation->error.status)
    yk_error_clear(&operation->error);
  operation->serial = 0;
  yk_list_remove(&scheduler->operations, &operation->item);
  yk_list_append(&scheduler->spare_operations, &operation->item);
  scheduler->spare_count++;
  if (--job->open_operations == 0 || job->is_cancelled)
    yk_job_poke(job);
}

// Marks may still point to the spares, which is why their serials are compared with the oldest
// first, and why this waits until no operation is left.
void yk_operations_trim(yk_scheduler *scheduler) {
  if (scheduler->operations.first)
    return;
  scheduler->oldest_serial = scheduler->operation_serial;
  YK_LIST_EACH (operation, scheduler->spare_operations, yk_operation, item) {
    free(operation->successors.items);
    free(operation->replicas.items);
    free(operation);
  }
  scheduler->spare_operations = (yk_list){0};
  scheduler->spare_count = 0;
}

// Staging puts a step on the host before an upload and after a download.
static bool can_chain(const yk_operation *before, const yk_operation *after) {
  if (before->device != after->device || before->device == YK_ON_HOST ||
      (before->transfer.is_staged && before->lane == YK_LANE_DOWNLOAD) ||
      (after->transfer.is_staged && after->lane == YK_LANE_UPLOAD))
    return false;
  return before->lane == after->lane ||
         before->job->scheduler->stations[before->device].context->chains_queues;
}

bool yk_operation_follow(yk_operation *operation, yk_operation *before, bool needs_success) {
  if (before == operation)
    return true;
  // An operation's edges are added together, so a repeated one is the last.
  yk_successor *last =
      before->successors.count ? &before->successors.items[before->successors.count - 1] : NULL;
  if (last && last->operation == operation) {
    last->needs_success |= needs_success;
    return true;
  }
  bool is_chained = can_chain(before, operation);
  if (!YK_PUSH(before->successors, (yk_successor){operation, is_chained, needs_success}))
    return false;
  // A join has too many predecessors for an event each. Every batch ends with one anyway.
  before->is_watched |= !operation->is_join && (!is_chained || before->lane != operation->lane);
  operation->unretired++;
  if (is_chained && before->sequence)
    operation->after[before->lane] = YK_MAX(operation->after[before->lane], before->sequence);
  else
    operation->blockers++;
  return true;
}

void yk_operation_review(yk_operation *operation) {
  if (!operation->unretired && !operation->blockers)
    yk_list_append(&operation->job->scheduler->retirable, &operation->task.item);
}

void yk_operation_unblock(yk_operation *operation) {
  if (--operation->blockers)
    return;
  if (operation->device == YK_ON_HOST || operation->has_failed || operation->is_in_doubt) {
    yk_operation_review(operation);
    return;
  }
  yk_scheduler *scheduler = operation->job->scheduler;
  yk_station *station = &scheduler->stations[operation->device];
  bool needs_packing = operation->transfer.is_staged && operation->lane == YK_LANE_UPLOAD;
  yk_heap *heap = needs_packing ? &station->unpacked : &station->queues[operation->lane].ready;
  yk_depend_on(scheduler, yk_heap_push(heap, operation->serial, operation));
}

void yk_operation_move(yk_operation *operation, size_t device) {
  yk_station *stations = operation->job->scheduler->stations, *from = &stations[operation->device],
             *to = &stations[device];
  from->open_operations--;
  to->open_operations++;
  yk_list_remove(&from->queues[YK_LANE_COMPUTE].unsent, &operation->unsent_item);
  yk_list_append(&to->queues[YK_LANE_COMPUTE].unsent, &operation->unsent_item);
  operation->device = (int8_t)device;
  operation->is_watched = true;
  memset(operation->after, 0, sizeof operation->after);
  YK_EACH (successor, operation->successors)
    successor->is_chained = can_chain(operation, successor->operation);
  operation->blockers = 1;
  yk_operation_unblock(operation);
}
