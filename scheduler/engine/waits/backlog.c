#include "scheduler/engine/waits/waits.h"

// After one thing has held a run up for this long, it may be waiting for the submitter. Even a
// kernel can, through memory that it shares with the host.
static const uint64_t patience[] = {[YK_STALL_WORK] = YK_COMMAND_PATIENCE,
                                    [YK_STALL_FUNCTION] = YK_FUNCTION_PATIENCE,
                                    [YK_STALL_APPLICATION] = YK_STALL_PERIOD};

// It grows with what is left out, so that a submitter that is waited for seldom stops to find out.
static size_t bound_for(const yk_job *job) {
  return YK_MAX(YK_MAX(YK_BACKLOG_WEIGHT, YK_BACKLOG_RUNS * job->weight),
                job->engine->backlog.left_out);
}

void yk_backlog_add(yk_job *job) {
  if (job->is_coalesced) // Each of its launches counts as a run.
    job->weight = (YK_RUN_WEIGHT + 1) * job->source->whole->nodes.count;
  else if (job->kind == YK_JOB_RUN || job->kind == YK_JOB_READ || job->kind == YK_JOB_MARKER)
    job->weight = YK_RUN_WEIGHT + job->source->nodes.count;
  job->engine->backlog.counted += job->weight;
  job->is_over_bound = job->engine->backlog.counted > bound_for(job);
}

void yk_backlog_remove(yk_job *job) {
  yk_backlog *backlog = &job->engine->backlog;
  yk_lock(&job->engine->loop->monitor);
  *(job->serial <= backlog->left_out_through ? &backlog->left_out : &backlog->counted) -=
      job->weight;
  if (backlog->counted < backlog->wake_below) {
    backlog->wake_below = 0;
    yk_wake_all(&job->engine->loop->monitor);
  }
  yk_unlock(&job->engine->loop->monitor);
}

bool yk_backlog_is_long(const yk_job *job) {
  yk_lock(&job->engine->loop->monitor);
  bool is_long = job->engine->backlog.counted >= bound_for(job) / 2 && !job->is_reported;
  yk_unlock(&job->engine->loop->monitor);
  return is_long;
}

// Returns whether the backlog is still too long after a period.
static bool wait_a_period(const yk_job *job) {
  yk_engine *engine = job->engine;
  yk_backlog *backlog = &engine->backlog;
  uint64_t deadline = uv_hrtime() + YK_STALL_PERIOD;
  bool is_long;
  yk_lock(&engine->loop->monitor);
  do {
    is_long = backlog->counted >= bound_for(job) / 2 && !job->is_reported;
    backlog->wake_below = YK_MAX(backlog->wake_below, bound_for(job) / 2);
  } while (is_long && yk_wait(&engine->loop->monitor, deadline));
  yk_unlock(&engine->loop->monitor);
  return is_long;
}

static void leave_out(yk_engine *engine) {
  yk_backlog *backlog = &engine->backlog;
  yk_lock(&engine->loop->monitor);
  backlog->left_out += backlog->counted;
  backlog->counted = 0;
  backlog->left_out_through = yk_latest_job_serial;
  yk_wake_all(&engine->loop->monitor);
  yk_unlock(&engine->loop->monitor);
}

// Runs that may be waiting for this thread are left out of the count.
void yk_backlog_await(yk_job *job) {
  yk_waiter_enter(job->engine);
  for (yk_stall_watch watch = {0}; wait_a_period(job);) {
    uint64_t length = yk_stall_length(job, &watch);
    if (length >= patience[watch.stall.kind])
      leave_out(job->engine);
  }
  job->engine->waiters--;
}
