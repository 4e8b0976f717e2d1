// How a job and its interruption reach the engine: by the short way, or by a post to the loop.
#include "scheduler/engine/short_way.h"

static void admit(yk_task *task) {
  yk_job_admit(YK_CONTAINER(task, yk_job, task));
}

// Under the loop's monitor.
static void count_in(yk_job *job) {
  yk_retain(&job->refcount);
  job->serial = ++yk_latest_job_serial;
  job->engine->submitted_jobs++;
  job->engine->has_jobs = true;
  yk_backlog_add(job);
}

// Returns whether this thread has begun a visit, which it must end.
static bool submit(yk_job *job) {
  yk_engine *engine = job->engine;
  bool is_visiting = job->source->nodes.count <= YK_INLINE_NODES && yk_visit_begin(engine);
  yk_lock(&engine->loop->monitor);
  count_in(job);
  bool is_next = is_visiting && !engine->loop->inbox.first;
  if (!is_next)
    yk_post_locked(engine->loop, &job->task, admit);
  yk_unlock(&engine->loop->monitor);
  if (is_next)
    yk_job_admit(job);
  return is_visiting;
}

void yk_job_submit(yk_job *job) {
  yk_engine *engine = job->engine;
  if (submit(job))
    yk_visit_end(engine);
}

yk_sending yk_job_submit_launch(yk_job *job) {
  return submit(job) ? yk_visit_end_launching(job) : (yk_sending){0};
}

bool yk_job_submit_open(yk_job *job) {
  yk_engine *engine = job->engine;
  yk_lock(&engine->loop->monitor);
  bool is_next = !engine->loop->inbox.first;
  if (is_next) {
    count_in(job);
    engine->busyness = YK_WORKING;
  }
  yk_unlock(&engine->loop->monitor);
  return is_next;
}

yoke_status yk_job_run(yk_job *job, uv_mutex_t *order) {
  yk_pause_yield(job->engine);
  bool is_visiting = submit(job);
  if (order)
    uv_mutex_unlock(order);
  return yk_job_await(job, YK_NEVER, is_visiting);
}

static void interrupt(yk_task *task) {
  yk_job *job = YK_CONTAINER(task, yk_job, interruption);
  yk_job_stop(job);
  yk_job_release(job);
}

// Only a hold is sure to have been admitted.
void yk_job_interrupt(yk_job *job) {
  if (atomic_exchange(&job->is_interrupted, true))
    return;
  if (job->kind == YK_JOB_HOLD && yk_visit_begin(job->engine)) {
    yk_job_stop(job);
    yk_visit_end(job->engine);
  } else {
    yk_retain(&job->refcount);
    yk_post(job->engine->loop, &job->interruption, interrupt);
  }
}
