// The task of an asynchronous node, which is its operation.
#include "scheduler/host.h"

#include "base/process.h"

void yoke_task_finish(yoke_task *task, yoke_status status) {
  if (task && !yk_process_is_forked())
    yk_host_finish((yk_operation *)task, status);
}

int yoke_task_is_cancelled(const yoke_task *task) {
  return task && ((const yk_operation *)task)->job->is_interrupted;
}
