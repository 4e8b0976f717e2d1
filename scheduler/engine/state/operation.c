#include "scheduler/engine/state/operation.h"

_Thread_local const yk_operation *yk_calling_operation;

yk_operation *yk_operation_create(yk_job *job, yoke_node node, int device, yk_queue_kind queue) {
  yk_engine *engine = job->engine;
  yk_operation *operation = YK_CONTAINER(engine->operations.spares.last, yk_operation, item);
  if (operation) {
    yk_list_remove(&engine->operations.spares, &operation->item);
    engine->operations.spare_count--;
  } else if (!(operation = calloc(1, sizeof *operation))) {
    return NULL;
  }
  memset(operation, 0, yk_hidden_size(offsetof(yk_operation, successors)));
  operation->successors.count = operation->replicas.count = 0;
  operation->serial = ++engine->operations.serial;
  operation->job = job;
  operation->node = node;
  operation->device = (int8_t)device;
  operation->queue = (uint8_t)queue;
  operation->blockers = 1;
  operation->chain = engine->counters->longest_so_far;
  operation->slot = -1;
  yk_list_append(&engine->operations.all, &operation->item);
  engine->operations.count++;
  engine->operations.reads += job->kind == YK_JOB_READ && device == YK_ON_HOST;
  job->open_operations++;
  if (device != YK_ON_HOST) {
    engine->devices[device].open_operations++;
    yk_list_append(&engine->devices[device].queues[queue].unsent, &operation->unsent_item);
  }
  return operation;
}

bool yk_operation_set_replicas(yk_operation *operation, yk_replica *const *replicas, size_t count) {
  if (!YK_APPEND(operation->replicas, replicas, count))
    return false;
  for (size_t i = 0; i < count; i++)
    yk_replica_enter(replicas[i]);
  return true;
}

static void leave_replicas(const yk_operation *operation) {
  bool makes_room = operation->transfer.data && yk_transfer_end(&operation->transfer);
  YK_EACH (replica, operation->replicas)
    makes_room |= yk_replica_leave(*replica);
  if (makes_room || operation->holds_back)
    yk_jobs_resume_deferred(operation->job->engine);
}

void yk_operation_free(yk_operation *operation) {
  leave_replicas(operation);
  yk_job *job = operation->job;
  yk_engine *engine = job->engine;
  if (operation->device != YK_ON_HOST) {
    yk_device_state *state = &engine->devices[operation->device];
    state->load = --state->open_operations ? state->load - operation->load : 0;
    if (!operation->sequence)
      yk_list_remove(&state->queues[operation->queue].unsent, &operation->unsent_item);
    if (operation->slot >= 0)
      state->busy_slots &= ~(1u << operation->slot);
  }
  if (operation->error.status)
    yk_error_clear(&operation->error);
  operation->serial = 0;
  yk_list_remove(&engine->operations.all, &operation->item);
  yk_list_append(&engine->operations.spares, &operation->item);
  engine->operations.spare_count++;
  engine->operations.count--;
  engine->operations.reads -= job->kind == YK_JOB_READ && operation->device == YK_ON_HOST;
  if (--job->open_operations == 0 || job->is_cancelled)
    yk_job_wake(job);
}

// Marks may still point to the spares, which is why their serials are compared with the oldest
// first, and why this waits until no operation is left.
void yk_operations_trim(yk_engine *engine) {
  if (engine->operations.all.first)
    return;
  engine->memory->oldest_serial = engine->operations.serial;
  YK_LIST_EACH (operation, engine->operations.spares, yk_operation, item) {
    free(operation->successors.items);
    free(operation->replicas.items);
    free(operation);
  }
  engine->operations.spares = (yk_list){0};
  engine->operations.spare_count = 0;
}

// Staging puts a step on the host before an upload and after a download.
static bool can_chain(const yk_operation *before, const yk_operation *after) {
  if (before->device != after->device || before->device == YK_ON_HOST ||
      (before->transfer.is_staged && before->direction == YK_QUEUE_DOWNLOAD) ||
      (after->transfer.is_staged && after->direction == YK_QUEUE_UPLOAD))
    return false;
  return before->queue == after->queue ||
         before->job->engine->machine->contexts[before->device]->chains_queues;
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
  // A join has too many predecessors for an event each. One soon follows each batch anyway.
  before->is_watched |= !operation->is_join && (!is_chained || before->queue != operation->queue);
  operation->unretired++;
  if (is_chained && before->sequence)
    operation->after[before->queue] = YK_MAX(operation->after[before->queue], before->sequence);
  else
    operation->blockers++;
  return true;
}

void yk_operation_review(yk_operation *operation) {
  if (!operation->unretired && !operation->blockers)
    yk_list_append(&operation->job->engine->operations.retirable, &operation->task.item);
}

void yk_operation_unblock(yk_operation *operation) {
  if (--operation->blockers)
    return;
  if (operation->device == YK_ON_HOST || operation->has_failed || operation->is_in_doubt) {
    yk_operation_review(operation);
    return;
  }
  yk_engine *engine = operation->job->engine;
  yk_device_state *state = &engine->devices[operation->device];
  bool needs_packing = operation->transfer.is_staged && operation->direction == YK_QUEUE_UPLOAD;
  yk_heap *heap = needs_packing ? &state->unpacked : &state->queues[operation->queue].ready;
  uint64_t rank = yk_operation_leads(operation) ? 0 : operation->serial;
  yk_depend_on(engine, yk_heap_push(heap, rank, operation));
}

void yk_operation_move(yk_operation *operation, size_t device) {
  yk_device_state *devices = operation->job->engine->devices, *from = &devices[operation->device],
                  *to = &devices[device];
  from->open_operations--;
  to->open_operations++;
  from->load -= operation->load;
  to->load += operation->load;
  yk_list_remove(&from->queues[YK_QUEUE_COMPUTE].unsent, &operation->unsent_item);
  yk_list_append(&to->queues[YK_QUEUE_COMPUTE].unsent, &operation->unsent_item);
  operation->device = (int8_t)device;
  operation->is_watched = true;
  memset(operation->after, 0, sizeof operation->after);
  YK_EACH (successor, operation->successors)
    successor->is_chained = can_chain(operation, successor->operation);
  operation->blockers = 1;
  yk_operation_unblock(operation);
}
