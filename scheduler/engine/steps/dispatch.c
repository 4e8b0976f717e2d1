#include "scheduler/engine/steps/steps.h"

#include <math.h>

static yk_operation *first_sent(const yk_queue *queue) {
  return YK_CONTAINER(queue->sent.first, yk_operation, task.item);
}

static bool has_room(const yk_device_state *state, yk_queue_kind kind) {
  const yk_queue *queue = &state->queues[kind];
  uint64_t depth = queue->sent_count - queue->completed_count;
  if (kind != YK_QUEUE_COMPUTE)
    return depth < YK_TRANSFER_DEPTH;
  const yk_operation *next = queue->ready.items[0].item;
  // A batch usually ends with an event, so one is begun only when there is room for a long one.
  bool is_passing = next->unsent_item.previous && !yk_operation_leads(next);
  double window = is_passing           ? YK_PASSING_WINDOW_SECONDS
                  : queue->is_in_batch ? YK_WINDOW_SECONDS
                                       : YK_WINDOW_SECONDS - YK_EVENT_SECONDS;
  return !depth || (depth < YK_QUEUE_DEPTH &&
                    (queue->sent_seconds - first_sent(queue)->window_seconds < window ||
                     yk_fuser_expects_more(state->fuser)));
}

static void predict_launch(yk_operation *operation) {
  const yk_node *node = yk_operation_node(operation);
  const yk_estimate *estimate =
      yk_cost_estimate(node->kernel->costs, (size_t)operation->device, node->range.work);
  operation->seconds = estimate->seconds;
  unsigned *wary = &node->kernel->instances[operation->device].wary_launches;
  operation->window_seconds =
      (estimate->is_settled && !*wary) || estimate->seconds > YK_LONG_SECONDS ? estimate->seconds
                                                                              : YK_LONG_SECONDS;
  *wary -= *wary > 0;
  // A first launch may compile or allocate.
  yk_device_state *state = &operation->job->engine->devices[operation->device];
  bool may_block = !estimate->is_settled || yk_kernel_is_callback(node->kernel);
  YK_EACH (replica, operation->replicas)
    may_block |= *replica && !(*replica)->is_proven;
  state->batch_may_block |= may_block;
}

static void predict_transfer(yk_operation *operation) {
  yk_engine *engine = operation->job->engine;
  const yk_transfer *transfer = &operation->transfer;
  size_t bytes = yk_region_bytes(transfer->region);
  yk_transfer_cost link = yk_cost_of_transfer(
      engine->costs, (size_t)operation->device,
      operation->direction == YK_QUEUE_UPLOAD ? YK_QUEUE_UPLOAD : YK_QUEUE_DOWNLOAD);
  operation->seconds = link.latency + link.seconds_per_byte * (double)bytes;
  engine->devices[operation->device].batch_may_block |=
      bytes > YK_INLINE_BYTES ||
      !(transfer->to->device == YK_ON_HOST ? transfer->from : transfer->to)->is_proven;
}

// The periods vary, so that the samples do not always fall on the same nodes of a replay.
static void note_sample(yk_queue *queue) {
  uint32_t jitter = (uint32_t)(queue->sent_count * 2654435761u >> 16) % 16;
  queue->until_event = YK_EVENT_PERIOD + jitter;
  queue->since_sample = jitter;
  queue->seconds_since_event = queue->seconds_since_sample = 0;
}

// Events are how a busy queue reports its progress, and they are the samples of its costs.
static bool wants_times(const yk_engine *engine, yk_queue *queue, const yk_operation *operation) {
  if (!queue->sent.first) {
    queue->until_event = YK_EVENT_PERIOD;
    queue->seconds_since_event = 0;
  }
  queue->seconds_since_event += operation->window_seconds;
  queue->seconds_since_sample += operation->window_seconds;
  // A timeout must see each command finish, since a short kernel may turn into a long one.
  bool is_due =
      engine->options->timing == YOKE_TIMING_FULL || engine->options->device_timeout > 0 ||
      operation->job->is_timed || operation->window_seconds >= YK_LONG_SECONDS ||
      (operation->transfer.data &&
       (operation->queue == operation->direction || !engine->is_visited ||
        queue->sent_count < YK_STEADY_STRETCH)) ||
      queue->seconds_since_event >= YK_EVENT_SECONDS || !queue->until_event-- ||
      queue->seconds_since_sample >= YK_SAMPLE_SECONDS || ++queue->since_sample >= YK_SAMPLE_PERIOD;
  if (is_due)
    note_sample(queue);
  return is_due;
}

