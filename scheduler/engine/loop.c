// The loop's thread. It takes a turn whenever it is woken, and keeps the timers.
#include "scheduler/engine/steps/steps.h"

#include <math.h>

static void take_turn(void *owner);

static void on_resume(uv_idle_t *handle) {
  yk_engine *engine = handle->loop->data;
  if (engine->is_resuming)
    take_turn(engine);
  else if (uv_hrtime() >= YK_MAX(engine->spin_end, engine->alert_end))
    uv_idle_stop(handle);
}

static void on_watchdog(uv_timer_t *handle) {
  take_turn(handle->loop->data);
}

static void on_trim(uv_timer_t *handle) {
  yk_engine *engine = handle->loop->data;
  uv_mutex_lock(&engine->ownership);
  yk_operations_trim(engine);
  if (!engine->has_seen_exit)
    yk_memory_trim(engine->memory);
  engine->is_trim_due = false;
  uv_mutex_unlock(&engine->ownership);
}

static void set_timers(yk_engine *engine) {
  double timeout = engine->options->device_timeout;
  uint64_t pause_end = engine->paused_until, start = engine->now;
  if (start < pause_end && pause_end != YK_NEVER)
    uv_timer_start(&engine->watchdog, on_watchdog, (pause_end - start) / YK_MILLISECOND + 1, 0);
  if (timeout > 0 && engine->operations.sent && !uv_is_active((uv_handle_t *)&engine->watchdog))
    uv_timer_start(&engine->watchdog, on_watchdog, (uint64_t)fmin(timeout * 250, 1000) + 1, 0);
  if (yk_engine_needs_trim(engine)) {
    engine->is_trim_due = true;
    uv_timer_start(&engine->trim, on_trim, YK_TRIM_MILLISECONDS, 0);
  }
}

static void take_turn(void *owner) {
  yk_engine *engine = owner;
  uv_mutex_lock(&engine->ownership);
  yk_turn(engine);
  for (size_t i = 0; i < engine->machine->count; i++) // What was held back goes even in a pause.
    engine->has_work_left |= !yk_dispatch_send(engine, i, YK_DELIVERY_ATTENDED);
  for (size_t i = 0; (engine->waiters || yk_turn_needs_news(engine)) && i < engine->machine->count;
       i++)
    yk_dispatch_attend(engine, i);
  set_timers(engine);
  engine->is_resuming = engine->has_work_left;
  yk_turn_publish(engine);
  uv_mutex_unlock(&engine->ownership);
  engine->spin_end = engine->may_spin ? uv_hrtime() + YK_SPIN_TIME : 0;
  if (engine->is_resuming || engine->may_spin)
    uv_idle_start(&engine->resume, on_resume);
}

yoke_status yk_turns_start(yk_engine *engine) {
  uv_idle_init(&engine->loop->uv, &engine->resume);
  uv_timer_init(&engine->loop->uv, &engine->watchdog);
  uv_timer_init(&engine->loop->uv, &engine->trim);
  return yk_loop_start(engine->loop, take_turn, engine);
}
