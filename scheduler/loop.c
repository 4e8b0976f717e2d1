#include "scheduler/loop.h"

#include "base/process.h"
#include "scheduler/dispatch.h"
#include "scheduler/faults.h"
#include "scheduler/lifecycle.h"
#include "scheduler/retire.h"
#include "scheduler/rewind.h"
#include "scheduler/stealing.h"

#include <math.h>

enum {
  NODES_PER_TURN = 256,
  NODES_TO_START = 16, // Idle devices get something to do before the rest is issued.
  // More spare operations than this are freed after a while without work.
  KEPT_OPERATIONS = 1 << 14,
  TRIM_MILLISECONDS = 2000
};

static void turn(yk_scheduler *scheduler);

static void on_wake(uv_async_t *handle) {
  turn(handle->loop->data);
}

static void on_resume(uv_idle_t *handle) {
  yk_scheduler *scheduler = handle->loop->data;
  if (scheduler->has_work_left)
    turn(scheduler);
  else if (uv_hrtime() >= YK_MAX(scheduler->spin_end, scheduler->alert_end))
    uv_idle_stop(handle);
}

static void on_watchdog(uv_timer_t *handle) {
  turn(handle->loop->data);
}

static void on_trim(uv_timer_t *handle) {
  yk_operations_trim(handle->loop->data);
}

static void settle(yk_scheduler *scheduler) {
  yk_retire_all(scheduler);
  if (scheduler->needs_rewind)
    yk_rewind(scheduler);
}

static void read_inbox(yk_scheduler *scheduler) {
  yk_lock(&scheduler->monitor);
  yk_list tasks = scheduler->inbox;
  bool has_builds = scheduler->has_builds;
  scheduler->inbox = (yk_list){0};
  scheduler->has_builds = false;
  yk_unlock(&scheduler->monitor);
  yk_tasks_run(&tasks);
  if (has_builds)
    yk_jobs_resume_deferred(scheduler);
}

static void hear_device(yk_scheduler *scheduler, size_t device) {
  const yk_station *station = &scheduler->stations[device];
  if (station->is_lost)
    return;
  const yk_progress_list *news;
  yk_fault fault;
  bool has_fault = yk_dispatcher_take(station->dispatcher, &news, &fault);
  YK_EACH (progress, *news)
    yk_dispatch_complete(scheduler, device, progress);
  if (has_fault) {
    yk_retire_all(scheduler);
    yk_fault_handle(scheduler, device, &fault);
    yk_error_clear(&fault.error);
    settle(scheduler);
  }
}

static void set_timers(yk_scheduler *scheduler) {
  double timeout = scheduler->options.device_timeout;
  if (timeout > 0 && scheduler->sent_operations &&
      !uv_is_active((uv_handle_t *)&scheduler->watchdog))
    uv_timer_start(&scheduler->watchdog, on_watchdog, (uint64_t)fmin(timeout * 250, 1000) + 1, 0);
  if (!scheduler->operations.first && scheduler->spare_count > KEPT_OPERATIONS)
    uv_timer_start(&scheduler->trim, on_trim, TRIM_MILLISECONDS, 0);
}

// Returns whether it left commands over.
static bool start_work(yk_scheduler *scheduler) {
  bool is_unfinished = false;
  yk_jobs_advance(scheduler, scheduler->operations.first ? NODES_PER_TURN : NODES_TO_START);
  settle(scheduler);
  for (size_t i = 0; i < scheduler->station_count; i++)
    is_unfinished |= !yk_dispatch(scheduler, i);
  for (size_t i = 0; scheduler->station_count > 1 && i < scheduler->station_count; i++)
    if (yk_steal_for(scheduler, i))
      is_unfinished |= !yk_dispatch(scheduler, i);
  return is_unfinished;
}

static bool is_paused(yk_scheduler *scheduler) {
  uint64_t end = scheduler->paused_until, now = end ? uv_hrtime() : 0;
  if (now < end && end != YK_NEVER)
    uv_timer_start(&scheduler->watchdog, on_watchdog, (end - now) / YK_MILLISECOND + 1, 0);
  return now < end;
}

