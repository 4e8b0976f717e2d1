#include "scheduler/engine/steps/steps.h"

void yk_host_end(yk_operation *operation) {
  operation->state = YK_OPERATION_ENDED;
  operation->has_failed |= operation->error.status != YOKE_OK;
  yk_operation_review(operation);
}

static void after_call(yk_task *task) {
  yk_operation *operation = YK_CONTAINER(task, yk_operation, task);
  operation->job->engine->operations.working--;
  operation->job->engine->operations.copying -= yk_node_is_builtin(yk_operation_node(operation));
  operation->is_timed = true;
  operation->seconds = yk_seconds(operation->times.ended - operation->times.started);
  yk_host_end(operation);
}

static void post_end(yk_operation *operation) {
  operation->times.ended = uv_hrtime();
  yk_post(operation->job->engine->loop, &operation->task, after_call);
}

static bool may_repeat(const yk_job *job) {
  return job->recovery && !job->is_internal;
}

static bool lend(yk_operation *operation, const yk_access *access) {
  (void)operation;
  yk_wraps_lend(access->data);
  return true;
}

static bool end_loan(yk_operation *operation, const yk_access *access) {
  yk_error_keep(&operation->error, yk_wraps_end_loan(access->data));
  return true;
}

static void close_call(yk_operation *operation) {
  if (--operation->open_calls)
    return;
  yk_operation_each_access(operation, YK_ANY_MODE, end_loan);
  if (may_repeat(operation->job))
    yk_recovery_remember(operation->job, operation->node, &operation->error);
  post_end(operation);
}

void yk_task_finish(yoke_task *task, yoke_status status) {
  yk_operation *operation = (yk_operation *)task;
  yk_error_keep(&operation->error, status == YOKE_PENDING ? YOKE_ERROR_HOST : status);
  close_call(operation);
}

bool yk_task_is_cancelled(const yoke_task *task) {
  return ((const yk_operation *)task)->job->is_interrupted;
}

static void point_to_args(const yk_operation *operation, bool has_buffers, void **pointers) {
  const yk_job *job = operation->job;
  const yk_node *node = yk_operation_node(operation);
  const yk_arg *args = yk_node_args(job->graph, node);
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
  yk_operation_each_access(operation, YK_ANY_MODE, lend);
  yoke_fail(YOKE_ERROR_HOST, "the function gave no message");
  operation->open_calls = 2;
  yk_calling_operation = operation;
  if (node->start)
    node->start(node->user, (yoke_task *)operation, pointers);
  else
    yk_task_finish((yoke_task *)operation, node->function(node->user, pointers));
  yk_calling_operation = NULL;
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
  yk_calling_operation = operation;
  node->skipped(node->user, pointers, cause->status, yk_error_message(cause));
  yk_calling_operation = NULL;
  post_end(operation);
}

static void copy_on_worker(yk_task *task) {
  yk_operation *operation = YK_CONTAINER(task, yk_operation, task);
  operation->times.started = uv_hrtime();
  yk_builtin_run_on_host(operation->job, yk_operation_node(operation));
  post_end(operation);
}

static void begin(yk_operation *operation, void (*work)(yk_task *)) {
  yk_engine *engine = operation->job->engine;
  operation->state = YK_OPERATION_WORKING;
  operation->job->active_nodes++;
  yk_operation_commit(operation);
  if (!work)
    return;
  operation->times.queued = operation->times.submitted = uv_hrtime();
  engine->operations.working++;
  yk_workers_submit(&engine->functions, &operation->task, work);
}

void yk_host_skip(yk_operation *operation) {
  begin(operation, skip_on_worker);
}

void yk_host_start(yk_operation *operation) {
  const yk_node *node = yk_operation_node(operation);
  bool is_access = node->kind == YK_NODE_READ || node->kind == YK_NODE_WRITE;
  if (is_access &&
      yk_region_bytes(yk_node_args(operation->job->graph, node)->region) <= YK_INLINE_BYTES) {
    uint64_t start = (operation->is_timed = operation->job->is_timed) ? uv_hrtime() : 0;
    yk_builtin_run_on_host(operation->job, node);
    operation->times = (yk_times){start, start, start, start ? uv_hrtime() : 0};
  } else if (is_access || yk_node_needs_device(node)) {
    operation->job->engine->operations.copying++;
    begin(operation, copy_on_worker);
    return;
  }
  bool has_function = node->kind >= YK_NODE_HOST && (node->function || node->start);
  begin(operation, has_function ? call_on_worker : NULL);
  if (node->kind == YK_NODE_HOLD) {
    operation->job->hold = operation;
    operation->job->engine->operations.holds++;
    yk_job_report(operation->job, YOKE_OK);
  } else if (!has_function) {
    yk_host_end(operation);
  }
}
