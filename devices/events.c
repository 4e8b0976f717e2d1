#include "devices/events.h"

static yoke_status take_awaited(yk_events *events, cl_event event) {
  cl_command_queue queue;
  YK_TRY(
      YK_CL(clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue), &queue, NULL));
  if (queue)
    YK_TRY(YK_CL(clFlush, queue));
  YK_TRY(YK_CL(clRetainEvent, event));
  events->awaited.items[events->awaited.count++] = event;
  return YOKE_OK;
}

static yoke_status take_signal(yk_events *events, cl_event event) {
  cl_command_type type;
  cl_int state;
  YK_TRY(YK_CL(clGetEventInfo, event, CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL));
  YK_TRY(
      YK_CL(clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL));
  if (type != CL_COMMAND_USER || state <= CL_COMPLETE)
    return YK_FAIL(YOKE_ERROR_INVALID, "it is not a user event that has yet to be set");
  YK_TRY(YK_CL(clRetainEvent, event));
  events->signal = event;
  return YOKE_OK;
}

yoke_status yk_events_take(yk_events *events, const yoke_run_options *options) {
  size_t count = options->wait_event_count;
  if (count && !options->wait_events)
    return YK_FAIL(YOKE_ERROR_INVALID, "`wait_events` is NULL");
  if (count && !YK_RESERVE(events->awaited, count))
    return YK_OUT_OF_MEMORY();
  for (size_t i = 0; i < count; i++)
    if (take_awaited(events, options->wait_events[i]) != YOKE_OK)
      return YK_FAIL(YOKE_ERROR_INVALID, "wait event %zu: %s", i, yoke_last_error());
  if (options->signal_event && take_signal(events, options->signal_event) != YOKE_OK)
    return YK_FAIL(YOKE_ERROR_INVALID, "the signal event: %s", yoke_last_error());
  return YOKE_OK;
}

void yk_events_clear(yk_events *events) {
  yk_events_abandon(events);
  if (events->signal)
    clReleaseEvent(events->signal);
  free(events->awaited.items);
  *events = (yk_events){0};
}

yoke_status yk_events_poll(yk_events *events) {
  for (; events->awaited.count; events->awaited.count--) {
    cl_event event = events->awaited.items[events->awaited.count - 1];
    cl_int state;
    events->pending = events->awaited.count - 1;
    YK_TRY(YK_CL(clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state,
                 NULL));
    if (state > CL_COMPLETE)
      return YOKE_PENDING;
    if (state < 0)
      return YK_FAIL(YOKE_ERROR_DEVICE, "wait event %zu failed: %s (%d)", events->awaited.count - 1,
                     yk_opencl_error_name(state), state);
    YK_TRY(YK_CL(clWaitForEvents, 1, &event)); // A status is no synchronisation point.
    clReleaseEvent(event);
  }
  return YOKE_OK;
}

yoke_status yk_events_signal(yk_events *events, bool has_succeeded) {
  if (!events->signal)
    return YOKE_OK;
  yoke_status status =
      YK_CL(clSetUserEventStatus, events->signal,
            has_succeeded ? CL_COMPLETE : CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  clReleaseEvent(events->signal);
  events->signal = NULL;
  return status;
}

void yk_events_abandon(yk_events *events) {
  for (; events->awaited.count; events->awaited.count--)
    clReleaseEvent(events->awaited.items[events->awaited.count - 1]);
}
