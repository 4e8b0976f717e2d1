#include "scheduler/engine/short_way.h"

#include "base/message.h"
#include "scheduler/engine/burst.h"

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

static bool suits_short_way(const yk_engine *engine, size_t device) {
  const yk_device_state *state = &engine->devices[device];
  return !engine->has_work_left && !state->batch_may_block &&
         state->batch_count <= YK_SHORT_BATCH && !engine->machine->contexts[device]->runs_in_calls;
}

// Returns whether this thread has borrowed the queues for the batch.
static bool hand_on(yk_engine *engine, size_t device, bool needs_news) {
  yk_device_state *state = &engine->devices[device];
  bool is_borrowed = false;
  if (state->batch_count && !state->awaits_members) {
    bool is_short = suits_short_way(engine, device) &&
                    !(needs_news && state->sent_operations > state->batch_count);
    if (state->batch_count > state->held_count)
      yk_burst_extend(engine, device);
    if (is_short && !needs_news && state->batch_count < YK_SHORT_BATCH &&
        yk_burst_is_held_back(engine, device)) {
      if (!state->held_count)
        yk_dispatcher_remind(engine->machine->dispatchers[device]);
      state->held_count = state->batch_count;
      return false;
    }
    is_borrowed =
        is_short && !yk_burst_is_pipelined(engine, device) && yk_dispatch_borrow(engine, device);
    engine->has_work_left |=
        !yk_dispatch_send(engine, device, is_short ? YK_DELIVERY_UNATTENDED : YK_DELIVERY_ATTENDED);
  }
  if (needs_news || state->clocked)
    yk_dispatch_attend(engine, device);
  return is_borrowed;
}

// Nobody will see the work end, so the profile needs an estimate.
static void expect_end(yk_engine *engine) {
  double seconds = 0;
  for (size_t i = 0; i < engine->machine->count; i++) {
    const yk_device_state *state = &engine->devices[i];
    seconds =
        YK_MAX(seconds, state->queues[YK_QUEUE_COMPUTE].sent_seconds +
                            (double)state->sent_operations * yk_cost_of_launch(engine->costs, i));
    if (state->sent_operations && !state->is_unattended &&
        state->sent_operations > state->held_count)
      return;
  }
  engine->unattended_end =
      engine->now + (uint64_t)((YK_MIN(seconds, 1e6) + YK_HANDOVER_SECONDS) * 1e9);
}

// Hands on every batch but that of the `awaited` device, and lets go of the engine.
static void leave(yk_engine *engine, bool needs_news, int awaited) {
  uint64_t borrowed = 0;
  for (size_t i = 0; i < engine->machine->count; i++)
    borrowed |= (uint64_t)((int)i != awaited && hand_on(engine, i, needs_news)) << i;
  if (engine->has_work_left || (!engine->is_trim_due && yk_engine_needs_trim(engine)))
    yk_loop_wake(engine->loop);
  if (!needs_news && engine->operations.sent && engine->operations.sent == engine->operations.count)
    expect_end(engine);
  yk_turn_publish(engine);
  engine->is_visited = false;
  uv_mutex_unlock(&engine->ownership);
  for (; borrowed; borrowed &= borrowed - 1)
    yk_dispatcher_enqueue(engine->machine->dispatchers[__builtin_ctzll(borrowed)]);
}

static void end_after_turn(yk_engine *engine) {
  leave(engine, engine->waiters || yk_turn_needs_news(engine), NO_DEVICE);
  yk_message_set_aside(false);
}

void yk_visit_end(yk_engine *engine) {
  yk_turn(engine);
  end_after_turn(engine);
}

yk_sending yk_visit_end_launching(yk_job *job) {
  yk_engine *engine = job->engine;
  yk_turn(engine);
  yk_sending sent = {0};
  const yk_operation *last = YK_CONTAINER(engine->operations.all.last, yk_operation, item);
  if (last && last->job == job && !last->transfer.data && !job->history &&
      job->open_operations == 1 && last->state == YK_OPERATION_SENT &&
      last->window_seconds < YK_HOST_BOUND_SECONDS) {
    size_t device = (size_t)last->device;
    sent = (yk_sending){job->source, job->graph, job->able, device,
                        engine->devices[device].awaits_members ||
                            yk_burst_is_held_back(engine, device)};
    yk_retain(&sent.declared->refcount);
    yk_retain(&sent.narrowed->refcount);
  }
  end_after_turn(engine);
  return sent;
}

void yk_visit_abandon(yk_engine *engine) {
  engine->is_visited = false;
  uv_mutex_unlock(&engine->ownership);
  yk_message_set_aside(false);
}

static int only_device_at_work(const yk_engine *engine) {
  for (size_t i = 0; engine->operations.sent && i < engine->machine->count; i++)
    if (engine->devices[i].sent_operations == engine->operations.sent)
      return suits_short_way(engine, i) ? (int)i : NO_DEVICE;
  return NO_DEVICE;
}

bool yk_visit_end_waiting(yk_job *job, bool may_wait, uint64_t deadline) {
  yk_engine *engine = job->engine;
  yk_turn(engine);
  int device = may_wait && !job->has_result ? only_device_at_work(engine) : NO_DEVICE;
  bool is_borrowed = false, is_listening = false;
  if (device != NO_DEVICE) {
    size_t index = (size_t)device;
    bool may_listen =
        engine->may_spin &&
        engine->devices[index].queues[YK_QUEUE_COMPUTE].sent_seconds < YK_LONG_SECONDS;
    is_borrowed =
        !(may_listen && yk_burst_is_pipelined(engine, index)) && yk_dispatch_borrow(engine, index);
    is_listening =
        !is_borrowed && may_listen && yk_dispatch_send(engine, index, YK_DELIVERY_AWAITED);
    yk_burst_end(engine, index);
  }
  if (is_borrowed)
    job->drivers++;
  leave(engine, !job->has_result || engine->waiters > 1 || yk_turn_needs_news(engine),
        is_borrowed || is_listening ? device : NO_DEVICE);
  if (is_borrowed) {
    yk_dispatcher_await(engine->machine->dispatchers[device], deadline, &job->is_reported);
    job->drivers--;
  } else if (is_listening) {
    is_listening =
        yk_dispatcher_listen(engine->machine->dispatchers[device],
                             YK_MIN(deadline, uv_hrtime() + YK_WAKING_LEAD), &job->is_reported);
  }
  yk_message_set_aside(false);
  return is_borrowed || is_listening;
}
