// A turn of the engine, by the loop or a visitor. It never blocks, and works for a short time.
#include "scheduler/engine/steps/steps.h"

void (*yk_check_invariants)(const yk_engine *engine, const char *step);

static void check(const yk_engine *engine, const char *step) {
  if (yk_check_invariants)
    yk_check_invariants(engine, step);
}

static void settle(yk_engine *engine) {
  if (engine->operations.retirable.first) {
    yk_retire_all(engine);
    check(engine, "retire");
  }
  if (engine->needs_rewind) {
    yk_rewind(engine);
    check(engine, "rewind");
  }
}

static void hear_device(yk_engine *engine, size_t device) {
  if (engine->machine->is_lost[device])
    return;
  const yk_progress_list *news;
  yk_fault fault;
  bool has_fault = yk_dispatcher_take(engine->machine->dispatchers[device], &news, &fault);
  YK_EACH (progress, *news)
    yk_dispatch_complete(engine, device, progress);
  check(engine, "complete");
  if (has_fault) {
    yk_retire_all(engine);
    yk_fault_handle(engine, device, &fault);
    yk_error_clear(&fault.error);
    settle(engine);
  }
}

// A visitor sends the batches itself.
static void dispatch(yk_engine *engine, size_t device) {
  yk_device_state *state = &engine->devices[device];
  yk_dispatch(engine, device);
  state->awaits_members =
      state->fuser && yk_fuser_end_turn(state->fuser, engine->waiters || engine->operations.reads ||
                                                          yk_turn_needs_news(engine));
  if (state->awaits_members) {
    if (!state->held_count || !engine->is_visited)
      yk_dispatcher_remind(engine->machine->dispatchers[device]);
    state->held_count = state->batch_count;
  }
  engine->has_work_left |=
      !engine->is_visited && !yk_dispatch_send(engine, device, YK_DELIVERY_ATTENDED);
}

static void start_work(yk_engine *engine) {
  // What retires at once may let more go on.
  size_t limit = YK_MIN(YK_MAX(engine->operations.count, YK_NODES_TO_START), YK_NODES_PER_TURN);
  for (size_t done = 0, step = 1; step && done < limit; done += step) {
    step = yk_jobs_advance(engine, limit - done);
    check(engine, "issue");
    settle(engine);
    step = engine->jobs.runnable.first ? step : 0;
  }
  for (size_t i = 0; i < engine->machine->count; i++)
    dispatch(engine, i);
  for (size_t i = 0; engine->machine->count > 1 && i < engine->machine->count; i++)
    if (yk_steal_for(engine, i))
      dispatch(engine, i);
  check(engine, "dispatch");
}

void yk_turn_publish(yk_engine *engine) {
  yk_busyness busyness = engine->operations.sent || engine->has_work_left ||
                                 engine->jobs.planning || engine->operations.copying
                             ? YK_WORKING
                         : engine->operations.working ? YK_IN_FUNCTIONS
                                                      : YK_IDLE;
  yk_activity_observe(engine);
  if (busyness == engine->busyness && !engine->jobs.ended && !engine->loop->has_news)
    return;
  yk_lock(&engine->loop->monitor);
  engine->busyness = busyness;
  engine->submitted_jobs -= engine->jobs.ended;
  engine->jobs.ended = 0;
  engine->has_jobs = engine->submitted_jobs || engine->jobs.planning;
  if (engine->loop->has_news)
    engine->loop->has_news = engine->loop->inbox.first || engine->loop->is_nudged;
  if (!engine->has_jobs && !engine->loop->has_news)
    yk_wake_all(&engine->loop->monitor);
  yk_unlock(&engine->loop->monitor);
}

bool yk_turn_needs_news(const yk_engine *engine) {
  const yk_operation_lists *operations = &engine->operations;
  return operations->count >
             operations->sent + operations->working + operations->holds + operations->reads ||
         engine->jobs.calling_back || engine->jobs.deferred.first || engine->has_work_left;
}

void yk_turn(yk_engine *engine) {
  engine->now = uv_hrtime();
  engine->is_late = engine->unattended_end && engine->now > engine->unattended_end;
  if (engine->is_late)
    yk_counters_rest(engine->counters, engine->unattended_end);
  engine->unattended_end = 0;
  bool was_busy = engine->operations.sent;
  size_t were_working = engine->operations.working;
  yk_open_job_admit(engine);
  if (yk_loop_read_inbox(engine->loop))
    yk_jobs_resume_deferred(engine);
  check(engine, "admit");
  was_busy |= engine->operations.working < were_working;
  for (size_t i = 0; i < engine->machine->count; i++)
    hear_device(engine, i);
  settle(engine);
  if (engine->options->device_timeout > 0) {
    yk_faults_check_silence(engine);
    settle(engine);
  }
  bool may_start = !engine->paused_until || engine->now >= engine->paused_until;
  engine->has_work_left = false;
  if (may_start)
    start_work(engine);
  for (size_t i = 0; !may_start && i < engine->machine->count; i++)
    engine->devices[i].awaits_members = false;
  if (!engine->operations.sent && (engine->is_broken ? !engine->operations.working : was_busy))
    yk_jobs_resume_deferred(engine);
  engine->has_work_left |= (may_start && engine->jobs.runnable.first) ||
                           engine->operations.retirable.first || engine->needs_rewind;
}
