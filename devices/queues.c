#include "devices/queues.h"

static yk_checkpoint *checkpoint_at(yk_queue_state *state, size_t index) {
  return &state->checkpoints[(state->first + index) % YK_QUEUE_DEPTH];
}

static void note(yk_queues *queues, cl_int result) {
  if (result < 0 && !queues->failure)
    queues->failure = result;
}

static void flush(yk_queues *queues, int queue) {
  if (queues->states[queue].needs_flush)
    note(queues, clFlush(queues->context->queues[queue]));
  queues->states[queue].needs_flush = false;
}

// `command` is NULL for a marker.
static void add_checkpoint(yk_queues *queues, int queue, cl_event event, const yk_command *command,
                           uint64_t queued) {
  yk_queue_state *state = &queues->states[queue];
  *checkpoint_at(state, state->count++) =
      (yk_checkpoint){.event = event,
                      .is_marker = !command || !yk_command_is_single(command),
                      .is_awaited = command && command->is_awaited,
                      .sequence = state->enqueued,
                      .queued = queued,
                      .first_queued = state->stretch_queued,
                      .seconds = state->stretch_seconds};
  state->stretch_seconds = 0;
  state->stretch_queued = 0;
  state->needs_flush = true;
  if (queues->wakeup)
    yk_wakeup_signal_on(queues->wakeup, event);
  flush(queues, queue);
}

// An event that completes no earlier than the queue's command `sequence`.
static yoke_status event_covering(yk_queues *queues, int queue, uint64_t sequence,
                                  cl_event *out_event) {
  yk_queue_state *state = &queues->states[queue];
  for (size_t i = 0; i < state->count; i++)
    if (checkpoint_at(state, i)->sequence >= sequence) {
      *out_event = checkpoint_at(state, i)->event;
      return YOKE_OK;
    }
  uint64_t queued = uv_hrtime();
  YK_TRY(YK_CL(clEnqueueMarkerWithWaitList, queues->context->queues[queue], 0, NULL, out_event));
  add_checkpoint(queues, queue, *out_event, NULL, queued);
  return YOKE_OK;
}

yoke_status yk_queues_enqueue(yk_queues *queues, const yk_command *command) {
  cl_event waits[YK_QUEUE_COUNT], event = NULL;
  cl_uint wait_count = 0;
  for (int queue = 0; queue < YK_QUEUE_COUNT; queue++)
    if (queue != command->queue && command->after[queue] > queues->states[queue].completed)
      YK_TRY(event_covering(queues, queue, command->after[queue], &waits[wait_count++]));
  yk_queue_state *state = &queues->states[command->queue];
  uint64_t queued = command->wants_event || !state->stretch_queued ? uv_hrtime() : 0;
  YK_TRY(yk_command_enqueue(command, queues->context, wait_count, waits,
                            command->wants_event ? &event : NULL));
  state->enqueued++;
  state->stretch_seconds += command->seconds;
  state->needs_flush = true;
  if (!state->stretch_queued)
    state->stretch_queued = queued;
  if (event)
    add_checkpoint(queues, command->queue, event, command, queued);
  return YOKE_OK;
}

void yk_queues_flush(yk_queues *queues) {
  for (int queue = 0; queue < YK_QUEUE_COUNT; queue++)
    flush(queues, queue);
}

// A device's clock has its own origin and drifts, so only differences within one event are used,
// anchored at the host's time of the enqueue. False if the driver's figures cannot be true.
static bool read_times(const yk_checkpoint *checkpoint, uint64_t seen, yk_times *out_times) {
  static const cl_profiling_info names[] = {CL_PROFILING_COMMAND_QUEUED,
                                            CL_PROFILING_COMMAND_SUBMIT, CL_PROFILING_COMMAND_START,
                                            CL_PROFILING_COMMAND_END};
  cl_ulong stamps[YK_COUNT(names)];
  for (size_t i = 0; i < YK_COUNT(names); i++)
    if (clGetEventProfilingInfo(checkpoint->event, names[i], sizeof *stamps, &stamps[i], NULL))
      return false;
  uint64_t elapsed = seen - checkpoint->queued, length = stamps[3] - stamps[2];
  if (stamps[3] < stamps[2] || stamps[3] - stamps[0] < 10 || length > elapsed + YK_MILLISECOND)
    return false;
  length = YK_MIN(length, elapsed);
  uint64_t delay = YK_MIN(stamps[2] > stamps[0] ? stamps[2] - stamps[0] : 0, elapsed - length);
  uint64_t submit = YK_MIN(stamps[1] > stamps[0] ? stamps[1] - stamps[0] : 0, delay);
  uint64_t queued = checkpoint->queued;
  *out_times = (yk_times){queued, queued + submit, queued + delay, queued + delay + length};
  return true;
}

