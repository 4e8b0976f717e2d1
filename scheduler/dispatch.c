#include "scheduler/dispatch.h"

#include "scheduler/costs.h"
#include "scheduler/lower.h"
#include "scheduler/staging.h"

#include <math.h>

// This much work is kept queued behind the running command: enough to cover the longest nap of the
// device's thread, and little for urgent work or a cancellation to wait behind.
#define WINDOW_SECONDS 4e-3
// Work that passes something earlier in the plan gets less, since that will have to wait behind it.
#define PASSING_WINDOW_SECONDS 100e-6
// An event can cost more than a launch, so short kernels share one. A kernel of LONG_SECONDS gets
// its own, and so does one whose time is not known yet.
#define LONG_SECONDS 300e-6
#define EVENT_SECONDS 1.5e-3

enum {
  EVENT_PERIOD = 240,
  TRANSFER_DEPTH = 8,
  STEADY_STRETCH = 16 // Enough launches for their gaps to be measured.
};

static yk_operation *first_sent(const yk_queue *queue) {
  return YK_CONTAINER(queue->sent.first, yk_operation, task.item);
}

static bool has_room(const yk_queue *queue, yk_lane lane) {
  uint64_t depth = queue->sent_count - queue->completed_count;
  if (lane != YK_LANE_COMPUTE)
    return depth < TRANSFER_DEPTH;
  const yk_operation *next = queue->ready.items[0].item;
  // Each batch ends with an event, so one is begun only when there is room for a long one.
  double window = next->unsent_item.previous ? PASSING_WINDOW_SECONDS
                  : queue->last_command      ? WINDOW_SECONDS
                                             : WINDOW_SECONDS - EVENT_SECONDS;
  return !depth || (depth < YK_LANE_DEPTH &&
                    queue->sent_seconds - first_sent(queue)->window_seconds < window);
}

static bool wants_event(yk_scheduler *scheduler, yk_queue *queue, yk_operation *operation) {
  const yk_node *node = yk_operation_node(operation);
  const yk_estimate *estimate =
      yk_cost_estimate(node->kernel, (size_t)operation->device, node->range.work);
  operation->seconds = estimate->seconds;
  operation->window_seconds =
      estimate->is_settled || estimate->seconds > LONG_SECONDS ? estimate->seconds : LONG_SECONDS;
  queue->seconds_since_event += operation->window_seconds;
  // A timeout must see each command finish, since a short kernel may turn into a long one.
  bool sees_all =
      scheduler->options.timing == YOKE_TIMING_FULL || scheduler->options.device_timeout > 0;
  if (!sees_all && !operation->is_watched && operation->window_seconds < LONG_SECONDS &&
      queue->seconds_since_event < EVENT_SECONDS && queue->until_event-- > 0)
    return false;
  // The period varies, so that the samples do not always fall on the same nodes of a replay.
  queue->until_event = EVENT_PERIOD + (uint32_t)(operation->serial * 2654435761u >> 16) % 16;
  queue->seconds_since_event = 0;
  return true;
}

static void send_operation(yk_scheduler *scheduler, yk_station *station, yk_operation *operation) {
  yk_queue *queue = &station->queues[operation->lane];
  size_t start = station->batch.count;
  yk_command *command = yk_lower(operation, &station->batch);
  if (!yk_depend_on(scheduler, command != NULL))
    return;
  if (command->is_launch) {
    command->wants_event = wants_event(scheduler, queue, operation);
    operation->job->active_nodes++;
    yk_operation_commit(operation);
  } else {
    yk_link link = yk_cost_of_link(station, operation->lane == YK_LANE_UPLOAD ? YK_LANE_UPLOAD
                                                                              : YK_LANE_DOWNLOAD);
    operation->seconds =
        link.latency + link.seconds_per_byte * (double)yk_region_bytes(operation->transfer.region);
  }
  command->seconds = (float)operation->seconds;
  command->is_awaited = operation->is_watched;
  if (!station->sent_operations++)
    station->last_progress = uv_hrtime();
  scheduler->sent_operations++;
  queue->last_command = start + 1;
  queue->sent_seconds += operation->window_seconds;
  operation->sequence = ++queue->sent_count;
  operation->state = YK_OPERATION_SENT;
  yk_list_remove(&queue->unsent, &operation->unsent_item);
  yk_list_append(&queue->sent, &operation->task.item);
  YK_EACH (successor, operation->successors)
    if (successor->is_chained) {
      successor->operation->after[operation->lane] = operation->sequence;
      yk_operation_unblock(successor->operation);
    }
}

