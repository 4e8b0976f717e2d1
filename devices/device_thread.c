// A dispatcher's own thread, and what is sent to it and taken from it.
#include "devices/holder.h"

#include <string.h>

// What the thread saw when it last looked for commands that nobody attends.
typedef struct look {
  uint64_t next_time, visits, in_flight, completed;
  bool was_visited;
} look;

static void free_dispatcher(yk_dispatcher *dispatcher) {
  yk_error_clear(&dispatcher->fault.error);
  yk_wakeup_return(dispatcher->wakeup);
  yk_wakeup_return(dispatcher->borrower_wakeup);
  yk_monitor_destroy(&dispatcher->monitor);
  uv_mutex_destroy(&dispatcher->waking);
  free(dispatcher->batch.items);
  free(dispatcher->inbox.items);
  free(dispatcher->fresh.items);
  free(dispatcher->published.items);
  free(dispatcher->taken.items);
  free(dispatcher);
}

// The areas of the polled reads come after the slots.
static yoke_status create_staging(yk_dispatcher *dispatcher) {
  yk_context *context = dispatcher->context;
  yk_queues *queues = &dispatcher->queues;
  size_t slots = 2 * (size_t)YK_STAGING_SLOTS, areas = YK_COUNT(queues->reads);
  if (!(context->quirks.active & YK_QUIRK_LATE_EVENTS) ||
      context->allocation_bytes < (slots + areas) * YK_POLLED_BYTES)
    areas = 0;
  size_t slot_bytes =
      YK_MIN(YK_TRANSFER_BYTES, context->allocation_bytes - areas * YK_POLLED_BYTES) / slots;
  if (slot_bytes == 0)
    return YK_FAIL(YOKE_ERROR_MEMORY, "an allocation limit under %zu bytes leaves no staging",
                   slots);
  if (slot_bytes * slots < YK_TRANSFER_BYTES)
    yk_log_write(dispatcher->log, YOKE_LOG_INFO,
                 "%s: the allocation limit shrank staging from %zu to %zu bytes",
                 context->device->name, YK_TRANSFER_BYTES, slot_bytes * slots);
  YK_TRY(
      yk_pinned_create(context, slot_bytes * slots + areas * YK_POLLED_BYTES, &dispatcher->pinned));
  unsigned char *bytes = (unsigned char *)dispatcher->pinned->bytes;
  dispatcher->staging = (yk_staging){(char *)bytes, slot_bytes};
  for (size_t i = 0; i < areas; i++)
    queues->reads[i].area = bytes + slot_bytes * slots + i * YK_POLLED_BYTES;
  return YOKE_OK;
}

static void publish(yk_dispatcher *dispatcher, yk_fault *fault) {
  if (!dispatcher->fresh.count && !fault)
    return;
  yk_lock(&dispatcher->monitor);
  yk_holder_publish(dispatcher);
  if (fault) {
    yk_error_clear(&dispatcher->fault.error);
    dispatcher->fault = *fault;
    dispatcher->is_dead = fault->is_fatal;
    dispatcher->has_news = true;
  }
  yk_loop *loop =
      fault || (dispatcher->is_attending && !dispatcher->listeners) ? dispatcher->news : NULL;
  // The loop may take this thread's core at once, and must not then find the monitor held.
  uv_mutex_lock(&dispatcher->waking);
  yk_unlock(&dispatcher->monitor);
  if (loop)
    yk_loop_wake(loop);
  uv_mutex_unlock(&dispatcher->waking);
  dispatcher->last_news = uv_hrtime();
}

static void publish_progress(yk_dispatcher *dispatcher) {
  publish(dispatcher, NULL);
}

static void raise_fault(yk_dispatcher *dispatcher) {
  yk_queues *queues = &dispatcher->queues;
  yk_fault fault = dispatcher->refusal;
  dispatcher->refusal = (yk_fault){0};
  yk_queues_drain(queues, &dispatcher->fresh);
  if (queues->failure) {
    yk_opencl_note("a command", queues->failure);
    yk_error_replace(&fault.error, YOKE_ERROR_DEVICE);
    fault.is_fatal = true;
    fault.is_gone = queues->failure == CL_DEVICE_NOT_AVAILABLE;
  }
  for (int i = 0; i < YK_QUEUE_COUNT; i++)
    fault.enqueued[i] = queues->states[i].enqueued;
  publish(dispatcher, fault.error.status ? &fault : NULL);
}

