#include "scheduler/engine/steps/steps.h"

static bool has_retired(void *operation, const yk_mark *mark) {
  return !yk_mark_operation(((yk_operation *)operation)->job->engine, mark);
}

static bool follow(void *operation, yoke_region region, const yk_mark *mark) {
  (void)region;
  return yk_operation_follow(operation, YK_CONTAINER(mark->owner, yk_operation, serial), false);
}

// It belongs to the job and node of the first operation to follow it, which therefore outlasts it.
static bool join(void *context, const yk_marks *members, yk_mark *out_join) {
  yk_operation *first = context;
  yk_operation *operation =
      yk_operation_create(first->job, first->node, YK_ON_HOST, YK_QUEUE_COMPUTE);
  if (!operation)
    return false;
  operation->is_join = true;
  yk_list *all = &first->job->engine->operations.all;
  yk_list_remove(all, &first->item);
  yk_list_append(all, &first->item);
  YK_EACH (member, *members)
    if (!follow(operation, (yoke_region){0}, member))
      return false;
  yk_operation_unblock(operation);
  *out_join = yk_operation_mark(operation);
  return true;
}

static const yk_access_class operations = {has_retired, follow, join, YK_LEAST_JOINED};

static bool follow_access(yk_operation *operation, const yk_access *access) {
  if (!operation->transfer.data && access->mode != YOKE_DISCARD &&
      !yk_region_map_has(&access->data->scoreboard, access->region, access->place))
    operation->has_failed = true;
  if (!operation->transfer.data && access->mode != YOKE_READ)
    access->data->version = operation->serial;
  access->data->host_wrote |= access->mode != YOKE_READ && operation->device == YK_ON_HOST;
  return yk_scoreboard_follow(access, &operations, operation);
}

static bool enter_access(yk_operation *operation, const yk_access *access) {
  return yk_scoreboard_enter(access, yk_operation_mark(operation), &operations, operation);
}

// In the order in which they will become valid, which matters where arguments overlap.
bool yk_edges_reenter(yk_operation *operation) {
  return yk_operation_each_access(operation, operation->transfer.data ? YK_WRITES : YK_ANY_MODE,
                                  enter_access);
}

bool yk_edges_add(yk_operation *operation) {
  return yk_operation_each_access(operation, operation->transfer.data ? YK_READS : YK_ANY_MODE,
                                  follow_access) &&
         yk_edges_reenter(operation);
}

// A CPU copies with the cores that run its kernels, so a download that does not go straight behind
// the launch that made its bytes waits for all of the next one, and so does another device. An
// eviction is in no such hurry.
static bool must_precede_launches(const yk_job *job, const yk_transfer *transfer, int device) {
  const yk_queue *compute = &job->engine->devices[device].queues[YK_QUEUE_COMPUTE];
  const yk_operation *last = YK_CONTAINER(compute->sent.last, yk_operation, task.item);
  return job->kind == YK_JOB_RUN && !transfer->from->is_leaving &&
         yk_machine_is_cpu(job->engine->machine, (size_t)device) &&
         yk_region_bytes(transfer->region) <= YK_LEADING_BYTES &&
         (!last || last->serial <= transfer->data->version ||
          compute->sent_seconds < YK_LONG_SECONDS);
}

// Going from one queue to another takes longer than a small transfer, or than a little work. But a
// download does not go behind work that has nothing to do with it.
static yk_queue_kind queue_for(const yk_job *job, const yk_transfer *transfer, int device,
                               yk_queue_kind direction) {
  const yk_queue *compute = &job->engine->devices[device].queues[YK_QUEUE_COMPUTE];
  if (direction == YK_QUEUE_DOWNLOAD && compute->sent.first && transfer->from->users == 1)
    return direction;
  bool is_short = job->graph->nodes.count <= YK_INLINE_NODES &&
                  yk_region_bytes(transfer->region) <= YK_INLINE_BYTES && !compute->unsent.first &&
                  compute->sent_seconds < YK_LONG_SECONDS;
  return is_short ||
                 (direction == YK_QUEUE_DOWNLOAD && must_precede_launches(job, transfer, device))
             ? YK_QUEUE_COMPUTE
             : direction;
}

bool yk_issue_transfers(yk_job *job, yoke_node node) {
  yk_memory *memory = job->engine->memory;
  bool done = !memory->is_broken;
  if (!memory->transfers.count)
    return done;
  YK_EACH (transfer, memory->transfers) {
    int from = transfer->from->device, to = transfer->to->device;
    int device = from == YK_ON_HOST ? to : from;
    yk_queue_kind direction = from == to           ? YK_QUEUE_COMPUTE
                              : from == YK_ON_HOST ? YK_QUEUE_UPLOAD
                                                   : YK_QUEUE_DOWNLOAD;
    yk_operation *operation =
        done ? yk_operation_create(job, node, device, queue_for(job, transfer, device, direction))
             : NULL;
    if (operation) {
      operation->transfer = *transfer;
      operation->direction = (uint8_t)direction;
    } else {
      yk_transfer_end(transfer);
    }
    if ((done = operation && yk_edges_add(operation)))
      yk_operation_unblock(operation);
  }
  memory->transfers.count = 0;
  return done;
}
