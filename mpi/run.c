#include "mpi/run.h"

#include <math.h>

// So that a callback may ask about its own run.
static _Thread_local const yoke_mpi_run *run_in_callback;

yoke_mpi_run *yk_mpi_run_create(yoke_mpi_runtime *runtime, size_t most_messages) {
  yoke_mpi_run *run = calloc(1, sizeof *run + most_messages * sizeof(yk_message));
  if (!run)
    return NULL;
  run->runtime = runtime;
  yk_monitor_init(&run->monitor);
  for (size_t i = 0; i < YK_STAGE_COUNT; i++)
    run->stages[i] = (yk_stage){.run = run, .messages = run->messages};
  return run;
}

// Called under the monitor, which it gives up. The run may be gone afterwards.
static void close_one(yoke_mpi_run *run) {
  if (--run->open == 0)
    yk_wake_all(&run->monitor);
  yk_unlock(&run->monitor);
}

static void on_completed(yk_message *message, bool is_missing) {
  yoke_mpi_run *run = message->user;
  yk_lock(&run->monitor);
  run->has_peer_failed |= is_missing;
  close_one(run);
}

yk_message *yk_mpi_run_add_message(yoke_mpi_run *run, yk_stage_name stage) {
  yk_message *message = &run->stages[stage].messages[run->stages[stage].message_count++];
  for (size_t later = stage + 1; later < YK_STAGE_COUNT; later++)
    run->stages[later].messages = message + 1;
  message->progress = &run->runtime->progress;
  message->completed = on_completed;
  message->user = run;
  return message;
}

static void end_stage(void *user, yoke_status status, const char *cause) {
  yk_stage *stage = user;
  for (size_t i = 0; i < stage->message_count; i++)
    yk_message_abandon(&stage->messages[i]);
  yk_lock(&stage->run->monitor);
  if (status != YOKE_OK)
    yk_error_keep(&stage->run->error, yoke_fail(status, "%s", cause));
  close_one(stage->run);
}

yoke_status yk_mpi_run_begin_stage(yoke_mpi_run *run, yk_stage_name stage, yoke_status status,
                                   yoke_graph *graph) {
  yk_stage *own = &run->stages[stage];
  yk_lock(&run->monitor);
  run->open += 1 + own->message_count;
  yk_unlock(&run->monitor);
  yk_progress_expect(&run->runtime->progress, own->message_count);
  yoke_run_options options = {sizeof options, .callback = end_stage, .user = own, .relayed = 1};
  if (status == YOKE_OK)
    status = yoke_graph_submit(graph, &options, &own->local);
  if (status != YOKE_OK)
    end_stage(own, status, yoke_last_error());
  return status;
}

static void publish_end(yoke_mpi_run *run) {
  yk_lock(&run->monitor);
  run->has_ended = true;
  yk_wake_all(&run->monitor);
  yk_unlock(&run->monitor);
  yoke_mpi_run_release(run);
}

// The application is about to learn the agreed status, so later runs need not fail to report a
// refusal.
static void note_told(const yoke_mpi_run *run) {
  for (size_t i = 0; i < YK_STAGE_COUNT && run->error.status; i++)
    if (run->stages[i].local)
      yoke_run_wait(run->stages[i].local, YOKE_FOREVER);
}

static void call_back(yk_task *task) {
  yoke_mpi_run *run = YK_CONTAINER(task, yoke_mpi_run, task);
  if (!run->options.relayed)
    note_told(run);
  run_in_callback = run;
  run->options.callback(run->options.user, run->error.status, yk_error_message(&run->error));
  run_in_callback = NULL;
  publish_end(run);
}

static void agree_on_status(yk_task *task) {
  yoke_mpi_run *run = YK_CONTAINER(task, yoke_mpi_run, task);
  yoke_mpi_runtime *runtime = run->runtime;
  yk_lock(&run->monitor);
  while (run->open)
    yk_wait(&run->monitor, YK_NEVER);
  yk_unlock(&run->monitor);
  yk_agreement agreement = {.is_secondary =
                                run->has_peer_failed && run->error.status == YOKE_ERROR_DATA_LOST};
  yk_error_keep(&run->error,
                yk_group_agree(&runtime->completions, yk_error_take(&run->error), &agreement));
  runtime->epoch += run->error.status != YOKE_OK; // A mirror may have missed what it was sent.
  uint64_t tags = run->tags;
  if (run->options.callback)
    yk_workers_submit(&runtime->callbacks, task, call_back);
  else
    publish_end(run);
  yk_lock(&runtime->monitor);
  runtime->tags_returned += tags;
  yk_wake_all(&runtime->monitor);
  yk_unlock(&runtime->monitor);
}

void yk_mpi_run_finish(yoke_mpi_run *run) {
  yk_retain(&run->refcount);
  yk_workers_submit(&run->runtime->finisher, &run->task, agree_on_status);
}

yoke_status yoke_mpi_run_wait(yoke_mpi_run *run, double seconds) {
  if (!run)
    return YK_NULL_HANDLE("the run");
  if (isnan(seconds))
    return YK_FAIL(YOKE_ERROR_INVALID, "the time to wait is not a number");
  uint64_t deadline = yk_deadline_after(seconds);
  bool has_ended = run == run_in_callback;
  yk_workers_begin_wait();
  yk_lock(&run->monitor);
  while (!(has_ended |= run->has_ended) && yk_wait(&run->monitor, deadline)) {
  }
  yk_unlock(&run->monitor);
  yk_workers_end_wait();
  if (!has_ended)
    return YK_FAIL(YOKE_PENDING, "%s", yoke_status_text(YOKE_PENDING));
  note_told(run);
  return yk_error_raise(&run->error);
}

yoke_status yoke_mpi_run_poll(yoke_mpi_run *run) {
  return yoke_mpi_run_wait(run, 0);
}

yoke_status yoke_mpi_run_cancel(yoke_mpi_run *run) {
  if (!run)
    return YK_NULL_HANDLE("the run");
  // The mirrors are still filled, since later runs count on them.
  if (run->stages[YK_STAGE_LOCAL_GRAPH].local)
    yoke_run_cancel(run->stages[YK_STAGE_LOCAL_GRAPH].local);
  return YOKE_OK;
}

void yoke_mpi_run_retain(yoke_mpi_run *run) {
  if (run)
    yk_retain(&run->refcount);
}

void yoke_mpi_run_release(yoke_mpi_run *run) {
  if (!run || !yk_release(&run->refcount))
    return;
  for (size_t i = 0; i < YK_STAGE_COUNT; i++)
    yoke_run_release(run->stages[i].local);
  yk_error_clear(&run->error);
  yk_monitor_destroy(&run->monitor);
  free(run);
}
