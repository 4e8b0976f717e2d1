#include "scheduler/backlog.h"

#include "scheduler/stall.h"

// In nodes: about a thousand small runs, or a few large ones.
enum {
  RUN_WEIGHT = 64,
  LEAST_BOUND = 1 << 16,
  LEAST_RUNS = 8
};

// After one thing has held a run up for this long, it may be waiting for the submitter. Even a
// kernel can, through memory that it shares with the host.
static const uint64_t patience[] = {[YK_STALL_WORK] = 5000 * YK_MILLISECOND,
                                    [YK_STALL_FUNCTION] = 250 * YK_MILLISECOND,
                                    [YK_STALL_APPLICATION] = YK_STALL_PERIOD};

// It grows with what is left out, so that a submitter that is waited for seldom stops to find out.
static size_t bound_for(const yk_job *job) {
  return YK_MAX(YK_MAX(LEAST_BOUND, LEAST_RUNS * job->weight), job->scheduler->backlog.left_out);
}

void yk_backlog_add(yk_job *job) {
  job->weight = job->kind == YK_JOB_RUN ? RUN_WEIGHT + job->source->nodes.count : 0;
  job->scheduler->backlog.counted += job->weight;
  job->is_over_bound = job->scheduler->backlog.counted > bound_for(job);
}

void yk_backlog_remove(yk_job *job) {
  yk_scheduler *scheduler = job->scheduler;
  yk_backlog *backlog = &scheduler->backlog;
  yk_lock(&scheduler->monitor);
  *(job->serial <= backlog->left_out_through ? &backlog->left_out : &backlog->counted) -=
      job->weight;
  if (backlog->counted < backlog->wake_below) {
    backlog->wake_below = 0;
    yk_wake_all(&scheduler->monitor);
  }
  yk_unlock(&scheduler->monitor);
}

// Returns whether the backlog is still too long after a period.
static bool wait_a_period(const yk_job *job) {
  yk_scheduler *scheduler = job->scheduler;
  yk_backlog *backlog = &scheduler->backlog;
  uint64_t deadline = uv_hrtime() + YK_STALL_PERIOD;
  bool is_long;
  yk_lock(&scheduler->monitor);
  do {
    is_long = backlog->counted >= bound_for(job) / 2 && !job->is_reported;
    backlog->wake_below = YK_MAX(backlog->wake_below, bound_for(job) / 2);
  } while (is_long && yk_wait(&scheduler->monitor, deadline));
  yk_unlock(&scheduler->monitor);
  return is_long;
}

static void leave_out(yk_scheduler *scheduler) {
  yk_backlog *backlog = &scheduler->backlog;
  yk_lock(&scheduler->monitor);
  backlog->left_out += backlog->counted;
  backlog->counted = 0;
  backlog->left_out_through = yk_latest_job_serial;
  yk_wake_all(&scheduler->monitor);
  yk_unlock(&scheduler->monitor);
}

void yk_backlog_wait(yk_job *job) {
  if (!job->is_over_bound)
    return;
  yk_workers_begin_wait();
  for (yk_stall_watch watch = {0}; wait_a_period(job);) {
    uint64_t length = yk_stall_length(job, &watch);
    if (length >= patience[watch.stall.kind])
      leave_out(job->scheduler);
  }
  yk_workers_end_wait();
}
