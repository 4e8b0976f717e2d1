#include "devices/dispatcher.h"

#include "base/tuning.h"

#include <string.h>

struct yk_dispatcher {
  yk_context *context;
  yk_log *log; // Until started.
  yk_wakeup *wakeup;
  uv_thread_t thread;
  yk_pinned *pinned;
  yk_staging staging;
  atomic_bool is_abandoned, may_spin;
  _Atomic uint64_t alert_end;

  // The thread's own.
  yk_queues queues;
  yk_batch batch;
  yk_progress_list fresh;
  uint64_t last_news;

  yk_monitor monitor; // Guards the rest.
  uv_async_t *news;
  yk_batch inbox;
  yk_list disposals;
  yk_progress_list published, taken;
  yk_fault fault;
  bool has_started, is_idle, is_dead, is_stopping, has_stopped, is_orphan;
};

static void free_dispatcher(yk_dispatcher *dispatcher) {
  yk_error_clear(&dispatcher->fault.error);
  yk_wakeup_return(dispatcher->wakeup);
  yk_monitor_destroy(&dispatcher->monitor);
  free(dispatcher->batch.items);
  free(dispatcher->inbox.items);
  free(dispatcher->fresh.items);
  free(dispatcher->published.items);
  free(dispatcher->taken.items);
  free(dispatcher);
}

static yoke_status create_staging(yk_dispatcher *dispatcher) {
  yk_context *context = dispatcher->context;
  size_t slots = 2 * (size_t)YK_STAGING_SLOTS;
  size_t slot_bytes = YK_MIN(YK_TRANSFER_BYTES, context->allocation_bytes) / slots;
  if (slot_bytes == 0)
    return YK_FAIL(YOKE_ERROR_MEMORY, "an allocation limit under %zu bytes leaves no staging",
                   slots);
  if (slot_bytes * slots < YK_TRANSFER_BYTES)
    yk_log_write(dispatcher->log, YOKE_LOG_INFO,
                 "%s: the allocation limit shrank staging from %zu to %zu bytes",
                 context->device->name, YK_TRANSFER_BYTES, slot_bytes * slots);
  YK_TRY(yk_pinned_create(context, slot_bytes * slots, &dispatcher->pinned));
  dispatcher->staging = (yk_staging){dispatcher->pinned->bytes, slot_bytes};
  return YOKE_OK;
}

static void publish(yk_dispatcher *dispatcher, yk_fault *fault) {
  if (!dispatcher->fresh.count && !fault)
    return;
  yk_lock(&dispatcher->monitor);
  if (dispatcher->news) {
    YK_EACH (progress, dispatcher->fresh)
      dispatcher->published.items[dispatcher->published.count++] = *progress;
    uv_async_send(dispatcher->news);
  }
  if (fault) {
    yk_error_clear(&dispatcher->fault.error);
    dispatcher->fault = *fault;
    dispatcher->is_dead = fault->is_fatal;
  }
  yk_unlock(&dispatcher->monitor);
  dispatcher->fresh.count = 0;
  dispatcher->last_news = uv_hrtime();
}

// `refusal` is the status of the command that `queue` did not take, if that is the cause.
static void raise_fault(yk_dispatcher *dispatcher, yoke_status refusal, uint8_t queue) {
  yk_queues *queues = &dispatcher->queues;
  yk_fault fault = {.queue = queue};
  yk_error_keep(&fault.error, refusal);
  yk_queues_drain(queues, &dispatcher->fresh);
  if (queues->failure) {
    yk_error_clear(&fault.error);
    yk_opencl_note("a command", queues->failure);
    yk_error_keep(&fault.error, YOKE_ERROR_DEVICE);
    fault.is_fatal = true;
    fault.is_gone = queues->failure == CL_DEVICE_NOT_AVAILABLE;
  }
  for (int i = 0; i < YK_QUEUE_COUNT; i++)
    fault.enqueued[i] = queues->states[i].enqueued;
  publish(dispatcher, &fault);
}

