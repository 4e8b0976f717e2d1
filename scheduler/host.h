// Runs the nodes that need no device. For the loop.
#ifndef YOKE_SCHEDULER_HOST_H
#define YOKE_SCHEDULER_HOST_H

#include "scheduler/operation.h"

// The operation is retirable again once it has ended.
void yk_host_start(yk_operation *operation);
void yk_host_end(yk_operation *operation);

// Whether the node of an operation that will not start wants to be told so.
static inline bool yk_host_hears_skip(const yk_operation *operation) {
  return operation->job->recipe->hears_skips && !operation->transfer.data &&
         yk_operation_node(operation)->kind == YK_NODE_ASYNC &&
         yk_operation_node(operation)->skipped;
}

// Tells it the job's error, in place of a start.
void yk_host_skip(yk_operation *operation);

// From any thread: ends an asynchronous node, with this thread's message.
void yk_host_finish(yk_operation *operation, yoke_status status);

// From any thread: the serial of the scheduler's operation whose function it is in, or 0.
uint64_t yk_host_caller(const yk_scheduler *scheduler);

#endif
