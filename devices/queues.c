#include "devices/queues.h"

#include "base/tuning.h"

static yk_checkpoint *checkpoint_at(yk_queue_state *state, size_t index) {
  return &state->checkpoints[(state->first + index) % YK_QUEUE_DEPTH];
}

static void note(yk_queues *queues, cl_int result) {
  if (result < 0 && !queues->failure)
    queues->failure = result;
}

static cl_command_queue handle_of(const yk_queues *queues, int queue) {
  return queues->states[queue].is_untimed ? queues->context->untimed
                                          : queues->context->queues[queue];
}

static void flush(yk_queues *queues, int queue) {
  note(queues, clFlush(handle_of(queues, queue)));
  queues->states[queue].unflushed_seconds = 0;
}

static void drop_last_event(yk_queue_state *state) {
  if (state->last_event)
    clReleaseEvent(state->last_event);
  state->last_event = NULL;
}

// Ends the queue's stretch. The checkpoint has its event, and says what that is good for.
static void add_checkpoint(yk_queues *queues, int queue, yk_checkpoint checkpoint) {
  yk_queue_state *state = &queues->states[queue];
  checkpoint.is_paced = state->stretch_is_paced;
  checkpoint.sequence = state->covered = state->enqueued;
  checkpoint.first_queued = state->stretch_queued;
  checkpoint.seconds = state->stretch_seconds;
  *checkpoint_at(state, state->count++) = checkpoint;
  state->stretch_seconds = 0;
  state->stretch_is_paced = state->stretch_has_news = false;
  flush(queues, queue);
}

static yoke_status cover(yk_queues *queues, int queue) {
  yk_queue_state *state = &queues->states[queue];
  if (state->covered == state->enqueued)
    return YOKE_OK;
  yk_checkpoint marker = {state->last_event, .is_marker = true};
  if ((marker.has_times = !state->stretch_is_paced))
    marker.queued = uv_hrtime();
  if (!marker.event)
    YK_TRY(YK_CL(clEnqueueMarkerWithWaitList, handle_of(queues, queue), 0, NULL, &marker.event));
  state->last_event = NULL;
  add_checkpoint(queues, queue, marker);
  return YOKE_OK;
}

// An event that completes no earlier than the queue's command `sequence`.
static yoke_status event_covering(yk_queues *queues, int queue, uint64_t sequence,
                                  cl_event *out_event) {
  yk_queue_state *state = &queues->states[queue];
  if (sequence > state->covered)
    YK_TRY(cover(queues, queue));
  size_t index = 0;
  while (checkpoint_at(state, index)->sequence < sequence)
    index++;
  *out_event = checkpoint_at(state, index)->event;
  return YOKE_OK;
}

// Chooses between the two compute queues, and lists the events that the command must follow.
static yoke_status prepare(yk_queues *queues, const yk_command *command, cl_event *waits,
                           cl_uint *count) {
  yk_queue_state *state = &queues->states[command->queue];
  // What may be awaited must be seen complete without waiting for a long command.
  state->stretch_has_news |= command->follows_run && state->covered < state->enqueued;
  if (state->stretch_is_paced ? command->is_long || command->follows_run
                              : command->is_long && state->stretch_has_news)
    YK_TRY(cover(queues, command->queue));
  if (state->enqueued == state->completed) {
    state->is_untimed = command->queue == YK_QUEUE_COMPUTE && queues->context->untimed &&
                        queues->is_paced && !command->wants_times;
  } else if (state->is_untimed && command->wants_times) {
    YK_TRY(event_covering(queues, command->queue, state->enqueued, &waits[(*count)++]));
    state->is_untimed = false;
  }
  for (int queue = 0; queue < YK_QUEUE_COUNT; queue++)
    if (queue != command->queue && command->after[queue] > queues->states[queue].completed)
      YK_TRY(event_covering(queues, queue, command->after[queue], &waits[(*count)++]));
  return YOKE_OK;
}

// The host's clock cannot tell a device's work from the application's pauses.
static bool can_time(const yk_queues *queues, const yk_command *command) {
  const yk_queue_state *state = &queues->states[command->queue];
  return (command->wants_times || !queues->is_paced) && !state->is_untimed &&
         (!state->stretch_is_paced ||
          (queues->context->has_timestamps && yk_command_is_single(command)));
}

