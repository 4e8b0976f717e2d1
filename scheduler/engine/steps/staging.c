#include "scheduler/engine/steps/steps.h"

static yk_device_state *state_of(const yk_operation *operation) {
  return &operation->job->engine->devices[operation->device];
}

static uint32_t free_slots(const yk_device_state *state, yk_queue_kind queue) {
  uint32_t own = (1u << YK_STAGING_SLOTS) - 1;
  return ~state->busy_slots & (queue == YK_QUEUE_UPLOAD ? own : own << YK_STAGING_SLOTS);
}

bool yk_staging_reserve(yk_operation *operation) {
  yk_device_state *state = state_of(operation);
  uint32_t slots = free_slots(state, operation->direction);
  if (slots) {
    operation->slot = __builtin_ctz(slots);
    state->busy_slots |= 1u << operation->slot;
  }
  return slots != 0;
}

char *yk_staging_slot(const yk_operation *operation) {
  yk_staging staging =
      yk_dispatcher_staging(operation->job->engine->machine->dispatchers[operation->device]);
  return staging.bytes + (size_t)operation->slot * staging.slot_bytes;
}

static void copy(yk_operation *operation) {
  yoke_region region = operation->transfer.region;
  char *host = operation->transfer.data->bytes + region.offset, *slot = yk_staging_slot(operation);
  uint64_t start = uv_hrtime();
  if (operation->direction == YK_QUEUE_UPLOAD)
    yk_copy_rows(slot, region.row_bytes, host, region.pitch, region.row_bytes, region.rows);
  else
    yk_copy_rows(host, region.pitch, slot, region.row_bytes, region.row_bytes, region.rows);
  operation->host_seconds = yk_seconds(uv_hrtime() - start);
}

static void after_copy(yk_task *task) {
  yk_operation *operation = YK_CONTAINER(task, yk_operation, task);
  yk_engine *engine = operation->job->engine;
  yk_device_state *state = state_of(operation);
  engine->operations.working--;
  engine->operations.copying--;
  if (operation->direction == YK_QUEUE_DOWNLOAD) {
    operation->state = YK_OPERATION_ENDED;
    yk_operation_review(operation);
    return;
  }
  operation->state = YK_OPERATION_WAITING;
  state->packing_uploads--;
  if (engine->machine->is_lost[operation->device] ||
      engine->memory->pools[operation->device].is_shrinking || engine->is_broken)
    engine->needs_rewind = true; // Which drops it.
  else
    yk_depend_on(
        engine, yk_heap_push(&state->queues[operation->queue].ready, operation->serial, operation));
}

static void copy_on_worker(yk_task *task) {
  yk_operation *operation = YK_CONTAINER(task, yk_operation, task);
  yk_thread_prefer_latency();
  copy(operation);
  yk_post(operation->job->engine->loop, task, after_copy);
}

static void start_copy(yk_operation *operation) {
  yk_engine *engine = operation->job->engine;
  operation->state = YK_OPERATION_WORKING;
  engine->operations.working++;
  engine->operations.copying++;
  state_of(operation)->packing_uploads += operation->direction == YK_QUEUE_UPLOAD;
  if (yk_region_bytes(operation->transfer.region) > YK_INLINE_STAGING_BYTES) {
    yk_workers_submit(&engine->background, &operation->task, copy_on_worker);
  } else {
    copy(operation);
    after_copy(&operation->task);
  }
}

void yk_staging_pack(yk_device_state *state) {
  while (state->unpacked.count && yk_staging_reserve(state->unpacked.items[0].item))
    start_copy(yk_heap_pop(&state->unpacked));
}

void yk_staging_unpack(yk_operation *operation) {
  start_copy(operation);
}
