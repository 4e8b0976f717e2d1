#include "icd/event.h"

typedef struct icd_callback {
  yk_item item;
  cl_event event;
  cl_int status; // That it is for.
  void (*function)(cl_event event, cl_int status, void *user);
  void *user;
} icd_callback;

static cl_event create(cl_context context, cl_command_type type) {
  cl_event event = icd_allocate(ICD_EVENT, sizeof *event);
  if (event) {
    event->context = context;
    event->type = type;
    atomic_init(&event->status, CL_QUEUED);
  }
  return event;
}

static bool is_timed(cl_event event) {
  return event->queue && event->queue->flags & CL_QUEUE_PROFILING_ENABLE;
}

cl_event icd_event_create(cl_command_queue queue, cl_command_type type) {
  cl_event event = create(queue->context, type);
  if (event) {
    icd_clRetainCommandQueue(event->queue = queue);
    event->queued = is_timed(event) ? icd_now() : 0;
  }
  return event;
}

cl_event icd_clCreateUserEvent(cl_context context, cl_int *out_error) {
  bool is_valid = icd_is(context, ICD_CONTEXT);
  cl_event event = is_valid ? create(context, CL_COMMAND_USER) : NULL;
  if (event)
    icd_clRetainContext(context);
  icd_store(out_error, event ? CL_SUCCESS : is_valid ? CL_OUT_OF_HOST_MEMORY : CL_INVALID_CONTEXT);
  return event;
}

cl_int icd_clRetainEvent(cl_event event) {
  return icd_retain(event, ICD_EVENT, CL_INVALID_EVENT);
}

static bool is_deferred(cl_event event) {
  return event->status == CL_SUBMITTED && !event->marker;
}

cl_int icd_clReleaseEvent(cl_event event) {
  if (!icd_is(event, ICD_EVENT))
    return CL_INVALID_EVENT;
  if (!yk_release(&event->object.refcount))
    return CL_SUCCESS;
  if (is_deferred(event)) {
    pthread_mutex_lock(&event->queue->mutex);
    if (event->queue->unmarked == event)
      event->queue->unmarked = NULL;
    pthread_mutex_unlock(&event->queue->mutex);
  }
  yoke_run_release(event->marker);
  if (event->queue)
    icd_clReleaseCommandQueue(event->queue);
  else
    icd_clReleaseContext(event->context);
  free(event);
  return CL_SUCCESS;
}

void icd_event_resolve(cl_event event, yoke_run *marker, cl_int status) {
  yoke_run_retain(marker);
  atomic_store_explicit(&event->marker, marker, memory_order_release);
  atomic_store_explicit(&event->status, marker ? CL_SUBMITTED : status, memory_order_release);
}

void icd_event_defer(cl_event event) {
  event->queue->unmarked = event;
  atomic_store_explicit(&event->status, CL_SUBMITTED, memory_order_release);
}

// The store is the last use of the event, which another thread may then free.
void icd_event_mark_deferred(cl_command_queue queue) {
  cl_event event = queue->unmarked;
  yoke_run *marker;
  if (!event)
    return;
  queue->unmarked = NULL;
  if (yoke_stream_mark(queue->stream, NULL, &marker) == YOKE_OK) {
    event->marker = marker;
  } else {
    yoke_stream_clear_error(queue->stream);
    event->status = CL_OUT_OF_HOST_MEMORY;
  }
}

yoke_run *icd_event_marker(cl_event event) {
  if (is_deferred(event)) {
    pthread_mutex_lock(&event->queue->mutex);
    if (event->queue->unmarked == event)
      icd_event_mark_deferred(event->queue);
    pthread_mutex_unlock(&event->queue->mutex);
  }
  return event->marker;
}

// ---- Waiting

static cl_int status_after(cl_event event, double seconds) {
  cl_int status = event->status;
  if (status != CL_SUBMITTED)
    return status == CL_QUEUED && !event->queue ? CL_SUBMITTED : status;
  if (!icd_event_marker(event))
    return event->status;
  yoke_status result = yoke_run_wait(event->marker, seconds);
  if (result == YOKE_PENDING)
    return status;
  event->status = status = icd_report(event->context, result);
  return status;
}

cl_int icd_event_wait(cl_event event) {
  if (!icd_event_is_resolved(event)) {
    pthread_mutex_lock(&event->context->mutex);
    while (!icd_event_is_resolved(event))
      pthread_cond_wait(&event->context->resolved, &event->context->mutex);
    pthread_mutex_unlock(&event->context->mutex);
  }
  return status_after(event, YOKE_FOREVER);
}

cl_int icd_check_wait_list(cl_context context, cl_uint count, const cl_event *events) {
  if (!count != !events)
    return CL_INVALID_EVENT_WAIT_LIST;
  for (cl_uint i = 0; i < count; i++) {
    if (!icd_is(events[i], ICD_EVENT))
      return CL_INVALID_EVENT_WAIT_LIST;
    if (events[i]->context != context)
      return CL_INVALID_CONTEXT;
  }
  return CL_SUCCESS;
}