// One round of enqueueing, and of polling if the commands are attended.
static void work(yk_dispatcher *dispatcher, bool is_watched) {
  yk_queues *queues = &dispatcher->queues;
  yk_holder_enqueue(dispatcher, is_watched, publish_progress);
  bool is_sound = !dispatcher->refusal.error.status &&
                  (!is_watched || dispatcher->has_tasks || yk_queues_cover(queues));
  if (is_sound && is_watched)
    yk_queues_poll(queues, &dispatcher->fresh);
  if (is_sound && dispatcher->is_abandoned && !queues->failure)
    queues->failure = CL_DEVICE_NOT_AVAILABLE;
  if (!is_sound || queues->failure)
    raise_fault(dispatcher);
  else
    publish_progress(dispatcher);
}

// Under the monitor. Commands of which none has completed since the last look are attended from now
// on. While the queues keep being borrowed the thread naps, so that no borrower has to wake it.
// Returns when to look again.
static uint64_t look_around(yk_dispatcher *dispatcher, look *last) {
  bool is_unattended = dispatcher->holder == YK_HOLDER_NOBODY && dispatcher->in_flight;
  if (!is_unattended && !last->was_visited && last->visits == dispatcher->visits)
    return YK_NEVER;
  uint64_t now = uv_hrtime();
  if (now < last->next_time)
    return last->next_time;
  if (is_unattended && last->in_flight && last->completed == dispatcher->completed) {
    dispatcher->is_attending = true;
    return now;
  }
  *last = (look){now + YK_UNATTENDED_TIME, dispatcher->visits, dispatcher->in_flight,
                 dispatcher->completed, last->visits != dispatcher->visits};
  // The borrowers have gone, and may have left news to take or commands that they held back.
  if (dispatcher->news && !last->was_visited)
    yk_loop_wake(dispatcher->news);
  return last->next_time;
}

// Under the monitor, which it leaves meanwhile.
static yk_rest take_turn(yk_dispatcher *dispatcher) {
  // What was sent before the fault is taken has been numbered wrongly.
  bool is_open = !dispatcher->fault.error.status && !dispatcher->is_dead;
  bool has_batch = is_open && dispatcher->inbox.count;
  bool is_watched = dispatcher->is_attending || dispatcher->is_troubled;
  yk_batch spare = {dispatcher->batch.items, 0, dispatcher->batch.capacity};
  dispatcher->batch = dispatcher->inbox;
  dispatcher->inbox = spare;
  dispatcher->queues.is_paced = dispatcher->inbox_is_paced;
  yk_list disposals = dispatcher->disposals;
  dispatcher->disposals = (yk_list){0};
  dispatcher->has_tasks = dispatcher->is_troubled = false;
  dispatcher->holder = YK_HOLDER_THREAD;
  yk_unlock(&dispatcher->monitor);

  yk_context_enter(dispatcher->context);
  yk_tasks_run(&disposals); // First, since the batch may need their memory.
  if (is_open)
    work(dispatcher, is_watched);
  yk_context_leave(dispatcher->context);
  if (has_batch)
    dispatcher->last_news = uv_hrtime();
  yk_rest planned = dispatcher->has_tasks ? (yk_rest){0}
                    : is_watched ? yk_holder_plan_rest(dispatcher, dispatcher->wakeup, YK_SPIN_TIME)
                                 : yk_holder_stay_awake(dispatcher);
  yk_lock(&dispatcher->monitor);
  yk_holder_let_go(dispatcher);
  return yk_dispatcher_needs_thread(dispatcher) && (!is_watched || dispatcher->has_tasks)
             ? (yk_rest){0}
             : planned;
}

