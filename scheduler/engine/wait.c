// How a thread waits for a job.
#include "scheduler/engine/short_way.h"

static void spin_until(const yk_job *job, uint64_t deadline) {
  while (!job->is_reported && uv_hrtime() < deadline) {
  }
}

static void sleep_until(yk_job *job, uint64_t deadline) {
  yk_lock(yk_job_monitor(job));
  while (!job->is_reported && yk_wait(yk_job_monitor(job), deadline)) {
  }
  yk_unlock(yk_job_monitor(job));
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
  yk_loop_wake(engine->loop);
  for (size_t i = 0; i < engine->machine->count; i++)
    yk_dispatcher_alert(engine->machine->dispatchers[i], end + YK_WAKING_LEAD);
  spin_until(job, YK_MIN(deadline, end + YK_WAKING_LEAD));
}

static void sleep_and_log(yk_job *job, uint64_t start, uint64_t deadline) {
  yk_log *log = job->engine->machine->log;
  for (uint64_t length = YK_FIRST_REMINDER;
       log->function && !job->is_reported && start + length < deadline; length *= 2) {
    sleep_until(job, start + length);
    yk_stall_kind kind = job->is_reported ? YK_STALL_WORK : yk_stall_of(job, deadline).kind;
    if (!job->is_reported)
      yk_log_write(log, kind == YK_STALL_WORK ? YOKE_LOG_INFO : YOKE_LOG_WARNING,
                   "after %.0f s, %s is still waiting for %s", yk_seconds(length),
                   job->kind == YK_JOB_HOLD         ? "an acquire"
                   : job->kind == YK_JOB_READ       ? "a read"
                   : job->kind == YK_JOB_MARKER     ? "a stream"
                   : job->kind == YK_JOB_WRITE_BACK ? "a buffer's release"
                                                    : "a run",
                   yoke_last_error());
  }
  sleep_until(job, deadline);
}

static yoke_status result_of(yk_job *job) {
  if (job != yk_job_in_callback && !job->is_reported)
    yk_stall_of(job, uv_hrtime() + YK_STALL_PERIOD);
  if (job != yk_job_in_callback && !job->is_reported)
    return YK_FAIL(YOKE_PENDING, "%s: it waits for %s", yoke_status_text(YOKE_PENDING),
                   yoke_last_error());
  yk_job_tell(job);
  return yk_error_raise(&job->result);
}

// Waits by the short way for as long as that can be done, and leaves the rest to yoke's threads.
static void drive(yk_job *job, uint64_t deadline, bool is_visiting) {
  for (bool may_wait = true; is_visiting || yk_visit_begin(job->engine); is_visiting = false) {
    if (!yk_visit_end_waiting(job, may_wait, deadline))
      return;
    may_wait = deadline == YK_NEVER || uv_hrtime() < deadline;
  }
  yk_loop_wake(job->engine->loop);
}

yoke_status yk_job_await(yk_job *job, uint64_t deadline, bool is_visiting) {
  yk_engine *engine = job->engine;
  if (!is_visiting && (job->is_reported || job == yk_job_in_callback))
    return result_of(job);
  uint64_t start = engine->machine->log->function ? uv_hrtime() : 0;
  engine->waiters++;
  yk_workers_begin_wait();
  drive(job, start ? YK_MIN(deadline, start + YK_FIRST_REMINDER) : deadline, is_visiting);
  if (!job->is_reported && engine->may_spin)
    meet_the_end(job, deadline);
  if (!job->is_reported)
    sleep_and_log(job, start, deadline);
  yk_workers_end_wait();
  engine->waiters--;
  return result_of(job);
}

yoke_status yk_job_wait(yk_job *job, uint64_t deadline) {
  yk_pause_yield(job->engine);
  return yk_job_await(job, deadline, false);
}

yoke_status yk_job_wait_unless_circular(yk_job *job) {
  if (!yk_calling_operation || yk_calling_operation->job->engine != job->engine)
    return yk_job_wait(job, YK_NEVER);
  uint64_t own_serial = yk_calling_operation->serial;
  yk_stall_watch watch = {0};
  yk_workers_begin_wait();
  yk_waiter_enter(job->engine);
  for (uint64_t length = 0; !job->is_reported && (watch.stall.kind == YK_STALL_WORK ||
                                                  (watch.stall.serial != own_serial &&
                                                   length < YK_FUNCTION_PATIENCE));) {
    sleep_until(job, uv_hrtime() + (watch.since ? YK_STALL_PERIOD : 0));
    length = yk_stall_length(job, &watch);
  }
  job->engine->waiters--;
  yk_workers_end_wait();
  return job->is_reported ? result_of(job) : YOKE_PENDING;
}

// The short way lasts for a period at most, after which the backlog may be waiting for this thread.
void yk_job_throttle(yk_job *job) {
  if (!job->is_over_bound)
    return;
  yk_engine *engine = job->engine;
  uint64_t deadline = uv_hrtime() + YK_STALL_PERIOD;
  yk_workers_begin_wait();
  engine->waiters++;
  while (yk_backlog_is_long(job) && uv_hrtime() < deadline && yk_visit_begin(engine) &&
         yk_visit_end_waiting(job, true, deadline)) {
  }
  engine->waiters--;
  if (yk_visit_begin(engine))
    yk_visit_end(engine);
  else
    yk_loop_wake(engine->loop);
  if (yk_backlog_is_long(job))
    yk_backlog_await(job);
  yk_workers_end_wait();
}
