#include "scheduler/host.h"

#include "scheduler/host_copy.h"
#include "scheduler/recovery.h"
#include "scheduler/waiting.h"

static _Thread_local const yk_operation *calling;

uint64_t yk_host_caller(const yk_scheduler *scheduler) {
  return calling && calling->job->scheduler == scheduler ? calling->serial : 0;
}

void yk_host_end(yk_operation *operation) {
  operation->state = YK_OPERATION_ENDED;
  operation->has_failed |= operation->error.status != YOKE_OK;
  yk_operation_review(operation);
}

static void after_call(yk_task *task) {
  yk_operation *operation = YK_CONTAINER(task, yk_operation, task);
  operation->job->scheduler->working_operations--;
  operation->job->scheduler->host_copies -= yk_operation_node(operation)->kernel != NULL;
  operation->is_timed = true;
  operation->seconds = yk_seconds(operation->times.ended - operation->times.started);
  yk_host_end(operation);
}

static void post_end(yk_operation *operation) {
  operation->times.ended = uv_hrtime();
  yk_post(operation->job->scheduler, &operation->task, after_call);
}

static bool may_repeat(const yk_job *job) {
  return job->recovery && !job->is_internal;
}

static void close_call(yk_operation *operation) {
  if (--operation->open_calls)
    return;
  if (may_repeat(operation->job))
    yk_recovery_remember(operation->job, operation->node, &operation->error);
  post_end(operation);
}

void yk_host_finish(yk_operation *operation, yoke_status status) {
  yk_error_keep(&operation->error, status == YOKE_PENDING ? YOKE_ERROR_HOST : status);
  close_call(operation);
}

static void point_to_args(const yk_operation *operation, bool has_buffers, void **pointers) {
  const yk_job *job = operation->job;
  const yk_node *node = yk_operation_node(operation);
  const yk_arg *args = yk_node_args(job->recipe, node);
  for (size_t i = 0; i < node->arg_count; i++)
    pointers[i] = args[i].kind == YOKE_ARG_VALUE ? yk_job_value(job, &args[i])
                  : has_buffers ? job->uses[args[i].slot].data->bytes + args[i].region.offset -
                                      yk_plain_window(&args[i]).lead
                                : NULL;
}

static void call(yk_operation *operation) {
  const yk_node *node = yk_operation_node(operation);
  void *pointers[YOKE_MAX_ARGS];
  point_to_args(operation, true, pointers);
  yoke_fail(YOKE_ERROR_HOST, "the function gave no message");
  operation->open_calls = 2;
  calling = operation;
  if (node->start)
    node->start(node->user, (yoke_task *)operation, pointers);
  else
    yk_host_finish(operation, node->function(node->user, pointers));
  calling = NULL;
  close_call(operation);
}

static void call_on_worker(yk_task *task) {
  yk_operation *operation = YK_CONTAINER(task, yk_operation, task);
  operation->times.started = uv_hrtime();
  if (may_repeat(operation->job) &&
      yk_recovery_repeat(operation->job, operation->node, &operation->error))
    post_end(operation);
  else
    call(operation);
}

static void skip_on_worker(yk_task *task) {
  yk_operation *operation = YK_CONTAINER(task, yk_operation, task);
  const yk_node *node = yk_operation_node(operation);
  const yk_error *cause = &operation->job->error;
  void *pointers[YOKE_MAX_ARGS];
  point_to_args(operation, false, pointers);
  calling = operation;
  node->skipped(node->user, pointers, cause->status, yk_error_message(cause));
  calling = NULL;
  post_end(operation);
}

static void copy_on_worker(yk_task *task) {
  yk_operation *operation = YK_CONTAINER(task, yk_operation, task);
  operation->times.started = uv_hrtime();
  yk_host_copy(operation->job, yk_operation_node(operation));
  post_end(operation);
}

static void begin(yk_operation *operation, void (*work)(yk_task *)) {
  yk_scheduler *scheduler = operation->job->scheduler;
  operation->state = YK_OPERATION_WORKING;
  operation->job->active_nodes++;
  yk_operation_commit(operation);
  if (!work)
    return;
  operation->times.queued = operation->times.submitted = uv_hrtime();
  scheduler->working_operations++;
  yk_workers_submit(&scheduler->functions, &operation->task, work);
}

void yk_host_skip(yk_operation *operation) {
  begin(operation, skip_on_worker);
}

void yk_host_start(yk_operation *operation) {
  const yk_node *node = yk_operation_node(operation);
  if (yk_node_needs_device(node)) {
    operation->job->scheduler->host_copies++;
    begin(operation, copy_on_worker);
    return;
  }
  bool has_function = node->kind >= YK_NODE_HOST && (node->function || node->start);
  begin(operation, has_function ? call_on_worker : NULL);
  if (node->kind == YK_NODE_HOLD) {
    operation->job->hold = operation;
    yk_job_report(operation->job, YOKE_OK);
  } else if (!has_function) {
    yk_host_end(operation);
  }
}
