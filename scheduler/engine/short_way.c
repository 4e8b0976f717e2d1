#include "scheduler/engine/short_way.h"

#include "base/message.h"

enum {
  NO_DEVICE = -1
};

// With a timeout a driver may hang, and must then not take the application's thread with it.
bool yk_visit_begin(yk_engine *engine) {
  if (engine->options->device_timeout > 0 || engine->paused_until ||
      uv_mutex_trylock(&engine->ownership) != 0)
    return false;
  engine->is_visited = true;
  yk_message_set_aside(true);
  return true;
}

// Whether this thread should enqueue the batch, rather than the device's.
static bool should_enqueue(const yk_engine *engine, size_t device, bool needs_news) {
  const yk_device_state *state = &engine->devices[device];
  size_t queued = state->sent_operations - state->batch_count;
  return !engine->has_work_left && !(needs_news && queued) &&
         !(engine->may_spin && queued >= YK_LONG_BURST);
}

// Hands on every batch but that of the `awaited` device, and lets go of the engine.
static void leave(yk_engine *engine, bool needs_news, int awaited) {
  uint64_t borrowed = 0;
  for (size_t i = 0; i < engine->machine->count; i++) {
    if ((int)i == awaited)
      continue;
    bool needs_clock = engine->devices[i].batch_needs_clock;
    if (engine->devices[i].batch_count && should_enqueue(engine, i, needs_news) &&
        yk_dispatch_borrow(engine, i))
      borrowed |= UINT64_C(1) << i;
    engine->has_work_left |= !yk_dispatch_send(engine, i);
    if (needs_news || needs_clock)
      yk_dispatch_attend(engine, i);
  }
  if (engine->has_work_left || (!engine->is_trim_due && yk_operations_need_trim(engine)))
    uv_async_send(&engine->loop->wake);
  yk_turn_publish(engine);
  engine->is_visited = false;
  uv_mutex_unlock(&engine->ownership);
  for (; borrowed; borrowed &= borrowed - 1)
    yk_dispatcher_enqueue(engine->machine->dispatchers[__builtin_ctzll(borrowed)]);
}

void yk_visit_end(yk_engine *engine) {
  yk_turn(engine);
  leave(engine, engine->waiters || yk_turn_needs_news(engine), NO_DEVICE);
  yk_message_set_aside(false);
}

static int only_device_at_work(const yk_engine *engine) {
  for (size_t i = 0; engine->operations.sent && i < engine->machine->count; i++)
    if (engine->devices[i].sent_operations == engine->operations.sent)
      return (int)i;
  return NO_DEVICE;
}

bool yk_visit_end_waiting(yk_job *job, bool may_wait, uint64_t deadline) {
  yk_engine *engine = job->engine;
  yk_turn(engine);
  int device = may_wait && !job->has_result && !engine->has_work_left ? only_device_at_work(engine)
                                                                      : NO_DEVICE;
  if (device != NO_DEVICE && !yk_dispatch_borrow(engine, (size_t)device))
    device = NO_DEVICE;
  if (device != NO_DEVICE)
    job->drivers++;
  leave(engine, !job->has_result || engine->waiters > 1 || yk_turn_needs_news(engine), device);
  if (device != NO_DEVICE) {
    yk_dispatcher_await(engine->machine->dispatchers[device], deadline, &job->is_reported);
    job->drivers--;
  }
  yk_message_set_aside(false);
  return device != NO_DEVICE;
}