// Returns NULL unless `*out_command` is to be enqueued in the command's place.
static yk_polled_read *begin_read(yk_queues *queues, const yk_command *command,
                                  yk_command *out_command) {
  const yk_queue_state *state = &queues->states[command->queue];
  if (!queues->is_paced || command->queue != YK_QUEUE_COMPUTE || state->printed > state->completed)
    return NULL;
  for (yk_polled_read *read = queues->reads; read < queues->reads + YK_COUNT(queues->reads); read++)
    if (yk_polled_read_begin(read, command, out_command))
      return read;
  return NULL;
}

yoke_status yk_queues_enqueue(yk_queues *queues, const yk_command *command, yk_batch_place place) {
  yk_queue_state *state = &queues->states[command->queue];
  cl_event waits[YK_QUEUE_COUNT];
  cl_uint wait_count = 0;
  YK_TRY(prepare(queues, command, waits, &wait_count));
  bool ends_stretch = place == YK_LAST_FOR_NOW || command->is_awaited || command->wants_times;
  bool keeps_event = queues->is_paced && queues->context->quirks.active & YK_QUIRK_COSTLY_MARKERS &&
                     state->enqueued - state->completed < YK_LONG_BURST;
  yk_checkpoint own = {.is_marker = !yk_command_is_single(command),
                       .is_awaited = command->is_awaited,
                       .has_times = ends_stretch && can_time(queues, command)};
  if (own.has_times || state->covered == state->enqueued)
    own.queued = uv_hrtime();
  yk_command redirected;
  own.read = ends_stretch && !own.has_times ? begin_read(queues, command, &redirected) : NULL;
  yoke_status status = yk_command_enqueue(own.read ? &redirected : command, queues->context,
                                          handle_of(queues, command->queue), wait_count, waits,
                                          ends_stretch || keeps_event ? &own.event : NULL);
  if (status != YOKE_OK && own.read)
    yk_polled_read_end(own.read, false);
  YK_TRY(status);
  if (state->covered == state->enqueued)
    state->stretch_queued = own.queued;
  state->enqueued += command->count;
  if (command->is_launch && (command->launch.function->prints || !yk_command_is_single(command)))
    state->printed = state->enqueued;
  state->stretch_seconds += command->seconds;
  state->stretch_is_paced |= queues->is_paced;
  state->stretch_has_news |= place == YK_LAST_OF_BATCH;
  drop_last_event(state);
  if (ends_stretch)
    add_checkpoint(queues, command->queue, own);
  else
    state->last_event = own.event;
  if (!ends_stretch && queues->is_paced &&
      !(queues->context->quirks.active & YK_QUIRK_FEW_FLUSHES) &&
      (state->unflushed_seconds += command->seconds) > YK_FLUSH_SECONDS)
    flush(queues, command->queue);
  return YOKE_OK;
}

bool yk_queues_cover(yk_queues *queues) {
  bool done = true;
  for (int queue = 0; queue < YK_QUEUE_COUNT; queue++)
    done &= cover(queues, queue) == YOKE_OK;
  return done;
}

// A CPU's driver calls back on a thread that goes straight on to the next command. That must not
// delay news for which other work is waiting.
static bool has_urgent_news(yk_queues *queues, yk_queue_state *state) {
  if (!(queues->context->device->capabilities & YOKE_DEVICE_CPU))
    return false;
  for (size_t i = 0; i < state->count; i++)
    if (checkpoint_at(state, i)->is_awaited)
      return yk_queues_in_flight(queues) > checkpoint_at(state, i)->sequence - state->completed;
  return false;
}