static void serve(yk_dispatcher *dispatcher) {
  yk_lock(&dispatcher->monitor);
  for (look last = {0};
       !dispatcher->is_stopping || dispatcher->has_tasks || dispatcher->in_flight;) {
    bool has_turn =
        dispatcher->holder == YK_HOLDER_NOBODY && yk_dispatcher_needs_thread(dispatcher);
    dispatcher->is_awake =
        has_turn || (dispatcher->alert_end && dispatcher->alert_end > uv_hrtime());
    dispatcher->is_asleep = false;
    yk_rest planned = has_turn               ? take_turn(dispatcher)
                      : dispatcher->is_awake ? (yk_rest){dispatcher->alert_end, 1}
                                             : (yk_rest){0, look_around(dispatcher, &last)};
    dispatcher->is_asleep = planned.sleep_end == YK_NEVER;
    yk_unlock(&dispatcher->monitor);
    yk_rest_take(dispatcher->wakeup, planned);
    yk_lock(&dispatcher->monitor);
  }
  yk_unlock(&dispatcher->monitor);
}

static void run(void *argument) {
  yk_thread_prefer_latency();
  yk_dispatcher *dispatcher = argument;
  yk_affinity_enter(&dispatcher->context->affinity);
  yoke_status status = create_staging(dispatcher);
  yk_lock(&dispatcher->monitor);
  yk_error_keep(&dispatcher->fault.error, status);
  dispatcher->has_started = true;
  yk_wake_all(&dispatcher->monitor);
  yk_unlock(&dispatcher->monitor);

  serve(dispatcher);

  yk_queues_close(&dispatcher->queues);
  if (dispatcher->pinned)
    dispatcher->pinned->disposal.run(&dispatcher->pinned->disposal);
  yk_context_release(dispatcher->context);
  yk_lock(&dispatcher->monitor);
  dispatcher->has_stopped = true;
  bool is_orphan = dispatcher->is_orphan;
  yk_wake_all(&dispatcher->monitor);
  yk_unlock(&dispatcher->monitor);
  if (is_orphan)
    free_dispatcher(dispatcher);
}

yoke_status yk_dispatcher_start(yk_context *context, yk_loop *news, yk_log *log,
                                yk_dispatcher **out_dispatcher) {
  yk_dispatcher *dispatcher = calloc(1, sizeof *dispatcher);
  if (!dispatcher)
    return YK_OUT_OF_MEMORY();
  yk_monitor_init(&dispatcher->monitor);
  uv_mutex_init(&dispatcher->waking);
  dispatcher->queues.context = dispatcher->context = yk_context_retain(context);
  dispatcher->log = log;
  dispatcher->news = news;
  dispatcher->wakeup = yk_wakeup_borrow();
  dispatcher->borrower_wakeup = yk_wakeup_borrow();
  size_t room = (size_t)YK_QUEUE_COUNT * YK_QUEUE_DEPTH;
  yoke_status status =
      dispatcher->wakeup && dispatcher->borrower_wakeup && YK_RESERVE(dispatcher->fresh, room) &&
              YK_RESERVE(dispatcher->published, room) && YK_RESERVE(dispatcher->taken, room)
          ? yk_thread_start(&dispatcher->thread, "yoke-device", run, dispatcher)
          : YK_OUT_OF_MEMORY();
  if (status != YOKE_OK) {
    yk_context_release(context);
    free_dispatcher(dispatcher);
    return status;
  }
  yk_lock(&dispatcher->monitor);
  while (!dispatcher->has_started)
    yk_wait(&dispatcher->monitor, YK_NEVER);
  status = yk_error_raise(&dispatcher->fault.error);
  yk_unlock(&dispatcher->monitor);
  if (status == YOKE_OK)
    *out_dispatcher = dispatcher;
  else
    yk_dispatcher_stop(dispatcher, YK_NEVER);
  return status;
}

yk_staging yk_dispatcher_staging(const yk_dispatcher *dispatcher) {
  return dispatcher->staging;
}

void yk_dispatcher_allow_spinning(yk_dispatcher *dispatcher) {
  dispatcher->may_spin = true;
}

void yk_dispatcher_alert(yk_dispatcher *dispatcher, uint64_t end) {
  dispatcher->alert_end = end;
  yk_wakeup_signal(dispatcher->wakeup);
}

bool yk_dispatcher_is_awake(const yk_dispatcher *dispatcher) {
  return dispatcher->is_awake;
}

