#include "scheduler/staging.h"

enum {
  INLINE_BYTES = 32 << 10 // Copying this much takes less than waking a worker.
};

static yk_station *station_of(const yk_operation *operation) {
  return &operation->job->scheduler->stations[operation->device];
}

static uint32_t free_slots(const yk_station *station, yk_lane lane) {
  uint32_t own = (1u << YK_STAGING_SLOTS) - 1;
  return ~station->busy_slots & (lane == YK_LANE_UPLOAD ? own : own << YK_STAGING_SLOTS);
}

bool yk_staging_reserve(yk_operation *operation) {
  yk_station *station = station_of(operation);
  uint32_t slots = free_slots(station, operation->lane);
  if (slots) {
    operation->transfer.slot = __builtin_ctz(slots);
    station->busy_slots |= 1u << operation->transfer.slot;
  }
  return slots != 0;
}

char *yk_staging_slot(const yk_operation *operation) {
  const yk_staging *staging = &station_of(operation)->staging;
  return staging->bytes + (size_t)operation->transfer.slot * staging->slot_bytes;
}

static void copy(yk_operation *operation) {
  yoke_region region = operation->transfer.region;
  char *home = operation->transfer.data->bytes + region.offset, *slot = yk_staging_slot(operation);
  uint64_t start = uv_hrtime();
  if (operation->lane == YK_LANE_UPLOAD)
    yk_copy_rows(slot, region.row_bytes, home, region.pitch, region.row_bytes, region.rows);
  else
    yk_copy_rows(home, region.pitch, slot, region.row_bytes, region.row_bytes, region.rows);
  operation->transfer.host_seconds = yk_seconds(uv_hrtime() - start);
}

static void after_copy(yk_task *task) {
  yk_operation *operation = YK_CONTAINER(task, yk_operation, task);
  yk_scheduler *scheduler = operation->job->scheduler;
  yk_station *station = station_of(operation);
  scheduler->working_operations--;
  scheduler->host_copies--;
  if (operation->lane == YK_LANE_DOWNLOAD) {
    operation->state = YK_OPERATION_ENDED;
    yk_operation_review(operation);
    return;
  }
  operation->state = YK_OPERATION_WAITING;
  station->packing_uploads--;
  if (station->is_lost || station->is_shrinking || scheduler->is_broken)
    scheduler->needs_rewind = true; // Which drops it.
  else
    yk_depend_on(scheduler, yk_heap_push(&station->queues[YK_LANE_UPLOAD].ready, operation->serial,
                                         operation));
}

static void copy_on_worker(yk_task *task) {
  yk_operation *operation = YK_CONTAINER(task, yk_operation, task);
  copy(operation);
  yk_post(operation->job->scheduler, task, after_copy);
}

static void start_copy(yk_operation *operation) {
  yk_scheduler *scheduler = operation->job->scheduler;
  operation->state = YK_OPERATION_WORKING;
  scheduler->working_operations++;
  scheduler->host_copies++;
  station_of(operation)->packing_uploads += operation->lane == YK_LANE_UPLOAD;
  if (yk_region_bytes(operation->transfer.region) > INLINE_BYTES) {
    yk_workers_submit(&scheduler->chores, &operation->task, copy_on_worker);
  } else {
    copy(operation);
    after_copy(&operation->task);
  }
}

void yk_staging_pack(yk_station *station) {
  while (station->unpacked.count && yk_staging_reserve(station->unpacked.items[0].item))
    start_copy(yk_heap_pop(&station->unpacked));
}

void yk_staging_unpack(yk_operation *operation) {
  start_copy(operation);
}
