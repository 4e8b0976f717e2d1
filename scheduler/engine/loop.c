// A turn of the loop. It never blocks, and works for a short time.
#include "scheduler/engine/steps/steps.h"

#include <math.h>

void (*yk_check_invariants)(const yk_engine *engine, const char *step);

static void turn(void *owner);

static void check(const yk_engine *engine, const char *step) {
  if (yk_check_invariants)
    yk_check_invariants(engine, step);
}

static void on_resume(uv_idle_t *handle) {
  yk_engine *engine = handle->loop->data;
  if (engine->has_work_left)
    turn(engine);
  else if (uv_hrtime() >= YK_MAX(engine->spin_end, engine->alert_end))
    uv_idle_stop(handle);
}

static void on_watchdog(uv_timer_t *handle) {
  turn(handle->loop->data);
}

static void on_trim(uv_timer_t *handle) {
  yk_operations_trim(handle->loop->data);
}

static void settle(yk_engine *engine) {
  yk_retire_all(engine);
  check(engine, "retire");
  if (!engine->needs_rewind)
    return;
  yk_rewind(engine);
  check(engine, "rewind");
}

static void hear_device(yk_engine *engine, size_t device) {
  if (engine->machine->is_lost[device])
    return;
  const yk_progress_list *news;
  yk_fault fault;
  bool has_fault = yk_dispatcher_take(engine->machine->dispatchers[device], &news, &fault);
  YK_EACH (progress, *news)
    yk_dispatch_complete(engine, device, progress);
  check(engine, "complete");
  if (has_fault) {
    yk_retire_all(engine);
    yk_fault_handle(engine, device, &fault);
    yk_error_clear(&fault.error);
    settle(engine);
  }
}

static void set_timers(yk_engine *engine) {
  double timeout = engine->options->device_timeout;
  if (timeout > 0 && engine->operations.sent && !uv_is_active((uv_handle_t *)&engine->watchdog))
    uv_timer_start(&engine->watchdog, on_watchdog, (uint64_t)fmin(timeout * 250, 1000) + 1, 0);
  if (!engine->operations.all.first && engine->operations.spare_count > YK_KEPT_OPERATIONS)
    uv_timer_start(&engine->trim, on_trim, YK_TRIM_MILLISECONDS, 0);
}

// Returns whether it left commands over.
static bool start_work(yk_engine *engine) {
  bool is_unfinished = false;
  yk_jobs_advance(engine, engine->operations.all.first ? YK_NODES_PER_TURN : YK_NODES_TO_START);
  check(engine, "issue");
  settle(engine);
  for (size_t i = 0; i < engine->machine->count; i++)
    is_unfinished |= !yk_dispatch(engine, i);
  for (size_t i = 0; engine->machine->count > 1 && i < engine->machine->count; i++)
    if (yk_steal_for(engine, i))
      is_unfinished |= !yk_dispatch(engine, i);
  check(engine, "dispatch");
  return is_unfinished;
}

static bool is_paused(yk_engine *engine) {
  uint64_t end = engine->paused_until, now = end ? uv_hrtime() : 0;
  if (now < end && end != YK_NEVER)
    uv_timer_start(&engine->watchdog, on_watchdog, (end - now) / YK_MILLISECOND + 1, 0);
  return now < end;
}

static void publish_state(yk_engine *engine) {
  yk_busyness busyness = engine->operations.sent || engine->has_work_left ||
                                 engine->jobs.planning || engine->operations.copying
                             ? YK_WORKING
                         : engine->operations.working ? YK_IN_FUNCTIONS
                                                      : YK_IDLE;
  yk_lock(&engine->loop->monitor);
  engine->busyness = busyness;
  engine->has_jobs = engine->submitted_jobs;
  engine->loop->has_news = engine->loop->inbox.first || engine->loop->is_nudged;
  if (!engine->has_jobs && !engine->loop->has_news)
    yk_wake_all(&engine->loop->monitor);
  yk_unlock(&engine->loop->monitor);
}

static void turn(void *owner) {
  yk_engine *engine = owner;
  bool was_busy = engine->operations.sent;
  size_t were_working = engine->operations.working;
  if (yk_loop_read_inbox(engine->loop))
    yk_jobs_resume_deferred(engine);
  check(engine, "admit");
  was_busy |= engine->operations.working < were_working;
  for (size_t i = 0; i < engine->machine->count; i++)
    hear_device(engine, i);
  settle(engine);
  yk_faults_check_silence(engine);
  settle(engine);
  bool may_start = !is_paused(engine), is_unfinished = may_start && start_work(engine);
  if (!engine->operations.sent && (engine->is_broken ? !engine->operations.working : was_busy))
    yk_jobs_resume_deferred(engine);
  set_timers(engine);
  engine->has_work_left = is_unfinished || (may_start && engine->jobs.runnable.first) ||
                          engine->operations.retirable.first || engine->needs_rewind;
  engine->spin_end = engine->may_spin ? uv_hrtime() + YK_SPIN_TIME : 0;
  if (engine->has_work_left || engine->may_spin)
    uv_idle_start(&engine->resume, on_resume);
  publish_state(engine);
}

yoke_status yk_turns_start(yk_engine *engine) {
  uv_idle_init(&engine->loop->uv, &engine->resume);
  uv_timer_init(&engine->loop->uv, &engine->watchdog);
  uv_timer_init(&engine->loop->uv, &engine->trim);
  return yk_loop_start(engine->loop, turn, engine);
}