// Under the monitor, which it leaves. The thread looks again by itself at the end of its turn.
static void announce_task(yk_dispatcher *dispatcher) {
  dispatcher->has_tasks = true;
  yk_holder own = dispatcher->holder;
  yk_unlock(&dispatcher->monitor);
  if (own != YK_HOLDER_THREAD)
    yk_wakeup_signal(own == YK_HOLDER_BORROWER ? dispatcher->borrower_wakeup : dispatcher->wakeup);
}

bool yk_dispatcher_send(yk_dispatcher *dispatcher, yk_batch *batch, yk_delivery delivery) {
  yk_batch *inbox = &dispatcher->inbox;
  yk_lock(&dispatcher->monitor);
  bool has_room = true, is_paced = delivery != YK_DELIVERY_ATTENDED;
  if (inbox->count) {
    has_room = YK_APPEND(*inbox, batch->items, batch->count);
    is_paced &= dispatcher->inbox_is_paced;
  } else {
    yk_batch spare = *inbox;
    *inbox = *batch;
    *batch = spare;
  }
  if (has_room)
    batch->count = 0;
  dispatcher->inbox_is_paced = is_paced;
  dispatcher->visits += is_paced;
  dispatcher->listeners += has_room && delivery == YK_DELIVERY_AWAITED;
  dispatcher->is_attending = !is_paced || dispatcher->listeners;
  announce_task(dispatcher);
  return has_room;
}

void yk_dispatcher_dispose(yk_dispatcher *dispatcher, yk_task *task) {
  yk_lock(&dispatcher->monitor);
  yk_list_append(&dispatcher->disposals, &task->item);
  announce_task(dispatcher);
}

bool yk_dispatcher_take(yk_dispatcher *dispatcher, const yk_progress_list **out_progress,
                        yk_fault *out_fault) {
  *out_progress = &dispatcher->taken;
  dispatcher->taken.count = 0;
  if (!dispatcher->has_news)
    return false;
  yk_lock(&dispatcher->monitor);
  dispatcher->has_news = false;
  yk_progress_list spare = {dispatcher->taken.items, 0, dispatcher->taken.capacity};
  dispatcher->taken = dispatcher->published;
  dispatcher->published = spare;
  *out_fault = dispatcher->fault;
  dispatcher->fault = (yk_fault){0};
  if (out_fault->error.status)
    dispatcher->inbox.count = 0;
  yk_unlock(&dispatcher->monitor);
  return out_fault->error.status != YOKE_OK;
}

// Under the monitor. The loop may be freed afterwards.
static void forget_loop(yk_dispatcher *dispatcher) {
  uv_mutex_lock(&dispatcher->waking);
  dispatcher->news = NULL;
  uv_mutex_unlock(&dispatcher->waking);
}

void yk_dispatcher_abandon(yk_dispatcher *dispatcher) {
  dispatcher->is_abandoned = true;
  yk_lock(&dispatcher->monitor);
  forget_loop(dispatcher);
  yk_unlock(&dispatcher->monitor);
  yk_wakeup_signal(dispatcher->wakeup);
}

void yk_dispatcher_settle(yk_dispatcher *dispatcher, uint64_t deadline) {
  yk_lock(&dispatcher->monitor);
  while ((dispatcher->holder || dispatcher->in_flight || yk_dispatcher_needs_thread(dispatcher)) &&
         yk_wait(&dispatcher->monitor, deadline)) {
  }
  yk_unlock(&dispatcher->monitor);
}

void yk_dispatcher_stop(yk_dispatcher *dispatcher, uint64_t deadline) {
  uv_thread_t thread = dispatcher->thread;
  yk_lock(&dispatcher->monitor);
  forget_loop(dispatcher);
  dispatcher->is_stopping = true;
  yk_wakeup_signal(dispatcher->wakeup);
  while (!dispatcher->has_stopped && yk_wait(&dispatcher->monitor, deadline)) {
  }
  bool is_orphan = dispatcher->is_orphan = !dispatcher->has_stopped;
  yk_unlock(&dispatcher->monitor);
  if (is_orphan) {
    pthread_detach(thread);
  } else {
    uv_thread_join(&thread);
    free_dispatcher(dispatcher);
  }
}
