#include "scheduler/engine/steps/steps.h"

// An operation that has started follows only others that have, so those that stay are a beginning
// of the program. Entered over a copy of what is valid, they give the scoreboards as if the rest
// had never been issued.

static void drop_waiting(yk_engine *engine) {
  YK_LIST_EACH (operation, engine->operations.all, yk_operation, item) {
    size_t kept = 0;
    YK_EACH (edge, operation->successors)
      if (edge->operation->state != YK_OPERATION_WAITING)
        operation->successors.items[kept++] = *edge;
    operation->successors.count = kept;
  }
  YK_LIST_EACH (operation, engine->operations.all, yk_operation, item) {
    if (operation->state != YK_OPERATION_WAITING)
      continue;
    yk_job *job = operation->job;
    uint8_t *state = &job->node_states[operation->node];
    if (!operation->transfer.data && !operation->is_join && *state == YK_NODE_ISSUED) {
      *state = YK_NODE_UNISSUED;
      job->cursor = 0;
    }
    yk_operation_free(operation);
  }
  for (size_t i = 0; i < engine->machine->count; i++) {
    engine->devices[i].unpacked.count = 0;
    for (int queue = 0; queue < YK_QUEUE_COUNT; queue++)
      engine->devices[i].queues[queue].ready.count = 0;
  }
}

// An eviction's transfer may be of data that no job uses.
static bool reset_scoreboards(yk_engine *engine) {
  uint64_t stamp = ++engine->rewinds;
  bool done = true;
  YK_LIST_EACH (job, engine->jobs.all, yk_job, item)
    for (size_t i = 0; i < job->use_count; i++)
      done = done && yk_scoreboard_reset(job->uses[i].data, stamp);
  YK_LIST_EACH (operation, engine->operations.all, yk_operation, item)
    done = done && yk_scoreboard_reset(operation->transfer.data, stamp) &&
           (operation->state == YK_OPERATION_WAITING || yk_edges_reenter(operation));
  return done;
}

void yk_rewind(yk_engine *engine) {
  if (!engine->is_broken)
    yk_depend_on(engine, reset_scoreboards(engine));
  drop_waiting(engine);
  engine->needs_rewind = false;
  for (size_t i = 0; i < engine->machine->count && !engine->is_broken; i++)
    if (!engine->devices[i].packing_uploads)
      yk_depend_on(engine, yk_capacity_settle(engine->memory, i));
  YK_LIST_EACH (job, engine->jobs.all, yk_job, item)
    yk_job_leave_queues(job);
  YK_LIST_EACH (job, engine->jobs.all, yk_job, item) {
    job->is_screened = job->wants_new_plan = false;
    if (job->phase != YK_JOB_POSTPONED)
      yk_job_join_queues(job);
    yk_job_wake(job);
  }
}
