#include "icd/command.h"

#include "base/status.h"

#include <stdalign.h>

typedef struct icd_held {
  yk_item item;
  cl_event event;
  yk_error error;
  cl_uint wait_count;
  cl_event *waits;
  alignas(max_align_t) icd_command command[];
} icd_held;

// ---- Submitting

static bool is_worth_following(cl_command_queue queue, cl_event event) {
  return event->status == CL_SUBMITTED || queue->flags & CL_QUEUE_PROFILING_ENABLE;
}

// It gives no marker if nothing needs one yet.
static yoke_status add_to_stream(cl_command_queue queue, icd_command *command, icd_events events,
                                 cl_event event, yoke_run **out_marker) {
  icd_event_mark_deferred(queue);
  for (const cl_event *wait = events.waits; events.count--; wait++)
    if ((*wait)->queue != queue && (*wait)->marker && is_worth_following(queue, *wait)) {
      yoke_stream_follow(queue->stream, (*wait)->marker);
      queue->printed_beside = 0;
    }
  bool is_timed = event && queue->flags & CL_QUEUE_PROFILING_ENABLE;
  if (is_timed) {
    event->submitted = icd_now();
    yoke_stream_time(queue->stream);
  }
  command->is_timed = is_timed;
  yoke_status status = command->kind->submit ? command->kind->submit(command, queue) : YOKE_OK;
  if (status == YOKE_OK && (is_timed || command->is_blocking || command->host.size))
    status = yoke_stream_mark(queue->stream, NULL, out_marker);
  else if (status == YOKE_OK && event)
    icd_event_defer(event);
  if (status != YOKE_OK)
    yoke_stream_clear_error(queue->stream);
  else if (command->host.size && !command->is_blocking)
    icd_hazards_add(command->host, queue->stream, *out_marker);
  return status;
}

// `event` may be NULL. It is resolved either way. With `untold`, a failure is kept there, and the
// program is not called.
static cl_int submit(cl_command_queue queue, icd_command *command, icd_events events,
                     cl_event event, yk_error *untold) {
  cl_int error = CL_SUCCESS;
  for (cl_uint i = 0; i < events.count; i++) {
    icd_event_marker(events.waits[i]);
    if (events.waits[i]->status < 0)
      error = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
  }
  yoke_run *marker = NULL;
  if (!error) {
    icd_hazards_wait(command->host);
    pthread_mutex_lock(&queue->mutex);
    yoke_status status = add_to_stream(queue, command, events, event, &marker);
    pthread_mutex_unlock(&queue->mutex);
    if (status == YOKE_OK && command->is_blocking)
      status = yoke_run_wait(marker, YOKE_FOREVER);
    if (untold)
      yk_error_keep(untold, status);
    error = untold ? icd_error_for(status) : icd_report(queue->context, status);
  }
  if (event && (marker || error))
    icd_event_resolve(event, marker, error);
  yoke_run_release(marker);
  return error;
}

// ---- Holding. The context's mutex guards all of this.

static bool are_resolved(icd_events events) {
  for (cl_uint i = 0; i < events.count; i++)
    if (!icd_event_is_resolved(events.waits[i]))
      return false;
  return true;
}

static bool is_barrier(cl_command_queue queue, const icd_command *command) {
  return !(queue->flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) ||
         command->type == CL_COMMAND_BARRIER;
}

// `held` and `barriers` count the queue's earlier commands that are waiting.
static bool must_wait(const icd_command *command, icd_events events, size_t held, size_t barriers) {
  bool waits_for_all =
      !events.count && (command->type == CL_COMMAND_MARKER || command->type == CL_COMMAND_BARRIER);
  return barriers || (held && waits_for_all) || !are_resolved(events);
}

static cl_int hold(const icd_command *command, icd_events events, cl_event event) {
  icd_held *held = malloc(sizeof *held + command->kind->size + events.count * sizeof(cl_event));
  if (!held)
    return CL_OUT_OF_HOST_MEMORY;
  memcpy(held->command, command, command->kind->size);
  if (command->kind->keep && !command->kind->keep(held->command)) {
    free(held);
    return CL_OUT_OF_HOST_MEMORY;
  }
  held->error = (yk_error){0};
  held->command->is_blocking = false; // The caller waits for the event.
  icd_clRetainEvent(held->event = event);
  held->waits = (cl_event *)((char *)held->command + command->kind->size);
  for (held->wait_count = 0; held->wait_count < events.count; held->wait_count++)
    icd_clRetainEvent(held->waits[held->wait_count] = events.waits[held->wait_count]);
  yk_list_append(&event->context->held, &held->item);
  event->queue->held++;
  event->queue->held_barriers += is_barrier(event->queue, command);
  return CL_SUCCESS;
}

// Moves those that it has submitted to the list. A command waits only for older ones, so one pass
// does it.
static void resume(cl_context context, yk_list *submitted) {
  YK_LIST_EACH (held, context->held, icd_held, item)
    held->event->queue->passed = held->event->queue->held_barriers = 0;
  YK_LIST_EACH (held, context->held, icd_held, item) {
    cl_command_queue queue = held->event->queue;
    icd_events events = {held->wait_count, held->waits, NULL};
    if (must_wait(held->command, events, queue->passed, queue->held_barriers)) {
      queue->passed++;
      queue->held_barriers += is_barrier(queue, held->command);
      continue;
    }
    submit(queue, held->command, events, held->event, &held->error);
    queue->held--;
    yk_list_remove(&context->held, &held->item);
    yk_list_append(submitted, &held->item);
  }
}

