#include "scheduler/pause.h"

#define FUNCTION_PATIENCE (250 * YK_MILLISECOND)
#define WORK_PATIENCE (3000 * YK_MILLISECOND)
#define COMMAND_PATIENCE (7000 * YK_MILLISECOND) // A first launch may compile.
#define BUILD_PATIENCE (20000 * YK_MILLISECOND)
#define PAUSE_LENGTH (1000 * YK_MILLISECOND)

static _Thread_local bool is_exiting;

static yk_motion motion_of(yk_scheduler *scheduler) {
  bool is_building = !yk_workers_drain(&scheduler->builders, 0);
  yk_lock(&scheduler->monitor);
  yk_motion motion = is_building ? YK_MOVING : scheduler->motion;
  yk_unlock(&scheduler->monitor);
  return motion;
}

bool yk_pause_is_needed(yk_scheduler *scheduler) {
  if (motion_of(scheduler) != YK_STILL)
    return true;
  yk_lock(&scheduler->monitor);
  bool has_jobs = scheduler->submitted_jobs;
  yk_unlock(&scheduler->monitor);
  return has_jobs || !yk_workers_drain(&scheduler->callbacks, 0);
}

static void await_stillness(yk_scheduler *scheduler, uint64_t function_patience,
                            uint64_t deadline) {
  for (uint64_t now, moved = uv_hrtime(); (now = uv_hrtime()) < deadline; uv_sleep(1)) {
    yk_motion motion = motion_of(scheduler);
    moved = motion == YK_MOVING ? now : moved;
    if (motion == YK_STILL || (motion == YK_IN_FUNCTIONS && now - moved >= function_patience))
      return;
  }
}

static void pause_until(yk_scheduler *scheduler, uint64_t end) {
  scheduler->paused_until = end;
  yk_post(scheduler, NULL, NULL);
}

void yk_pause_begin(yk_scheduler *scheduler, uint64_t start) {
  is_exiting = true;
  await_stillness(scheduler, FUNCTION_PATIENCE, start + WORK_PATIENCE);
  pause_until(scheduler, YK_NEVER);
  await_stillness(scheduler, 0, start + COMMAND_PATIENCE);
  yk_workers_drain(&scheduler->builders, start + BUILD_PATIENCE);
  for (size_t i = 0; i < scheduler->station_count; i++)
    if (!scheduler->stations[i].is_lost)
      yk_dispatcher_settle(scheduler->stations[i].dispatcher, start + COMMAND_PATIENCE);
}

void yk_pause_end_later(yk_scheduler *scheduler) {
  pause_until(scheduler, uv_hrtime() + PAUSE_LENGTH);
}

void yk_pause_yield(yk_scheduler *scheduler) {
  if (scheduler->paused_until && is_exiting)
    pause_until(scheduler, 0);
}