// One round of enqueueing and polling. A batch is cut short by a fault.
static void work(yk_dispatcher *dispatcher) {
  yk_queues *queues = &dispatcher->queues;
  for (size_t at = 0;
       at < dispatcher->batch.count && !queues->failure && !dispatcher->is_abandoned;) {
    const yk_command *command = (const yk_command *)(dispatcher->batch.items + at);
    yoke_status status = yk_queues_enqueue(queues, command);
    if (status != YOKE_OK) {
      raise_fault(dispatcher, status, command->queue);
      return;
    }
    at += command->bytes;
    if (command->wants_event && at < dispatcher->batch.count) {
      yk_queues_poll(queues, &dispatcher->fresh);
      publish(dispatcher, NULL);
    }
  }
  yk_queues_flush(queues);
  yk_queues_poll(queues, &dispatcher->fresh);
  if (dispatcher->is_abandoned && !queues->failure)
    queues->failure = CL_DEVICE_NOT_AVAILABLE;
  if (queues->failure)
    raise_fault(dispatcher, YOKE_OK, 0);
  else
    publish(dispatcher, NULL);
}

static void work_in_turn(yk_dispatcher *dispatcher) {
  static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&turn);
  work(dispatcher);
  pthread_mutex_unlock(&turn);
}

static void await_wakeup(yk_dispatcher *dispatcher, uint64_t deadline) {
  if (dispatcher->may_spin)
    yk_wakeup_spin(dispatcher->wakeup,
                   YK_MAX(dispatcher->last_news + YK_SPIN_TIME, dispatcher->alert_end));
  yk_wakeup_wait(dispatcher->wakeup, deadline);
}

static void rest(yk_dispatcher *dispatcher) {
  uint64_t now = uv_hrtime(), waited = now - dispatcher->last_news;
  if (dispatcher->queues.wakeup) {
    await_wakeup(dispatcher, now + YK_BACKSTOP_NAP);
    return;
  }
  uint64_t nap_end = now + YK_MIN(waited / 32, YK_LONGEST_NAP);
  uint64_t spin_start = yk_queues_due(&dispatcher->queues, now - YK_SPIN_TIME) - YK_SPIN_TIME;
  if (waited > YK_SPIN_TIME && spin_start > now && dispatcher->alert_end < now)
    yk_wakeup_wait(dispatcher->wakeup, YK_MIN(nap_end, spin_start));
}

// Returns false when it is time to stop.
static bool serve(yk_dispatcher *dispatcher) {
  yk_lock(&dispatcher->monitor);
  // What was sent before the fault is taken has been numbered wrongly.
  bool is_open = !dispatcher->fault.error.status && !dispatcher->is_dead;
  yk_batch spare = {dispatcher->batch.items, 0, dispatcher->batch.capacity};
  dispatcher->batch = dispatcher->inbox;
  dispatcher->inbox = spare;
  yk_list disposals = dispatcher->disposals;
  dispatcher->disposals = (yk_list){0};
  bool has_work = is_open && (dispatcher->batch.count || yk_queues_are_busy(&dispatcher->queues));
  bool is_idle = dispatcher->is_idle = !has_work && !disposals.first;
  bool is_stopping = dispatcher->is_stopping;
  if (is_idle)
    yk_wake_all(&dispatcher->monitor);
  yk_unlock(&dispatcher->monitor);

  if (is_idle) {
    if (!is_stopping)
      await_wakeup(dispatcher, YK_NEVER);
    return !is_stopping;
  }
  yk_tasks_run(&disposals); // First, since the batch may need their memory.
  if (has_work)
    (dispatcher->context->quirks.active & YK_QUIRK_ONE_AT_A_TIME ? work_in_turn : work)(dispatcher);
  if (dispatcher->batch.count)
    dispatcher->last_news = uv_hrtime();
  else if (yk_queues_are_busy(&dispatcher->queues))
    rest(dispatcher);
  return true;
}