static void publish_state(yk_scheduler *scheduler) {
  yk_motion motion = scheduler->sent_operations || scheduler->has_work_left ||
                             scheduler->plannings || scheduler->host_copies
                         ? YK_MOVING
                     : scheduler->working_operations ? YK_IN_FUNCTIONS
                                                     : YK_STILL;
  yk_lock(&scheduler->monitor);
  if (!scheduler->inbox.first && !scheduler->has_builds)
    scheduler->motion = motion;
  if (!scheduler->inbox.first && !scheduler->submitted_jobs) {
    scheduler->is_at_rest = true;
    yk_wake_all(&scheduler->monitor);
  }
  yk_unlock(&scheduler->monitor);
}

static void turn(yk_scheduler *scheduler) {
  bool was_busy = scheduler->sent_operations;
  size_t were_working = scheduler->working_operations;
  read_inbox(scheduler);
  was_busy |= scheduler->working_operations < were_working;
  for (size_t i = 0; i < scheduler->station_count; i++)
    hear_device(scheduler, i);
  settle(scheduler);
  yk_faults_check_silence(scheduler);
  settle(scheduler);
  bool may_start = !is_paused(scheduler), is_unfinished = may_start && start_work(scheduler);
  if (!scheduler->sent_operations &&
      (scheduler->is_broken ? !scheduler->working_operations : was_busy))
    yk_jobs_resume_deferred(scheduler);
  set_timers(scheduler);
  scheduler->has_work_left = is_unfinished || (may_start && scheduler->runnable.first) ||
                             scheduler->retirable.first || scheduler->needs_rewind;
  scheduler->spin_end = scheduler->may_spin ? uv_hrtime() + YK_SPIN_TIME : 0;
  if (scheduler->has_work_left || scheduler->may_spin)
    uv_idle_start(&scheduler->resume, on_resume);
  publish_state(scheduler);
}

yoke_status yk_loop_open(yk_scheduler *scheduler) {
  yk_process_reserve_descriptors();
  int error = uv_loop_init(&scheduler->loop);
  if (!error && (error = uv_async_init(&scheduler->loop, &scheduler->wake, on_wake)))
    uv_loop_close(&scheduler->loop);
  yk_process_release_descriptors();
  yk_process_claim();
  if (error)
    return YK_FAIL(YOKE_ERROR_SYSTEM, "cannot create the scheduler's loop: %s", uv_strerror(error));
  scheduler->loop.data = scheduler;
  uv_idle_init(&scheduler->loop, &scheduler->resume);
  uv_timer_init(&scheduler->loop, &scheduler->watchdog);
  uv_timer_init(&scheduler->loop, &scheduler->trim);
  scheduler->has_loop = scheduler->is_at_rest = true;
  return YOKE_OK;
}

static void run(void *scheduler) {
  uv_run(&((yk_scheduler *)scheduler)->loop, UV_RUN_DEFAULT);
}

yoke_status yk_loop_start(yk_scheduler *scheduler) {
  YK_TRY(yk_thread_start(&scheduler->thread, "yoke-loop", run, scheduler));
  scheduler->has_thread = true;
  return YOKE_OK;
}

static void on_stop(yk_task *task) {
  uv_stop(&YK_CONTAINER(task, yk_scheduler, stop)->loop);
}

void yk_loop_stop(yk_scheduler *scheduler) {
  if (!scheduler->has_thread)
    return;
  yk_post(scheduler, &scheduler->stop, on_stop);
  uv_thread_join(&scheduler->thread);
}

static void close_handle(uv_handle_t *handle, void *unused) {
  (void)unused;
  uv_close(handle, NULL);
}

void yk_loop_close(yk_scheduler *scheduler) {
  if (!scheduler->has_loop)
    return;
  uv_walk(&scheduler->loop, close_handle, NULL);
  uv_run(&scheduler->loop, UV_RUN_DEFAULT);
  uv_loop_close(&scheduler->loop);
}