void yk_queues_signal(yk_queues *queues, yk_wakeup *wakeup) {
  for (yk_queue_state *state = queues->states; state < queues->states + YK_QUEUE_COUNT; state++) {
    yk_checkpoint *next = checkpoint_at(state, 0);
    if (state->count && next->signalled != wakeup)
      yk_wakeup_signal_on(wakeup, next->event, has_urgent_news(queues, state));
    next->signalled = wakeup;
  }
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
  *progress = (yk_progress){checkpoint->sequence, (uint8_t)queue, checkpoint->is_paced,
                            checkpoint->has_times, .began = began};
  progress->is_exact = checkpoint->has_times && queues->context->has_timestamps &&
                       !checkpoint->is_marker && read_times(checkpoint, seen, &progress->times);
  if (checkpoint->has_times && !progress->is_exact) {
    uint64_t share =
        (seen - began) * (checkpoint->sequence - state->completed) / (last - state->completed);
    uint64_t started = YK_MAX(began, checkpoint->queued);
    progress->times =
        (yk_times){checkpoint->queued, checkpoint->queued, started, YK_MAX(started, began + share)};
  }
  progress->waited = seen - YK_MIN(seen, YK_MAX(state->seen, checkpoint->first_queued));
  state->seen = seen;
  state->completed = checkpoint->sequence;
  state->ended = YK_MAX(began, progress->times.ended);
}

static void drop_first(yk_queue_state *state, bool has_succeeded) {
  const yk_checkpoint *first = checkpoint_at(state, 0);
  if (first->read)
    yk_polled_read_end(first->read, has_succeeded);
  if (!first->read || !first->read->late_event)
    clReleaseEvent(first->event);
  state->first++;
  state->count--;
}

static void poll_read(yk_queues *queues, int queue, yk_progress_list *progress) {
  yk_queue_state *state = &queues->states[queue];
  const yk_checkpoint *first = checkpoint_at(state, 0);
  if (queues->failure || !yk_polled_read_has_arrived(first->read))
    return;
  first->read->late_event = first->event;
  report(queues, queue, first, first->sequence, uv_hrtime(), progress);
  drop_first(state, true);
}

static void poll_queue(yk_queues *queues, int queue, yk_progress_list *progress) {
  yk_queue_state *state = &queues->states[queue];
  if (state->count && checkpoint_at(state, 0)->read)
    poll_read(queues, queue, progress);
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
    drop_first(state, true);
  }
}

void yk_queues_poll(yk_queues *queues, yk_progress_list *progress) {
  for (size_t i = 0; i < YK_COUNT(queues->reads); i++)
    note(queues, yk_polled_read_settle(&queues->reads[i]));
  for (int queue = 0; queue < YK_QUEUE_COUNT; queue++)
    poll_queue(queues, queue, progress);
}

void yk_queues_drain(yk_queues *queues, yk_progress_list *progress) {
  cl_int results[YK_QUEUE_COUNT];
  // The second try is because the memory that commands use is about to be reused.
  for (int queue = 0; queue < YK_QUEUE_COUNT; queue++)
    if ((results[queue] = clFinish(handle_of(queues, queue))) != CL_SUCCESS)
      clFinish(handle_of(queues, queue));
  if (queues->context->untimed)
    note(queues, clFinish(queues->context->untimed));
  // An event says more about a failure than clFinish does, so it comes first.
  if (!queues->failure)
    yk_queues_poll(queues, progress);
  for (int queue = 0; queue < YK_QUEUE_COUNT; queue++)
    note(queues, results[queue]);
  for (int queue = 0; queue < YK_QUEUE_COUNT; queue++) {
    yk_queue_state *state = &queues->states[queue];
    while (state->count)
      drop_first(state, !queues->failure);
    drop_last_event(state);
    yk_checkpoint rest = {.first_queued = YK_NEVER, .sequence = state->covered = state->enqueued};
    if (!queues->failure && state->completed < state->enqueued)
      report(queues, queue, &rest, state->enqueued, uv_hrtime(), progress);
  }
}

void yk_queues_close(yk_queues *queues) {
  for (size_t i = 0; i < YK_COUNT(queues->reads); i++)
    yk_polled_read_close(&queues->reads[i]);
}

uint64_t yk_queues_completed(const yk_queues *queues) {
  uint64_t count = 0;
  for (int queue = 0; queue < YK_QUEUE_COUNT; queue++)
    count += queues->states[queue].completed;
  return count;
}

uint64_t yk_queues_in_flight(const yk_queues *queues) {
  uint64_t count = 0;
  for (int queue = 0; queue < YK_QUEUE_COUNT && !queues->failure; queue++)
    count += queues->states[queue].enqueued - queues->states[queue].completed;
  return count;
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