static bool fill_lane(yk_scheduler *scheduler, yk_station *station, yk_lane lane) {
  yk_queue *queue = &station->queues[lane];
  uint64_t before = queue->sent_count;
  while (queue->ready.count && has_room(queue, lane) && !scheduler->needs_rewind) {
    yk_operation *operation = queue->ready.items[0].item;
    if (lane == YK_LANE_DOWNLOAD && operation->transfer.is_staged && !yk_staging_reserve(operation))
      break;
    yk_heap_pop(&queue->ready);
    // A cancelled job's transfers go on, since other jobs may count on them.
    operation->has_failed = operation->job->is_cancelled && !operation->transfer.data;
    if (operation->has_failed)
      yk_operation_review(operation);
    else
      send_operation(scheduler, station, operation);
  }
  return queue->sent_count != before;
}

bool yk_dispatch(yk_scheduler *scheduler, size_t device) {
  yk_station *station = &scheduler->stations[device];
  if (!scheduler->needs_rewind)
    yk_staging_pack(station);
  while (fill_lane(scheduler, station, YK_LANE_UPLOAD) +
         fill_lane(scheduler, station, YK_LANE_COMPUTE) +
         fill_lane(scheduler, station, YK_LANE_DOWNLOAD)) {
  }
  if (!station->batch.count)
    return true;
  for (yk_queue *queue = station->queues; queue < station->queues + YK_LANE_COUNT; queue++)
    if (queue->last_command) {
      ((yk_command *)(station->batch.items + queue->last_command - 1))->wants_event = true;
      queue->last_command = 0;
      queue->until_event = EVENT_PERIOD;
      queue->seconds_since_event = 0;
    }
  return yk_dispatcher_send(station->dispatcher, &station->batch);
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
  if (last->transfer.data)
    return;
  const yk_node *node = yk_operation_node(last);
  size_t device = (size_t)last->device;
  yk_cost_learn_kernel(node->kernel, device, node->range.work, last->seconds);
  if (progress->is_exact && count >= STEADY_STRETCH)
    yk_cost_learn_lane(last->job->scheduler, device, YK_LANE_COMPUTE, 1,
                       fmax(span - others - last->seconds, 0) / (double)count);
}

void yk_dispatch_complete(yk_scheduler *scheduler, size_t device, const yk_progress *progress) {
  yk_station *station = &scheduler->stations[device];
  yk_queue *queue = &station->queues[progress->lane];
  uint64_t count = progress->sequence - queue->completed_count;
  double others = 0;
  for (uint64_t left = count; left; left--) {
    yk_operation *operation = YK_CONTAINER(yk_list_take(&queue->sent), yk_operation, task.item);
    if (left == 1)
      learn(operation, progress, count, others);
    others += operation->seconds;
    queue->sent_seconds -= operation->window_seconds;
    operation->state = YK_OPERATION_COMPLETE;
    yk_operation_review(operation);
  }
  queue->completed_count = progress->sequence;
  if (!queue->sent.first)
    queue->sent_seconds = 0; // Rounding errors do not pile up.
  station->sent_operations -= count;
  scheduler->sent_operations -= count;
  station->last_progress = uv_hrtime();
}

void yk_dispatch_reset(yk_scheduler *scheduler, size_t device) {
  yk_station *station = &scheduler->stations[device];
  for (yk_queue *queue = station->queues; queue < station->queues + YK_LANE_COUNT; queue++)
    *queue = (yk_queue){.unsent = queue->unsent,
                        .ready = queue->ready,
                        .sent_count = queue->completed_count,
                        .completed_count = queue->completed_count};
  station->batch.count = 0;
  scheduler->sent_operations -= station->sent_operations;
  station->sent_operations = 0;
}
