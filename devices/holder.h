// A dispatcher's state, and the work of whichever thread holds its queues: its own
// (device_thread.c) or a borrower (borrower.c).
#pragma once

#include "devices/dispatcher.h"

typedef enum yk_holder {
  YK_HOLDER_NOBODY,
  YK_HOLDER_THREAD,
  YK_HOLDER_BORROWER
} yk_holder;

// How to wait for the next completion. With both times past, that is to poll again at once.
typedef struct yk_rest {
  uint64_t spin_end, sleep_end;
} yk_rest;

struct yk_dispatcher {
  yk_context *context;
  yk_log *log; // Until started.
  yk_wakeup *wakeup, *borrower_wakeup;
  uv_thread_t thread;
  yk_pinned *pinned;
  yk_staging staging;
  atomic_bool is_abandoned, may_spin, is_awake;
  atomic_bool has_news, has_tasks; // So that looking for either takes no lock.
  _Atomic uint64_t alert_end;

  // The holder's own.
  yk_queues queues;
  yk_batch batch;
  yk_progress_list fresh;
  yk_fault refusal; // Of a command, until the thread raises it.
  uint64_t last_news;
  unsigned spin_pause, last_spin_pause; // In a borrower's waits.

  uv_mutex_t waking;  // Held while the thread wakes the loop outside the monitor.
  yk_monitor monitor; // Guards the rest.
  yk_holder holder;
  yk_loop *news;
  yk_batch inbox;
  yk_list disposals;
  yk_progress_list published, taken;
  yk_fault fault;
  uint64_t in_flight, completed; // When the queues were last returned.
  uint64_t visits; // Borrowings, and whatever else shows that the short way is in use.
  unsigned listeners;
  bool inbox_is_paced;
  bool is_attending, is_troubled, is_asleep;
  bool has_started, is_dead, is_stopping, has_stopped, is_orphan;
};

// Under the monitor.
void yk_holder_publish(yk_dispatcher *dispatcher);

// It stops at a fault. It polls where it leaves an event, and now and then in a long batch.
void yk_holder_enqueue(yk_dispatcher *dispatcher, bool is_watched,
                       void (*on_progress)(yk_dispatcher *));

// With cores to spare, for a little while.
yk_rest yk_holder_stay_awake(const yk_dispatcher *dispatcher);

// `lead` is how long to poll on each side of the time at which a command should end.
yk_rest yk_holder_plan_rest(yk_dispatcher *dispatcher, yk_wakeup *wakeup, uint64_t lead);

void yk_rest_take(yk_wakeup *wakeup, yk_rest planned);

// Under the monitor.
void yk_holder_let_go(yk_dispatcher *dispatcher);

bool yk_dispatcher_needs_thread(const yk_dispatcher *dispatcher);
