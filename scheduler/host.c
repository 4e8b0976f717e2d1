#include "scheduler/host.h"

#include "scheduler/recovery.h"

void yk_host_end(yk_operation *operation) {
  operation->state = YK_OPERATION_ENDED;
  operation->has_failed = operation->error.status != YOKE_OK;
  yk_operation_review(operation);
}

static void after_call(yk_task *task) {
  yk_operation *operation = YK_CONTAINER(task, yk_operation, task);
  operation->job->scheduler->working_operations--;
  operation->is_timed = true;
  operation->seconds = yk_seconds(operation->times.ended - operation->times.started);
  yk_host_end(operation);
}

static yoke_status call(const yk_job *job, yoke_node index) {
  const yk_node *node = &job->recipe->nodes.items[index];
  const yk_arg *args = yk_node_args(job->recipe, node);
  void *pointers[YOKE_MAX_ARGS];
  for (size_t i = 0; i < node->arg_count; i++)
    pointers[i] = args[i].kind == YOKE_ARG_VALUE
                      ? job->recipe->bytes.items + args[i].start
                      : job->uses[args[i].slot].data->bytes +
                            (args[i].layout == YOKE_LAYOUT_BUFFER ? 0 : args[i].region.offset);
  yoke_fail(YOKE_ERROR_HOST, "the function gave no message");
  yoke_status status = node->function(node->user, pointers);
  return status == YOKE_PENDING ? YOKE_ERROR_HOST : status;
}

static void call_on_worker(yk_task *task) {
  yk_operation *operation = YK_CONTAINER(task, yk_operation, task);
  yk_job *job = operation->job;
  operation->times.started = uv_hrtime();
  yk_error_keep(&operation->error, job->recovery && !job->is_internal
                                       ? yk_recovery_call_once(job, operation->node, call)
                                       : call(job, operation->node));
  operation->times.ended = uv_hrtime();
  yk_post(job->scheduler, task, after_call);
}

void yk_host_start(yk_operation *operation) {
  yk_job *job = operation->job;
  const yk_node *node = yk_operation_node(operation);
  operation->state = YK_OPERATION_WORKING;
  job->active_nodes++;
  if (node->kind == YK_NODE_HOLD) {
    job->hold = operation;
    yk_job_report(job, YOKE_OK);
  } else if (node->kind == YK_NODE_HOST && node->function) {
    operation->times.queued = operation->times.submitted = uv_hrtime();
    job->scheduler->working_operations++;
    yk_workers_submit(&job->scheduler->functions, &operation->task, call_on_worker);
  } else {
    yk_host_end(operation);
  }
}
