// Operations: the nodes and transfers that have been issued and not yet retired, and the edges
// between them. For the loop.
//
// An operation may start when its predecessors have retired, or sooner if they have been sent to
// its own device, where queues and events keep the order. It retires only after all of them, so the
// bytes become valid in an order that the program allows.
#pragma once

#include "scheduler/engine/state/job.h"

typedef enum yk_operation_state {
  YK_OPERATION_WAITING, // Nothing has happened that could not be taken back.
  YK_OPERATION_SENT,
  YK_OPERATION_COMPLETE, // The device has done its part.
  YK_OPERATION_WORKING,  // On the host: a function, a hold or a copy to or from staging.
  YK_OPERATION_ENDED
} yk_operation_state;

typedef struct yk_successor {
  struct yk_operation *operation;
  bool is_chained;    // It may be sent as soon as its predecessor has been.
  bool needs_success; // It fails if its predecessor does.
} yk_successor;

typedef struct yk_operation {
  yk_item item;        // In the engine's list, or among the spares.
  yk_item unsent_item; // In its queue, until it has a sequence.
  yk_task task;        // Its item also serves the list of a queue, and that of the retirable.
  uint64_t serial;     // 0 once retired.
  yk_job *job;
  yoke_node node;
  int8_t device;
  uint8_t queue, state;
  uint8_t direction; // Of a transfer: the queue that is meant for it. A small one may take another.
  bool has_failed;
  bool is_in_doubt; // A predecessor failed, so it waits for the rest and then checks its inputs.
  bool is_join;     // It only stands for its predecessors, so that many can follow them cheaply.
  bool is_watched;  // Something outside its queue waits for it.
  bool is_timed, is_clocked;
  bool holds_back;         // A deferred job waits for its end.
  bool is_inert;           // It only tells a refused job's node of its skip, and touches no bytes.
  atomic_uchar open_calls; // Of a host node: its function, and the task that it starts.
  uint32_t blockers, unretired;   // Predecessors that keep it from starting, and from retiring.
  uint64_t after[YK_QUEUE_COUNT]; // As in a command.
  uint64_t sequence;              // In its queue, or 0 until sent.
  double seconds;                 // Predicted, and then measured if it is timed.
  double window_seconds;
  struct yk_fusion *fusion;         // Unless NULL, the kernel that runs it with its neighbours,
  double unfused_seconds;           // and its prediction without that.
  double load, expected_end;        // Its part in its device's load, and when that should be done.
  uint64_t not_before;              // When its predecessors ended, in the profile.
  yk_chain chain;                   // The longest that leads to it, for the profile.
  const struct yk_operation *cause; // Scratch for stall.c.
  yk_times times;
  yk_error error;
  uint64_t offered;     // The devices that may take a launch over.
  yk_transfer transfer; // Without data in a node's operation.
  double host_seconds;  // Of a transfer's copy to or from staging,
  int slot;             // and its slot there, or -1.
  // These two keep their memory when the operation is reused.
  YK_ARRAY(yk_successor) successors;
  YK_ARRAY(yk_replica *) replicas; // By argument, for a launch on a device.
} yk_operation;

// The operation whose host function this thread is in, or NULL.
extern _Thread_local const yk_operation *yk_calling_operation;

// It cannot start until yk_operation_unblock. NULL when out of memory.
yk_operation *yk_operation_create(yk_job *job, yoke_node node, int device, yk_queue_kind queue);

// The replicas cannot be evicted until the operation is freed. False when out of memory.
bool yk_operation_set_replicas(yk_operation *operation, yk_replica *const *replicas, size_t count);

void yk_operation_free(yk_operation *operation);
void yk_operations_trim(yk_engine *engine);

static inline bool yk_engine_needs_trim(const yk_engine *engine) {
  return yk_memory_keeps_spares(engine->memory) ||
         (!engine->operations.count && engine->operations.spare_count > YK_KEPT_OPERATIONS);
}

// False when out of memory.
bool yk_operation_follow(yk_operation *operation, yk_operation *before, bool needs_success);

// Takes away one blocker. With the last, the operation goes to the queue that it will start from.
void yk_operation_unblock(yk_operation *operation);

// For a launch whose predecessors have retired, taken from its queue: makes it ready on this
// device.
void yk_operation_move(yk_operation *operation, size_t device);

// Lists the operation for its next step on the loop, if all its predecessors have retired.
void yk_operation_review(yk_operation *operation);

static inline yk_mark yk_operation_mark(yk_operation *operation) {
  return (yk_mark){operation->transfer.data, &operation->serial, operation->serial};
}

// The operation that a mark names, unless it has retired.
static inline yk_operation *yk_mark_operation(const yk_engine *engine, const yk_mark *mark) {
  return yk_mark_is_in_flight(engine->memory, mark)
             ? YK_CONTAINER(mark->owner, yk_operation, serial)
             : NULL;
}

static inline const yk_node *yk_operation_node(const yk_operation *operation) {
  return &operation->job->graph->nodes.items[operation->node];
}

// For a node that starts or fails, after which what it writes cannot be taken back.
static inline void yk_operation_commit(const yk_operation *operation) {
  yk_job *job = operation->job;
  if (!job->has_written && !operation->is_inert)
    job->has_written = yk_job_writes(job, yk_operation_node(operation));
}

// Calls `visitor` for each of the operation's accesses that has one of the modes, until it returns
// false. A transfer reads its source and discards its target.
static inline bool yk_operation_each_access(yk_operation *operation, unsigned modes,
                                            bool (*visitor)(yk_operation *, const yk_access *)) {
  const yk_transfer *transfer = &operation->transfer;
  if (transfer->data)
    return (!(modes & YK_MODE(YOKE_READ)) ||
            visitor(operation,
                    &(yk_access){transfer->data, transfer->region, YOKE_READ, transfer->from})) &&
           (!(modes & YK_MODE(YOKE_DISCARD)) ||
            visitor(operation,
                    &(yk_access){transfer->data, transfer->region, YOKE_DISCARD, transfer->to}));
  const yk_job *job = operation->job;
  const yk_node *node = yk_operation_node(operation);
  const yk_arg *args = yk_node_args(job->graph, node);
  for (size_t i = 0; i < node->arg_count && !operation->is_inert; i++) {
    if (!(modes & YK_MODE(args[i].mode)) || !yk_arg_touches(node, &args[i]))
      continue;
    yk_data *data = job->uses[args[i].slot].data;
    yk_replica *place =
        operation->device == YK_ON_HOST ? &data->host : operation->replicas.items[i]->place;
    if (!visitor(operation, &(yk_access){data, args[i].region, args[i].mode, place}))
      return false;
  }
  return true;
}

// A download in the compute queue is short, and goes ahead of the launches that are ready.
static inline bool yk_operation_leads(const yk_operation *operation) {
  return operation->direction == YK_QUEUE_DOWNLOAD && operation->queue == YK_QUEUE_COMPUTE;
}
