// Places a launch as it arrives, from the costs, where its data lie and the work in flight.
//
// Moving the data may cost more than one launch gains, and less than many do. So each device has a
// *regret*: what it would have saved on the launches since it was last the slower. That is set
// against the cost of moving data to it.
#include "scheduler/engine/steps/steps.h"
#include "scheduler/plan/infer/infer.h"

#include <math.h>

typedef struct candidates {
  yk_engine *engine;
  double seconds[YOKE_MAX_DEVICES]; // Of the launch.
  double ready[YOKE_MAX_DEVICES];   // When its inputs will have been made, from now.
  size_t producers;
} candidates;

static bool has_retired(void *context, const yk_mark *mark) {
  return !yk_mark_operation(((const candidates *)context)->engine, mark);
}

static bool note_producer(void *context, yoke_region region, const yk_mark *mark) {
  (void)region;
  candidates *self = context;
  const yk_operation *producer = YK_CONTAINER(mark->owner, yk_operation, serial);
  if (producer->device == YK_ON_HOST || producer->transfer.data)
    return true;
  // It cannot end later than all that its device has, or sooner than itself. The last in the queue
  // ends with all of it, however far the device has fallen behind.
  const yk_device_state *state = &self->engine->devices[producer->device];
  const yk_queue *queue = &state->queues[YK_QUEUE_COMPUTE];
  bool is_last = queue->unsent.last ? queue->unsent.last == &producer->unsent_item
                                    : queue->sent.last == &producer->task.item;
  double left = fmax(producer->expected_end - yk_seconds(self->engine->now), producer->load),
         made = is_last ? state->load : fmin(left, state->load);
  for (int i = 0; i < (int)self->engine->machine->count; i++)
    self->ready[i] = fmax(self->ready[i], made + (i == producer->device ? 0 : YK_HANDOVER_SECONDS));
  return ++self->producers < YK_MOST_PIECES;
}

// The device that last used all of its buffers, if there is one, or else that of its output.
static uint64_t find_last_device(const yk_job *job, const yk_node *node, bool *out_has_all) {
  const yk_arg *args = yk_node_args(job->graph, node);
  unsigned last = 0;
  *out_has_all = true;
  for (size_t i = 0; i < node->arg_count; i++) {
    if (!yk_arg_touches(node, &args[i]))
      continue;
    unsigned own = job->uses[args[i].slot].data->last_device;
    *out_has_all &= own && (!last || own == last);
    last = own && (!last || args[i].mode != YOKE_READ) ? own : last;
  }
  return last ? UINT64_C(1) << (last - 1) : 0;
}

// Whether another device could gain enough to be worth a closer look. A launch shorter than a hop
// between devices gains nothing from running beside others.
static bool may_gain_elsewhere(const candidates *self, size_t last, uint64_t offered) {
  const yk_device_state *devices = self->engine->devices;
  for (; offered; offered &= offered - 1) {
    size_t i = (size_t)__builtin_ctzll(offered);
    double wait =
        self->seconds[last] > YK_HANDOVER_SECONDS ? devices[last].load - devices[i].load : 0;
    if (i != last &&
        wait + self->seconds[last] - self->seconds[i] + devices[i].regret > YK_SPREAD_WAIT_SECONDS)
      return true;
  }
  return false;
}