// Without timestamps, stretches that were seen complete together share the time up to `seen` by
// their lengths. `last` ends the last of them.
static void report(yk_queues *queues, int queue, const yk_checkpoint *checkpoint, uint64_t last,
                   uint64_t seen, yk_progress_list *list) {
  yk_queue_state *state = &queues->states[queue];
  yk_progress *progress = &list->items[list->count++];
  uint64_t began = YK_MAX(state->ended, checkpoint->first_queued);
  *progress = (yk_progress){checkpoint->sequence, (uint8_t)queue, false, began, {0}};
  progress->is_exact = queues->context->has_timestamps && !checkpoint->is_marker &&
                       read_times(checkpoint, seen, &progress->times);
  if (!progress->is_exact) {
    uint64_t share =
        (seen - began) * (checkpoint->sequence - state->completed) / (last - state->completed);
    uint64_t started = YK_MAX(began, checkpoint->queued);
    progress->times =
        (yk_times){checkpoint->queued, checkpoint->queued, started, YK_MAX(started, began + share)};
  }
  state->completed = checkpoint->sequence;
  state->ended = YK_MAX(began, progress->times.ended);
}

static void drop_first(yk_queue_state *state) {
  clReleaseEvent(checkpoint_at(state, 0)->event);
  state->first++;
  state->count--;
}

static void poll_queue(yk_queues *queues, int queue, yk_progress_list *progress) {
  yk_queue_state *state = &queues->states[queue];
  size_t done = 0;
  for (cl_int status = CL_QUEUED; done < state->count; done++, status = CL_QUEUED) {
    note(queues, clGetEventInfo(checkpoint_at(state, done)->event,
                                CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    note(queues, status);
    if (status != CL_COMPLETE)
      break;
  }
  if (!done)
    return;
  // A status is no synchronisation point. This wait is, and it returns at once.
  const yk_checkpoint *newest = checkpoint_at(state, done - 1);
  cl_int error = clWaitForEvents(1, &newest->event);
  note(queues, error);
  for (uint64_t last = newest->sequence, seen = uv_hrtime(); !error && done; done--) {
    report(queues, queue, checkpoint_at(state, 0), last, seen, progress);
    drop_first(state);
  }
}

void yk_queues_poll(yk_queues *queues, yk_progress_list *progress) {
  for (int queue = 0; queue < YK_QUEUE_COUNT; queue++)
    poll_queue(queues, queue, progress);
}

void yk_queues_drain(yk_queues *queues, yk_progress_list *progress) {
  cl_int results[YK_QUEUE_COUNT];
  for (int queue = 0; queue < YK_QUEUE_COUNT; queue++)
    if ((results[queue] = clFinish(queues->context->queues[queue])) != CL_SUCCESS)
      clFinish(
          queues->context->queues[queue]); // The memory that commands use is about to be reused.
  // An event says more about a failure than clFinish does, so it comes first.
  if (!queues->failure)
    yk_queues_poll(queues, progress);
  for (int queue = 0; queue < YK_QUEUE_COUNT; queue++)
    note(queues, results[queue]);
  for (int queue = 0; queue < YK_QUEUE_COUNT; queue++) {
    yk_queue_state *state = &queues->states[queue];
    while (state->count)
      drop_first(state);
    uint64_t now = uv_hrtime(), queued = state->stretch_queued ? state->stretch_queued : now;
    yk_checkpoint rest = {
        .is_marker = true, .sequence = state->enqueued, .queued = queued, .first_queued = queued};
    if (!queues->failure && state->completed < state->enqueued)
      report(queues, queue, &rest, state->enqueued, now, progress);
    state->stretch_queued = 0;
    state->needs_flush = false;
  }
}

bool yk_queues_are_busy(const yk_queues *queues) {
  for (int queue = 0; queue < YK_QUEUE_COUNT; queue++)
    if (queues->states[queue].count)
      return true;
  return false;
}

uint64_t yk_queues_due(yk_queues *queues, uint64_t earliest) {
  uint64_t soonest = YK_NEVER;
  for (yk_queue_state *state = queues->states; state < queues->states + YK_QUEUE_COUNT; state++) {
    const yk_checkpoint *next = checkpoint_at(state, 0);
    if (!state->count || (state->count > 1 && !next->is_awaited))
      continue;
    uint64_t due =
        YK_MAX(state->ended, next->first_queued) + (uint64_t)(YK_MIN(next->seconds, 1e6) * 1e9);
    if (due > earliest)
      soonest = YK_MIN(soonest, due);
  }
  return soonest;
}