static void send_operation(yk_engine *engine, yk_device_state *state, yk_operation *operation) {
  yk_queue *queue = &state->queues[operation->queue];
  yk_command *command = yk_lower(operation, &state->batch);
  if (!yk_depend_on(engine, command != NULL))
    return;
  (command->is_launch ? predict_launch : predict_transfer)(operation);
  if (command->is_launch) {
    operation->job->active_nodes++;
    yk_operation_commit(operation);
  }
  command->wants_times = wants_times(engine, queue, operation);
  command->is_long = operation->window_seconds >= YK_LONG_SECONDS;
  command->follows_run =
      command->is_launch && queue->awaitable && queue->awaitable != operation->job->serial;
  if (command->is_launch)
    queue->awaitable = operation->job->is_awaitable ? operation->job->serial : 0;
  state->clocked += operation->is_clocked =
      command->wants_times && !engine->machine->contexts[operation->device]->has_timestamps;
  state->batch_count++;
  command->seconds = (float)operation->seconds;
  command->is_awaited = operation->is_watched;
  if (!state->sent_operations++ && engine->options->device_timeout > 0)
    state->last_progress = uv_hrtime();
  engine->operations.sent++;
  queue->is_in_batch = true;
  queue->sent_seconds += operation->window_seconds;
  operation->sequence = ++queue->sent_count;
  operation->state = YK_OPERATION_SENT;
  yk_list_remove(&queue->unsent, &operation->unsent_item);
  yk_list_append(&queue->sent, &operation->task.item);
  YK_EACH (successor, operation->successors)
    if (successor->is_chained) {
      successor->operation->after[operation->queue] = operation->sequence;
      yk_operation_unblock(successor->operation);
    }
  yk_fuser_add(state->fuser, operation, command);
}

// Enqueueing the launches that come after a download can take longer than all that it waits for.
static bool yields_to_download(const yk_device_state *state, const yk_operation *launch) {
  const yk_heap *downloads = &state->queues[YK_QUEUE_DOWNLOAD].ready;
  return downloads->count &&
         ((const yk_operation *)downloads->items[0].item)->serial < launch->serial;
}

static bool fill_queue(yk_engine *engine, yk_device_state *state, yk_queue_kind kind) {
  yk_queue *queue = &state->queues[kind];
  uint64_t before = queue->sent_count;
  while (queue->ready.count && has_room(state, kind) && !engine->needs_rewind) {
    yk_operation *operation = queue->ready.items[0].item;
    if (kind == YK_QUEUE_COMPUTE && queue->sent_count != before &&
        yields_to_download(state, operation))
      break;
    if (operation->direction == YK_QUEUE_DOWNLOAD && operation->transfer.is_staged &&
        !yk_staging_reserve(operation))
      break;
    yk_heap_pop(&queue->ready);
    // A cancelled job's transfers go on, since other jobs may count on them.
    operation->has_failed = operation->job->is_cancelled && !operation->transfer.data;
    if (operation->has_failed)
      yk_operation_review(operation);
    else
      send_operation(engine, state, operation);
  }
  return queue->sent_count != before;
}

void yk_dispatch(yk_engine *engine, size_t device) {
  yk_device_state *state = &engine->devices[device];
  static const yk_queue_kind order[] = {YK_QUEUE_UPLOAD, YK_QUEUE_COMPUTE, YK_QUEUE_DOWNLOAD};
  if (state->unpacked.count && !engine->needs_rewind)
    yk_staging_pack(state);
  for (bool has_sent = true; has_sent && state->open_operations > state->sent_operations;) {
    has_sent = false;
    for (size_t i = 0; i < YK_COUNT(order); i++)
      has_sent |= state->queues[order[i]].ready.count && fill_queue(engine, state, order[i]);
  }
}

static void begin_batch(yk_device_state *state) {
  for (int queue = 0; queue < YK_QUEUE_COUNT; queue++)
    state->queues[queue].is_in_batch = false;
  state->batch.count = state->batch_count = state->held_count = 0;
  state->batch_may_block = state->awaits_members = false;
  yk_fuser_note_sent(state->fuser);
}

bool yk_dispatch_send(yk_engine *engine, size_t device, yk_delivery delivery) {
  yk_device_state *state = &engine->devices[device];
  if ((!state->batch_count || state->awaits_members) && delivery != YK_DELIVERY_AWAITED)
    return true;
  if (!yk_dispatcher_send(engine->machine->dispatchers[device], &state->batch, delivery))
    return false;
  state->is_unattended = delivery != YK_DELIVERY_ATTENDED;
  begin_batch(state);
  return true;
}