// This may call the program, and so comes after the mutex.
static void dispose(icd_held *held) {
  icd_report(held->event->context, yk_error_take(&held->error));
  icd_event_start_callbacks(held->event);
  if (held->command->kind->drop)
    held->command->kind->drop(held->command);
  while (held->wait_count)
    icd_clReleaseEvent(held->waits[--held->wait_count]);
  icd_clReleaseEvent(held->event);
  free(held);
}

cl_int icd_clSetUserEventStatus(cl_event event, cl_int status) {
  if (!icd_is(event, ICD_EVENT) || event->queue)
    return CL_INVALID_EVENT;
  if (status > CL_COMPLETE)
    return CL_INVALID_VALUE;
  cl_context context = event->context;
  yk_list submitted = {0};
  icd_clRetainEvent(event); // A thread that waits for it may release it.
  pthread_mutex_lock(&context->mutex);
  bool is_first = !icd_event_is_resolved(event);
  if (is_first) {
    icd_event_resolve(event, NULL, status);
    resume(context, &submitted);
    pthread_cond_broadcast(&context->resolved);
  }
  pthread_mutex_unlock(&context->mutex);
  if (is_first)
    icd_event_start_callbacks(event);
  YK_LIST_EACH (held, submitted, icd_held, item)
    dispose(held);
  icd_clReleaseEvent(event);
  return is_first ? CL_SUCCESS : CL_INVALID_OPERATION;
}

// ---- Enqueueing

static cl_int submit_or_hold(cl_command_queue queue, icd_command *command, icd_events events,
                             cl_event event) {
  pthread_mutex_lock(&queue->context->mutex);
  bool is_held = must_wait(command, events, queue->held, queue->held_barriers);
  cl_int error = is_held ? hold(command, events, event) : CL_SUCCESS;
  pthread_mutex_unlock(&queue->context->mutex);
  if (!is_held)
    return submit(queue, command, events, event, NULL);
  return error || !command->is_blocking ? error : icd_event_wait(event);
}

cl_int icd_enqueue(cl_command_queue queue, icd_command *command, icd_events events) {
  ICD_TRY(icd_check_wait_list(queue->context, events.count, events.waits));
  bool is_free = !queue->held && are_resolved(events);
  cl_event event = NULL;
  if ((events.out_event || !is_free) && !(event = icd_event_create(queue, command->type)))
    return CL_OUT_OF_HOST_MEMORY;
  cl_int error = is_free ? submit(queue, command, events, event, NULL)
                         : submit_or_hold(queue, command, events, event);
  if (error == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST && !command->is_blocking)
    error = CL_SUCCESS; // The command has been enqueued, and has failed.
  if (events.out_event && !error)
    *events.out_event = event;
  else if (event)
    icd_clReleaseEvent(event);
  return error;
}

cl_int icd_enqueue_nothing(cl_command_queue queue, cl_command_type type, bool is_blocking,
                           icd_events events) {
  static const icd_command_kind kind = {.size = sizeof(icd_command)};
  icd_command command = {.kind = &kind, .type = type, .is_blocking = is_blocking};
  return icd_is(queue, ICD_QUEUE) ? icd_enqueue(queue, &command, events) : CL_INVALID_COMMAND_QUEUE;
}

cl_int icd_clFinish(cl_command_queue queue) {
  return icd_enqueue_nothing(queue, CL_COMMAND_MARKER, true, (icd_events){0});
}

cl_int icd_clEnqueueMarkerWithWaitList(cl_command_queue queue, cl_uint count, const cl_event *waits,
                                       cl_event *out_event) {
  return icd_enqueue_nothing(queue, CL_COMMAND_MARKER, false,
                             (icd_events){count, waits, out_event});
}

cl_int icd_clEnqueueBarrierWithWaitList(cl_command_queue queue, cl_uint count,
                                        const cl_event *waits, cl_event *out_event) {
  return icd_enqueue_nothing(queue, CL_COMMAND_BARRIER, false,
                             (icd_events){count, waits, out_event});
}

cl_int icd_clEnqueueMarker(cl_command_queue queue, cl_event *out_event) {
  return out_event ? icd_clEnqueueMarkerWithWaitList(queue, 0, NULL, out_event) : CL_INVALID_VALUE;
}

cl_int icd_clEnqueueBarrier(cl_command_queue queue) {
  return icd_clEnqueueBarrierWithWaitList(queue, 0, NULL, NULL);
}

cl_int icd_clEnqueueWaitForEvents(cl_command_queue queue, cl_uint count, const cl_event *waits) {
  cl_int error = count && waits ? icd_clEnqueueBarrierWithWaitList(queue, count, waits, NULL)
                                : CL_INVALID_VALUE;
  return error == CL_INVALID_EVENT_WAIT_LIST ? CL_INVALID_EVENT : error;
}
