// What the application's threads do with a dispatcher, on the short way.
#include "devices/holder.h"

static bool has_trouble(const yk_dispatcher *dispatcher) {
  return dispatcher->queues.failure || dispatcher->refusal.error.status;
}

void yk_dispatcher_attend(yk_dispatcher *dispatcher) {
  yk_lock(&dispatcher->monitor);
  dispatcher->is_attending = true;
  bool is_free = dispatcher->holder == YK_HOLDER_NOBODY;
  if (dispatcher->has_news && dispatcher->news)
    yk_loop_wake(dispatcher->news);
  yk_unlock(&dispatcher->monitor);
  if (is_free)
    yk_wakeup_signal(dispatcher->wakeup);
}

void yk_dispatcher_remind(yk_dispatcher *dispatcher) {
  yk_lock(&dispatcher->monitor);
  dispatcher->visits++;
  if (dispatcher->is_asleep)
    yk_wakeup_signal(dispatcher->wakeup);
  dispatcher->is_asleep = false;
  yk_unlock(&dispatcher->monitor);
}

bool yk_dispatcher_borrow(yk_dispatcher *dispatcher, yk_batch *batch) {
  yk_lock(&dispatcher->monitor);
  bool is_free = dispatcher->holder == YK_HOLDER_NOBODY && !dispatcher->has_tasks &&
                 !dispatcher->listeners && !dispatcher->is_troubled &&
                 !dispatcher->fault.error.status && !dispatcher->is_dead;
  if (is_free) {
    dispatcher->holder = YK_HOLDER_BORROWER;
    dispatcher->visits++;
    dispatcher->is_attending = false;
    dispatcher->queues.is_paced = true;
    yk_batch spare = {dispatcher->batch.items, 0, dispatcher->batch.capacity};
    dispatcher->batch = *batch;
    *batch = spare;
  }
  yk_unlock(&dispatcher->monitor);
  return is_free;
}

// Raising a fault blocks, so that is left to the thread.
static void give_back(yk_dispatcher *dispatcher, bool takes_news) {
  yk_lock(&dispatcher->monitor);
  yk_holder_publish(dispatcher);
  yk_holder_let_go(dispatcher);
  dispatcher->is_troubled |= has_trouble(dispatcher);
  bool wakes = yk_dispatcher_needs_thread(dispatcher) ||
               (dispatcher->is_asleep && (dispatcher->in_flight || !takes_news));
  dispatcher->is_asleep &= !wakes;
  if (!takes_news && dispatcher->is_attending && dispatcher->has_news && dispatcher->news)
    yk_loop_wake(dispatcher->news);
  if (wakes) // Under the monitor, which teardown needs before it frees the dispatcher.
    yk_wakeup_signal(dispatcher->wakeup);
  yk_unlock(&dispatcher->monitor);
}

void yk_dispatcher_enqueue(yk_dispatcher *dispatcher) {
  yk_holder_enqueue(dispatcher, false, NULL);
  give_back(dispatcher, false);
}

// Even with no cores to spare, the driver needs only one for tiny commands, and sleeping would
// nearly double the wait. Spins that are in vain are followed by ever more waits without one.
static void spin_briefly(yk_dispatcher *dispatcher, uint64_t deadline) {
  uint64_t end = YK_MIN(dispatcher->last_news + YK_BRIEF_SPIN_TIME, deadline);
  if (dispatcher->may_spin || dispatcher->context->quirks.active & YK_QUIRK_NO_CALLBACKS ||
      uv_hrtime() >= end)
    return;
  if (dispatcher->spin_pause)
    dispatcher->spin_pause--;
  else if (yk_wakeup_poll(dispatcher->borrower_wakeup, end))
    dispatcher->last_spin_pause /= 2;
  else
    dispatcher->spin_pause = dispatcher->last_spin_pause =
        YK_MIN(2 * dispatcher->last_spin_pause + 1, YK_LONGEST_SPIN_PAUSE);
}

void yk_dispatcher_await(yk_dispatcher *dispatcher, uint64_t deadline, const atomic_bool *is_over) {
  yk_queues *queues = &dispatcher->queues;
  yk_holder_enqueue(dispatcher, true, NULL);
  bool is_covered = !has_trouble(dispatcher) && yk_queues_cover(queues);
  dispatcher->last_news = uv_hrtime();
  while (is_covered) {
    yk_queues_poll(queues, &dispatcher->fresh);
    if (dispatcher->fresh.count || !yk_queues_in_flight(queues) || dispatcher->has_tasks ||
        *is_over || (deadline != YK_NEVER && uv_hrtime() >= deadline))
      break;
    yk_rest planned = yk_holder_plan_rest(dispatcher, dispatcher->borrower_wakeup,
                                          dispatcher->may_spin ? YK_WAKING_LEAD : YK_SPIN_TIME);
    spin_briefly(dispatcher, deadline);
    yk_rest_take(dispatcher->borrower_wakeup, (yk_rest){YK_MIN(planned.spin_end, deadline),
                                                        YK_MIN(planned.sleep_end, deadline)});
  }
  if (!is_covered) {
    yk_lock(&dispatcher->monitor);
    dispatcher->is_troubled = true;
    yk_unlock(&dispatcher->monitor);
  }
  give_back(dispatcher, true);
}

void yk_dispatcher_disturb(yk_dispatcher *dispatcher) {
  yk_wakeup_signal(dispatcher->borrower_wakeup);
}

bool yk_dispatcher_listen(yk_dispatcher *dispatcher, uint64_t deadline,
                          const atomic_bool *is_over) {
  while (!dispatcher->has_news && !*is_over && uv_hrtime() < deadline) {
  }
  yk_lock(&dispatcher->monitor);
  dispatcher->listeners--;
  bool has_news = dispatcher->has_news;
  yk_unlock(&dispatcher->monitor);
  return has_news;
}