bool yk_dispatch_borrow(yk_engine *engine, size_t device) {
  yk_device_state *state = &engine->devices[device];
  if (!yk_dispatcher_borrow(engine->machine->dispatchers[device], &state->batch))
    return false;
  state->is_unattended = true;
  begin_batch(state);
  return true;
}

void yk_dispatch_attend(yk_engine *engine, size_t device) {
  yk_device_state *state = &engine->devices[device];
  if (!state->is_unattended || !state->sent_operations)
    return;
  state->is_unattended = false;
  yk_dispatcher_attend(engine->machine->dispatchers[device]);
}

// `others` is the predicted time of the `count - 1` commands before `last` in its stretch.
static void learn(yk_operation *last, const yk_progress *progress, uint64_t count, double others) {
  double span = yk_seconds(YK_MAX(progress->times.ended, progress->began) - progress->began);
  if (progress->is_exact)
    last->seconds = yk_seconds(progress->times.ended - progress->times.started);
  else
    last->seconds = others > 0 ? span * last->seconds / (others + last->seconds) : span;
  last->times = progress->times;
  last->is_timed = true;
  if (last->transfer.data || last->fusion)
    return;
  const yk_node *node = yk_operation_node(last);
  size_t device = (size_t)last->device;
  yk_cost_learn_kernel(node->kernel->costs, device, node->range.work, last->seconds);
  if (!progress->is_exact || (!progress->is_paced && count < YK_STEADY_STRETCH))
    return;
  // Of a stretch that the application paced, only what the last command had to wait is sure to be
  // the device's doing.
  uint64_t start =
      progress->is_paced ? YK_MAX(progress->began, progress->times.queued) : progress->began;
  double gaps = yk_seconds(YK_MAX(progress->times.started, start) - start) - others;
  if (!progress->is_paced || (gaps > 0 && last->window_seconds < YK_LONG_SECONDS))
    yk_cost_learn_queue(last->job->engine->costs, device, YK_QUEUE_COMPUTE, 1,
                        fmax(gaps, 0) / (double)count);
}

void yk_dispatch_complete(yk_engine *engine, size_t device, const yk_progress *progress) {
  yk_device_state *state = &engine->devices[device];
  yk_queue *queue = &state->queues[progress->queue];
  uint64_t count = progress->sequence - queue->completed_count;
  double others = 0;
  bool is_surprise =
      progress->is_paced && yk_seconds(progress->waited) >
                                YK_SURPRISE_SECONDS + 2 * queue->sent_seconds +
                                    2 * (double)count * yk_cost_of_launch(engine->costs, device);
  yk_operation *latest[YK_MOST_MEMBERS]; // At the end of the stretch.
  for (uint64_t left = count; left; left--) {
    yk_operation *operation = YK_CONTAINER(yk_list_take(&queue->sent), yk_operation, task.item);
    latest[YK_COUNT(latest) - YK_MIN(left, YK_COUNT(latest))] = operation;
    if (left == 1 && progress->has_times)
      learn(operation, progress, count, others);
    if (left == 1 && progress->has_times && operation->fusion)
      yk_fuser_learn(latest + YK_COUNT(latest) - operation->fusion->member_count,
                     operation->fusion->member_count, progress->is_exact);
    if (is_surprise && !operation->transfer.data)
      yk_operation_node(operation)->kernel->instances[device].wary_launches = YK_WARY_LAUNCHES;
    others += operation->seconds;
    state->clocked -= operation->is_clocked;
    queue->sent_seconds -= operation->window_seconds;
    operation->state = YK_OPERATION_COMPLETE;
    yk_operation_review(operation);
  }
  queue->completed_count = progress->sequence;
  if (!queue->sent.first)
    queue->sent_seconds = 0; // Rounding errors do not pile up.
  state->sent_operations -= count;
  engine->operations.sent -= count;
  if (engine->options->device_timeout > 0)
    state->last_progress = uv_hrtime();
}

void yk_dispatch_reset(yk_engine *engine, size_t device) {
  yk_device_state *state = &engine->devices[device];
  for (yk_queue *queue = state->queues; queue < state->queues + YK_QUEUE_COUNT; queue++)
    *queue = (yk_queue){.unsent = queue->unsent,
                        .ready = queue->ready,
                        .sent_count = queue->completed_count,
                        .completed_count = queue->completed_count};
  begin_batch(state);
  yk_fuser_reset(state->fuser);
  engine->operations.sent -= state->sent_operations;
  state->sent_operations = state->clocked = 0;
}
