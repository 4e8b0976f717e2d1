#include "devices/holder.h"

void yk_holder_publish(yk_dispatcher *dispatcher) {
  for (size_t i = 0; dispatcher->news && i < dispatcher->fresh.count; i++)
    dispatcher->published.items[dispatcher->published.count++] = dispatcher->fresh.items[i];
  if (dispatcher->fresh.count)
    dispatcher->has_news = true;
  dispatcher->fresh.count = 0;
}

// A launch needs no event if another batch has come meanwhile. A marker stands in if none has.
static bool is_followed(const yk_dispatcher *dispatcher, const yk_command *command) {
  return command->is_launch && dispatcher->has_tasks &&
         !(dispatcher->context->quirks.active & YK_QUIRK_COSTLY_MARKERS);
}

void yk_holder_enqueue(yk_dispatcher *dispatcher, bool is_watched,
                       void (*on_progress)(yk_dispatcher *)) {
  yk_queues *queues = &dispatcher->queues;
  const char *at = dispatcher->batch.items, *end = at + dispatcher->batch.count;
  const char *lasts[YK_QUEUE_COUNT] = {0};
  for (const char *next = at; is_watched && next < end; next += ((const yk_command *)next)->bytes)
    lasts[((const yk_command *)next)->queue] = next;
  dispatcher->batch.count = 0;
  for (size_t count = 1; at < end && !queues->failure && !dispatcher->refusal.error.status &&
                         !dispatcher->is_abandoned;
       count++) {
    const yk_command *command = (const yk_command *)at;
    yk_batch_place place = at != lasts[command->queue]        ? YK_WITHIN_BATCH
                           : is_followed(dispatcher, command) ? YK_LAST_OF_BATCH
                                                              : YK_LAST_FOR_NOW;
    yoke_status status = yk_queues_enqueue(queues, command, place);
    if (status != YOKE_OK) {
      yk_error_keep(&dispatcher->refusal.error, status);
      dispatcher->refusal.queue = command->queue;
    }
    at += command->bytes;
    if ((command->wants_times || command->is_awaited || count % YK_POLLING_PERIOD == 0) &&
        (at < end || !is_watched)) {
      yk_queues_poll(queues, &dispatcher->fresh);
      if (on_progress)
        on_progress(dispatcher);
    }
  }
}

yk_rest yk_holder_stay_awake(const yk_dispatcher *dispatcher) {
  uint64_t end = YK_MAX(dispatcher->last_news + YK_SPIN_TIME, dispatcher->alert_end);
  return (yk_rest){dispatcher->may_spin ? end : 0, 1};
}

yk_rest yk_holder_plan_rest(yk_dispatcher *dispatcher, yk_wakeup *wakeup, uint64_t lead) {
  if (!yk_queues_in_flight(&dispatcher->queues))
    return yk_holder_stay_awake(dispatcher);
  uint64_t now = uv_hrtime(), waited = now - dispatcher->last_news;
  if (!(dispatcher->context->quirks.active & YK_QUIRK_NO_CALLBACKS)) {
    yk_queues_signal(&dispatcher->queues, wakeup);
    return (yk_rest){yk_holder_stay_awake(dispatcher).spin_end, now + YK_BACKSTOP_NAP};
  }
  if (waited <= YK_SPIN_TIME || dispatcher->alert_end >= now)
    return (yk_rest){0};
  uint64_t due = yk_queues_due(&dispatcher->queues, now - lead);
  return (yk_rest){0, YK_MIN(now + YK_MIN(waited / 32, YK_LONGEST_NAP), due - YK_MIN(lead, due))};
}

void yk_rest_take(yk_wakeup *wakeup, yk_rest planned) {
  if (planned.spin_end)
    yk_wakeup_spin(wakeup, planned.spin_end);
  if (planned.sleep_end)
    yk_wakeup_wait(wakeup, planned.sleep_end);
}

void yk_holder_let_go(yk_dispatcher *dispatcher) {
  dispatcher->in_flight = yk_queues_in_flight(&dispatcher->queues);
  dispatcher->completed = yk_queues_completed(&dispatcher->queues);
  dispatcher->holder = YK_HOLDER_NOBODY;
  if (!dispatcher->in_flight)
    yk_wake_all(&dispatcher->monitor);
}

bool yk_dispatcher_needs_thread(const yk_dispatcher *dispatcher) {
  return dispatcher->has_tasks || dispatcher->is_troubled ||
         (dispatcher->is_attending && dispatcher->in_flight);
}