// What goes to another device is likely to have to come back, so its time counts twice.
static size_t compare(candidates *self, const yk_job *job, const yk_node *node, uint64_t offered,
                      uint64_t last) {
  static const yk_access_class producers = {.is_over = has_retired, .follow = note_producer};
  yk_engine *engine = self->engine;
  yk_locality locality = {0};
  memset(self->ready, 0, engine->machine->count * sizeof *self->ready);
  const yk_arg *args = yk_node_args(job->graph, node);
  for (size_t i = 0; i < node->arg_count; i++)
    if (yk_arg_touches(node, &args[i]) && args[i].mode != YOKE_DISCARD)
      yk_locality_add(&locality, job->uses[args[i].slot].data, args[i].region, engine->costs,
                      &producers, self);
  size_t best = 0;
  double best_score = INFINITY, best_credit = 0;
  for (; offered; offered &= offered - 1) {
    size_t i = (size_t)__builtin_ctzll(offered);
    const yk_device_state *state = &engine->devices[i];
    double moving = !last || last >> i & 1 ? locality.seconds[i]
                                           : 2 * locality.seconds[i] + YK_SPREAD_WAIT_SECONDS +
                                                 YK_SEVERAL_DEVICES_MARGIN * self->seconds[i];
    double score = fmax(state->load, self->ready[i]) + self->seconds[i] + moving;
    double credit = last >> i & 1 ? 0 : fmin(state->regret, moving + YK_HANDOVER_SECONDS);
    if (score - credit < best_score) {
      best = i;
      best_score = score - credit;
      best_credit = credit;
    }
  }
  engine->devices[best].regret -= best_credit;
  return best;
}

size_t yk_choose_online(const yk_job *job, const yk_node *node, uint64_t offered) {
  yk_engine *engine = job->engine;
  candidates self;
  self.engine = engine;
  self.producers = 0;
  bool has_all;
  uint64_t last = find_last_device(job, node, &has_all) & offered;
  size_t device = last ? (size_t)__builtin_ctzll(last) : 0;
  for (uint64_t left = offered; left; left &= left - 1) {
    size_t i = (size_t)__builtin_ctzll(left);
    self.seconds[i] = yk_cost_estimate(node->kernel->costs, i, node->range.work)->seconds +
                      yk_cost_of_launch_after(engine->costs, i, last ? device : i);
  }
  if (!last || !has_all || may_gain_elsewhere(&self, device, offered))
    device = compare(&self, job, node, offered, last);
  // Only what is beyond the noise of the costs counts.
  for (uint64_t left = offered; left; left &= left - 1) {
    size_t i = (size_t)__builtin_ctzll(left);
    double *regret = &engine->devices[i].regret;
    *regret = i == device
                  ? *regret
                  : fmax(*regret + self.seconds[device] - YK_TWIN_RATIO * self.seconds[i], 0);
  }
  return device;
}

void yk_note_load(yk_operation *operation) {
  const yk_job *job = operation->job;
  yk_engine *engine = job->engine;
  const yk_node *node = yk_operation_node(operation);
  size_t device = (size_t)operation->device;
  operation->load = yk_cost_estimate(node->kernel->costs, device, node->range.work)->seconds +
                    yk_cost_of_launch(engine->costs, device);
  double ready = yk_seconds(engine->now) + engine->devices[device].load;
  engine->devices[device].load += operation->load;
  operation->expected_end = ready + operation->load;
  node->kernel->instances[device].last_used = node->kernel->work_seconds += operation->load;
  if (node->kernel->work_seconds > YK_SECONDS_BEFORE_OTHER_BUILDS)
    yk_kernel_request(node->kernel->head);
  bool is_cut = node->is_piece && node->range.global[yk_split_dimension(node)] < node->all_indices,
       stays_whole = !is_cut && (job->stays_whole || !yk_node_may_be_cut(node));
  const yk_arg *args = yk_node_args(job->graph, node);
  for (size_t i = 0; i < node->arg_count; i++) {
    if (!yk_arg_touches(node, &args[i]))
      continue;
    yk_data *data = job->uses[args[i].slot].data;
    data->last_launch = yk_operation_mark(operation);
    data->last_device = (uint8_t)(device + 1);
    data->last_use = job->serial;
    data->last_write = args[i].mode == YOKE_READ ? data->last_write : job->serial;
    size_t bytes = yk_region_bytes(args[i].region);
    if (is_cut || bytes > data->size / YK_SPARSE_SHARE)
      data->is_cut = is_cut && bytes < data->size;
    if (stays_whole && bytes > data->size / YK_SPARSE_SHARE)
      data->last_whole_use = job->serial;
  }
}
