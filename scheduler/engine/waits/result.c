#include "scheduler/engine/stream/stream.h"
#include "scheduler/engine/waits/waits.h"

_Thread_local const yk_job *yk_job_in_callback;

static void wake_waiters(yk_job *job) {
  if (job->weight)
    yk_backlog_remove(job);
  if (!yk_is_shared(&job->refcount))
    return;
  yk_lock(yk_job_monitor(job));
  job->is_reported = true;
  yk_unlock(yk_job_monitor(job));
  yk_wake_all(yk_job_monitor(job));
  for (size_t i = 0; job->drivers && i < job->engine->machine->count; i++)
    yk_dispatcher_disturb(job->engine->machine->dispatchers[i]);
}

static void call_back(yk_task *task) {
  yk_job *job = YK_CONTAINER(task, yk_job, report);
  yk_error_keep(&job->result, yk_events_signal(&job->events, job->result.status == YOKE_OK));
  yk_job_in_callback = job;
  if (job->options.callback && !job->options.relayed)
    yk_job_tell(job);
  if (job->options.callback)
    job->options.callback(job->options.user, job->result.status, yk_error_message(&job->result));
  yk_job_in_callback = NULL;
  wake_waiters(job);
  yk_job_release(job);
}

void yk_job_report(yk_job *job, yoke_status status) {
  if (job->has_result)
    return;
  job->has_result = true;
  yk_error_keep(&job->result, status);
  job->has_failed = job->result.status != YOKE_OK;
  yk_marker_hear(job);
  yk_engine *engine = job->engine;
  if (yk_job_calls_back(job)) {
    engine->jobs.calling_back--;
    yk_retain(&job->refcount);
    yk_workers_submit(&job->engine->callbacks, &job->report, call_back);
  } else {
    wake_waiters(job);
  }
}