cl_int icd_clWaitForEvents(cl_uint count, const cl_event *events) {
  if (!count || !events)
    return CL_INVALID_VALUE;
  cl_int error = icd_is(events[0], ICD_EVENT)
                     ? icd_check_wait_list(events[0]->context, count, events)
                     : CL_INVALID_EVENT;
  ICD_TRY(error == CL_INVALID_EVENT_WAIT_LIST ? CL_INVALID_EVENT : error);
  for (cl_uint i = 0; i < count; i++)
    if (icd_event_wait(events[i]) != CL_COMPLETE)
      error = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
  return error;
}

// ---- Callbacks

static void call(icd_callback *callback, cl_int status) {
  callback->function(callback->event, status < 0 ? status : callback->status, callback->user);
  icd_clReleaseEvent(callback->event);
  free(callback);
}

static void on_end(void *callback, yoke_status status, const char *message) {
  (void)status, (void)message;
  call(callback, icd_event_wait(((icd_callback *)callback)->event));
}

// A callback has a marker of its own, on a stream of its own. Nothing then waits for it, so it may
// take its time and call any function.
static void start(icd_callback *callback) {
  cl_event event = callback->event;
  cl_int status = status_after(event, 0);
  if (status <= callback->status) {
    call(callback, status);
    return;
  }
  yoke_stream *stream;
  yoke_stream_create(icd_machine.runtime, &stream);
  yoke_stream_follow(stream, event->marker);
  if (yoke_stream_mark(stream, &(yoke_run_options){.callback = on_end, .user = callback}, NULL) !=
      YOKE_OK)
    call(callback, icd_event_wait(event));
  yoke_stream_release(stream);
}

void icd_event_start_callbacks(cl_event event) {
  for (yk_item *item; (item = yk_list_take(&event->callbacks));)
    start(YK_CONTAINER(item, icd_callback, item));
}

cl_int icd_clSetEventCallback(cl_event event, cl_int status,
                              void (*function)(cl_event, cl_int, void *), void *user) {
  if (!icd_is(event, ICD_EVENT))
    return CL_INVALID_EVENT;
  if (!function || status < CL_COMPLETE || status > CL_SUBMITTED)
    return CL_INVALID_VALUE;
  icd_callback *callback = malloc(sizeof *callback);
  if (!callback)
    return CL_OUT_OF_HOST_MEMORY;
  icd_clRetainEvent(event);
  *callback = (icd_callback){.event = event, .status = status, .function = function, .user = user};
  pthread_mutex_lock(&event->context->mutex);
  bool is_early = !icd_event_is_resolved(event) && (event->queue || status != CL_SUBMITTED);
  if (is_early)
    yk_list_append(&event->callbacks, &callback->item);
  pthread_mutex_unlock(&event->context->mutex);
  if (!is_early)
    start(callback);
  return CL_SUCCESS;
}

// ---- Queries

cl_int icd_clGetEventInfo(cl_event event, cl_event_info what, size_t capacity, void *out_bytes,
                          size_t *out_size) {
  icd_reply reply = {capacity, out_bytes, out_size};
  if (!icd_is(event, ICD_EVENT))
    return CL_INVALID_EVENT;
  switch (what) {
  case CL_EVENT_COMMAND_QUEUE:
    return ICD_REPLY(reply, cl_command_queue, event->queue);
  case CL_EVENT_CONTEXT:
    return ICD_REPLY(reply, cl_context, event->context);
  case CL_EVENT_COMMAND_TYPE:
    return ICD_REPLY(reply, cl_command_type, event->type);
  case CL_EVENT_COMMAND_EXECUTION_STATUS:
    return ICD_REPLY(reply, cl_int, status_after(event, 0));
  case CL_EVENT_REFERENCE_COUNT:
    return ICD_REPLY(reply, cl_uint, icd_references(&event->object));
  default:
    return CL_INVALID_VALUE;
  }
}

cl_int icd_clGetEventProfilingInfo(cl_event event, cl_profiling_info what, size_t capacity,
                                   void *out_bytes, size_t *out_size) {
  icd_reply reply = {capacity, out_bytes, out_size};
  if (!icd_is(event, ICD_EVENT))
    return CL_INVALID_EVENT;
  if (!is_timed(event) || status_after(event, 0) != CL_COMPLETE)
    return CL_PROFILING_INFO_NOT_AVAILABLE;
  uint64_t start, end;
  ICD_TRY(icd_report(event->context, yoke_run_times(event->marker, &start, &end)));
  // A device's clock is matched to the host's only so well. The length is what matters.
  cl_ulong shift = start < event->submitted ? event->submitted - start : 0;
  switch (what) {
  case CL_PROFILING_COMMAND_QUEUED:
    return ICD_REPLY(reply, cl_ulong, event->queued);
  case CL_PROFILING_COMMAND_SUBMIT:
    return ICD_REPLY(reply, cl_ulong, event->submitted);
  case CL_PROFILING_COMMAND_START:
    return ICD_REPLY(reply, cl_ulong, start + shift);
  case CL_PROFILING_COMMAND_END:
  case CL_PROFILING_COMMAND_COMPLETE:
    return ICD_REPLY(reply, cl_ulong, end + shift);
  default:
    return CL_INVALID_VALUE;
  }
}
