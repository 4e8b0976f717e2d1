#include "scheduler/engine/waits/waits.h"

// So that a callback may ask about its own run, which has not been reported yet.
static _Thread_local const yk_job *job_in_callback;

static void spin_until(const yk_job *job, uint64_t deadline) {
  while (!job->is_reported && uv_hrtime() < deadline) {
  }
}

static void sleep_until(yk_job *job, uint64_t deadline) {
  yk_lock(&job->monitor);
  while (!job->is_reported && yk_wait(&job->monitor, deadline)) {
  }
  yk_unlock(&job->monitor);
}

static void meet_the_end(yk_job *job, uint64_t deadline) {
  yk_engine *engine = job->engine;
  spin_until(job, YK_MIN(deadline, uv_hrtime() + (job->began ? 0 : 2 * YK_SPIN_TIME)));
  uint64_t length = job->expected_length, end = job->began + length;
  if (!length)
    return;
  sleep_until(job, YK_MIN(deadline, end - YK_WAKING_LEAD));
  if (job->is_reported || uv_hrtime() >= YK_MIN(deadline, end + YK_WAKING_LEAD))
    return;
  engine->alert_end = end + YK_WAKING_LEAD;
  uv_async_send(&engine->loop->wake);
  for (size_t i = 0; i < engine->machine->count; i++)
    yk_dispatcher_alert(engine->machine->dispatchers[i], end + YK_WAKING_LEAD);
  spin_until(job, YK_MIN(deadline, end + YK_WAKING_LEAD));
}

static void sleep_and_log(yk_job *job, uint64_t deadline) {
  yk_log *log = job->engine->machine->log;
  for (uint64_t start = uv_hrtime(), length = YK_FIRST_REMINDER;
       log->function && !job->is_reported && start + length < deadline; length *= 2) {
    sleep_until(job, start + length);
    yk_stall_kind kind = job->is_reported ? YK_STALL_WORK : yk_stall_of(job, deadline).kind;
    if (!job->is_reported)
      yk_log_write(log, kind == YK_STALL_WORK ? YOKE_LOG_INFO : YOKE_LOG_WARNING,
                   "after %.0f s, %s is still waiting for %s", yk_seconds(length),
                   job->kind == YK_JOB_HOLD         ? "an acquire"
                   : job->kind == YK_JOB_WRITE_BACK ? "a buffer's release"
                                                    : "a run",
                   yoke_last_error());
  }
  sleep_until(job, deadline);
}

static yoke_status result_of(yk_job *job) {
  if (job != job_in_callback && !job->is_reported)
    yk_stall_of(job, uv_hrtime() + YK_STALL_PERIOD);
  if (job != job_in_callback && !job->is_reported)
    return YK_FAIL(YOKE_PENDING, "%s: it waits for %s", yoke_status_text(YOKE_PENDING),
                   yoke_last_error());
  yk_job_tell(job);
  return yk_error_raise(&job->result);
}

yoke_status yk_job_wait(yk_job *job, uint64_t deadline) {
  yk_pause_yield(job->engine);
  if (job != job_in_callback) {
    yk_workers_begin_wait();
    if (job->engine->may_spin)
      meet_the_end(job, deadline);
    sleep_and_log(job, deadline);
    yk_workers_end_wait();
  }
  return result_of(job);
}

yoke_status yk_job_wait_unless_circular(yk_job *job) {
  if (!yk_calling_operation || yk_calling_operation->job->engine != job->engine)
    return yk_job_wait(job, YK_NEVER);
  uint64_t own_serial = yk_calling_operation->serial;
  yk_stall_watch watch = {0};
  yk_workers_begin_wait();
  for (uint64_t length = 0; !job->is_reported && (watch.stall.kind == YK_STALL_WORK ||
                                                  (watch.stall.serial != own_serial &&
                                                   length < YK_FUNCTION_PATIENCE));) {
    sleep_until(job, uv_hrtime() + (watch.since ? YK_STALL_PERIOD : 0));
    length = yk_stall_length(job, &watch);
  }
  yk_workers_end_wait();
  return job->is_reported ? result_of(job) : YOKE_PENDING;
}

static void wake_waiters(yk_job *job) {
  if (job->weight)
    yk_backlog_remove(job);
  yk_lock(&job->monitor);
  job->is_reported = true;
  yk_unlock(&job->monitor);
  yk_wake_all(&job->monitor);
}

static void call_back(yk_task *task) {
  yk_job *job = YK_CONTAINER(task, yk_job, report);
  yk_error_keep(&job->result, yk_events_signal(&job->events, job->result.status == YOKE_OK));
  job_in_callback = job;
  if (job->options.callback && !job->options.relayed)
    yk_job_tell(job);
  if (job->options.callback)
    job->options.callback(job->options.user, job->result.status, yk_error_message(&job->result));
  job_in_callback = NULL;
  wake_waiters(job);
  yk_job_release(job);
}

void yk_job_report(yk_job *job, yoke_status status) {
  if (job->has_result)
    return;
  job->has_result = true;
  yk_error_keep(&job->result, status);
  if (job->options.callback || job->events.signal) {
    yk_retain(&job->refcount);
    yk_workers_submit(&job->engine->callbacks, &job->report, call_back);
  } else {
    wake_waiters(job);
  }
}
