#include "scheduler/scheduler.h"

#include "scheduler/costs.h"
#include "scheduler/loop.h"
#include "scheduler/operation.h"
#include "scheduler/pause.h"
#include "scheduler/replica.h"
#include "scheduler/stall.h"

// How long teardown waits for the thread of a device that was lost, which may hang in its driver.
#define LOST_DEVICE_SECONDS 1.0

enum {
  APPLICATION_THREADS = 64 // More than there are cores, since its functions may block.
};

yoke_status yk_scheduler_create(const yoke_runtime_options *options, yk_log *log,
                                yk_scheduler **out_scheduler) {
  yk_scheduler *scheduler = calloc(1, sizeof *scheduler);
  if (!scheduler)
    return YK_OUT_OF_MEMORY();
  scheduler->options = *options;
  scheduler->log = log;
  yk_monitor_init(&scheduler->monitor);
  yk_monitor_init(&scheduler->gate.monitor);
  uv_mutex_init(&scheduler->costs_mutex);
  uv_mutex_init(&scheduler->relatives_mutex);
  uv_mutex_init(&scheduler->sources_mutex);
  yoke_status status = yk_tally_init(&scheduler->tally, options->timing);
  if (status == YOKE_OK)
    status = yk_loop_open(scheduler);
  if (status == YOKE_OK)
    *out_scheduler = scheduler;
  else
    yk_scheduler_destroy(scheduler);
  return status;
}

yoke_status yk_scheduler_add(yk_scheduler *scheduler, yk_context *context) {
  yk_station *station = &scheduler->stations[scheduler->station_count];
  YK_TRY(yk_dispatcher_start(context, &scheduler->wake, scheduler->log, &station->dispatcher));
  station->context = context; // The dispatcher's reference serves.
  station->capacity = context->memory_bytes;
  station->staging = yk_dispatcher_staging(station->dispatcher);
  scheduler->tally.device_count = ++scheduler->station_count;
  return YOKE_OK;
}

yoke_status yk_scheduler_start(yk_scheduler *scheduler) {
  size_t cores = uv_available_parallelism();
  size_t wanted = 1 + scheduler->station_count;
  for (size_t i = 0; i < scheduler->station_count; i++) {
    const yk_device *device = scheduler->stations[i].context->device;
    wanted += device->capabilities & YOKE_DEVICE_CPU ? device->compute_units : 0;
  }
  scheduler->may_spin = wanted < cores;
  for (size_t i = 0; scheduler->may_spin && i < scheduler->station_count; i++)
    yk_dispatcher_allow_spinning(scheduler->stations[i].dispatcher);
  yk_costs_load(scheduler);
  YK_TRY(yk_workers_start(&scheduler->builders, "yoke-build",
                          YK_MAX(cores, scheduler->station_count)));
  YK_TRY(yk_workers_start(&scheduler->chores, "yoke-chore", YK_MAX(YK_MIN(cores, 16), 2)));
  YK_TRY(yk_workers_start(&scheduler->functions, "yoke-host", APPLICATION_THREADS));
  YK_TRY(yk_workers_start(&scheduler->callbacks, "yoke-callback", APPLICATION_THREADS));
  return yk_loop_start(scheduler);
}

// Returns whether the loop came to rest in time.
static bool await_rest(yk_scheduler *scheduler, uint64_t deadline) {
  yk_lock(&scheduler->monitor);
  while (!scheduler->is_at_rest && yk_wait(&scheduler->monitor, deadline)) {
  }
  bool is_at_rest = scheduler->is_at_rest;
  yk_unlock(&scheduler->monitor);
  return is_at_rest;
}

void yk_scheduler_drain(yk_scheduler *scheduler) {
  yk_pause_yield(scheduler);
  for (uint64_t start = uv_hrtime(), length = YK_FIRST_REMINDER;
       !await_rest(scheduler, start + length); length *= 2)
    yk_stall_log_oldest(scheduler);
  yk_workers_drain(&scheduler->callbacks, YK_NEVER);
}

void yk_scheduler_settle(yk_scheduler *scheduler, uint64_t deadline) {
  yk_lock(&scheduler->monitor);
  bool has_jobs = scheduler->submitted_jobs;
  yk_unlock(&scheduler->monitor);
  if (has_jobs || !await_rest(scheduler, deadline))
    return;
  yk_workers_drain(&scheduler->builders, deadline);
  for (size_t i = 0; i < scheduler->station_count; i++)
    if (!scheduler->stations[i].is_lost)
      yk_dispatcher_settle(scheduler->stations[i].dispatcher, deadline);
}

static void close_station(const yk_scheduler *scheduler, yk_station *station) {
  double timeout = scheduler->options.device_timeout;
  double patience = station->is_lost ? LOST_DEVICE_SECONDS
                    : timeout > 0    ? timeout + LOST_DEVICE_SECONDS
                                     : YOKE_FOREVER;
  yk_replicas_drop_spares(station);
  free(station->spare_storages.items);
  yk_dispatcher_stop(station->dispatcher, yk_deadline_after(patience));
  for (int lane = 0; lane < YK_LANE_COUNT; lane++)
    free(station->queues[lane].ready.items);
  free(station->unpacked.items);
  free(station->batch.items);
  yk_error_clear(&station->loss);
  yk_error_clear(&station->last_refusal);
}

void yk_scheduler_destroy(yk_scheduler *scheduler) {
  yk_loop_stop(scheduler);
  yk_workers_stop(&scheduler->callbacks);
  yk_workers_stop(&scheduler->functions);
  yk_workers_stop(&scheduler->chores);
  yk_workers_stop(&scheduler->builders);
  yk_costs_store(scheduler);
  for (size_t i = 0; i < scheduler->station_count; i++)
    close_station(scheduler, &scheduler->stations[i]);
  yk_loop_close(scheduler);
  yk_operations_trim(scheduler);
  yk_table_clear(&scheduler->sources);
  yk_tally_destroy(&scheduler->tally);
  free(scheduler->shortages.items);
  uv_mutex_destroy(&scheduler->relatives_mutex);
  uv_mutex_destroy(&scheduler->sources_mutex);
  uv_mutex_destroy(&scheduler->costs_mutex);
  yk_table_clear(&scheduler->postponed);
  yk_monitor_destroy(&scheduler->gate.monitor);
  yk_monitor_destroy(&scheduler->monitor);
  free(scheduler);
}