static void run(void *argument) {
  yk_dispatcher *dispatcher = argument;
  yk_affinity_enter(&dispatcher->context->affinity);
  yoke_status status = create_staging(dispatcher);
  yk_lock(&dispatcher->monitor);
  yk_error_keep(&dispatcher->fault.error, status);
  dispatcher->has_started = true;
  yk_wake_all(&dispatcher->monitor);
  yk_unlock(&dispatcher->monitor);

  while (serve(dispatcher)) {
  }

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

yoke_status yk_dispatcher_start(yk_context *context, uv_async_t *news, yk_log *log,
                                yk_dispatcher **out_dispatcher) {
  yk_dispatcher *dispatcher = calloc(1, sizeof *dispatcher);
  if (!dispatcher)
    return YK_OUT_OF_MEMORY();
  yk_monitor_init(&dispatcher->monitor);
  dispatcher->queues.context = dispatcher->context = yk_context_retain(context);
  dispatcher->log = log;
  dispatcher->news = news;
  dispatcher->wakeup = yk_wakeup_borrow();
  if (!(context->quirks.active & YK_QUIRK_NO_CALLBACKS))
    dispatcher->queues.wakeup = dispatcher->wakeup;
  size_t room = (size_t)YK_QUEUE_COUNT * YK_QUEUE_DEPTH;
  yoke_status status = dispatcher->wakeup && YK_RESERVE(dispatcher->fresh, room) &&
                               YK_RESERVE(dispatcher->published, room) &&
                               YK_RESERVE(dispatcher->taken, room)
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

bool yk_dispatcher_send(yk_dispatcher *dispatcher, yk_batch *batch) {
  yk_batch *inbox = &dispatcher->inbox;
  yk_lock(&dispatcher->monitor);
  bool has_room = true;
  if (inbox->count) {
    has_room = YK_APPEND(*inbox, batch->items, batch->count);
  } else {
    yk_batch spare = *inbox;
    *inbox = *batch;
    *batch = spare;
  }
  if (has_room) {
    dispatcher->is_idle = false;
    batch->count = 0;
  }
  yk_unlock(&dispatcher->monitor);
  yk_wakeup_signal(dispatcher->wakeup);
  return has_room;
}

void yk_dispatcher_dispose(yk_dispatcher *dispatcher, yk_task *task) {
  yk_lock(&dispatcher->monitor);
  yk_list_append(&dispatcher->disposals, &task->item);
  dispatcher->is_idle = false;
  yk_unlock(&dispatcher->monitor);
  yk_wakeup_signal(dispatcher->wakeup);
}

bool yk_dispatcher_take(yk_dispatcher *dispatcher, const yk_progress_list **out_progress,
                        yk_fault *out_fault) {
  yk_lock(&dispatcher->monitor);
  yk_progress_list spare = {dispatcher->taken.items, 0, dispatcher->taken.capacity};
  dispatcher->taken = dispatcher->published;
  dispatcher->published = spare;
  *out_fault = dispatcher->fault;
  dispatcher->fault = (yk_fault){0};
  if (out_fault->error.status)
    dispatcher->inbox.count = 0;
  yk_unlock(&dispatcher->monitor);
  *out_progress = &dispatcher->taken;
  return out_fault->error.status != YOKE_OK;
}

void yk_dispatcher_abandon(yk_dispatcher *dispatcher) {
  dispatcher->is_abandoned = true;
  yk_lock(&dispatcher->monitor);
  dispatcher->news = NULL;
  yk_unlock(&dispatcher->monitor);
  yk_wakeup_signal(dispatcher->wakeup);
}

void yk_dispatcher_settle(yk_dispatcher *dispatcher, uint64_t deadline) {
  yk_lock(&dispatcher->monitor);
  while (!dispatcher->is_idle && yk_wait(&dispatcher->monitor, deadline)) {
  }
  yk_unlock(&dispatcher->monitor);
}

void yk_dispatcher_stop(yk_dispatcher *dispatcher, uint64_t deadline) {
  uv_thread_t thread = dispatcher->thread;
  yk_lock(&dispatcher->monitor);
  dispatcher->news = NULL;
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
