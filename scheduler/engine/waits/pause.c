#include "scheduler/engine/waits/waits.h"

static _Thread_local bool is_exiting;

static yk_busyness busyness_of(yk_engine *engine) {
  bool is_building = !yk_workers_drain(&engine->compiler->builders, 0);
  yk_lock(&engine->loop->monitor);
  yk_busyness busyness = is_building || engine->loop->has_news ? YK_WORKING : engine->busyness;
  yk_unlock(&engine->loop->monitor);
  return busyness;
}

// Storage that is kept for reuse would be freed by a timer, which may run out during the exit.
bool yk_pause_is_needed(yk_engine *engine) {
  if (engine->memory->recycles || busyness_of(engine) != YK_IDLE)
    return true;
  yk_lock(&engine->loop->monitor);
  bool has_jobs = engine->submitted_jobs;
  yk_unlock(&engine->loop->monitor);
  return has_jobs || !yk_workers_drain(&engine->callbacks, 0);
}

// Until `patience` after `*start`, which moves on while builds last, up to `latest_start`.
static void await_stillness(yk_engine *engine, uint64_t function_patience, uint64_t *start,
                            uint64_t latest_start, uint64_t patience) {
  for (uint64_t now, moved = uv_hrtime(); (now = uv_hrtime()) < *start + patience; uv_sleep(1)) {
    if (!yk_workers_drain(&engine->compiler->builders, 0))
      *start = YK_MIN(now, latest_start);
    yk_busyness busyness = busyness_of(engine);
    moved = busyness == YK_WORKING ? now : moved;
    if (busyness == YK_IDLE || (busyness == YK_IN_FUNCTIONS && now - moved >= function_patience))
      return;
  }
}

static void pause_until(yk_engine *engine, uint64_t end) {
  engine->paused_until = end;
  yk_post(engine->loop, NULL, NULL);
}

void yk_pause_begin(yk_engine *engine, uint64_t start) {
  engine->has_seen_exit = is_exiting = true;
  uint64_t latest_start = start + YK_EXIT_BUILD_PATIENCE;
  await_stillness(engine, YK_FUNCTION_PATIENCE, &start, latest_start, YK_EXIT_WORK_PATIENCE);
  pause_until(engine, YK_NEVER);
  await_stillness(engine, 0, &start, latest_start, YK_EXIT_COMMAND_PATIENCE);
  yk_machine_settle(engine->machine, start + YK_EXIT_COMMAND_PATIENCE);
}

void yk_pause_end_later(yk_engine *engine) {
  pause_until(engine, uv_hrtime() + YK_EXIT_PAUSE);
}

void yk_pause_yield(yk_engine *engine) {
  if (engine->paused_until && is_exiting)
    pause_until(engine, 0);
}
