#include "scheduler/rewind.h"

#include "scheduler/capacity.h"
#include "scheduler/scoreboard.h"

// An operation that has started follows only others that have, so those that stay are a beginning
// of the program. Entered over a copy of the ledgers, they give the scoreboards as if the rest had
// never been issued.

static void drop_waiting(yk_scheduler *scheduler) {
  YK_LIST_EACH (operation, scheduler->operations, yk_operation, item) {
    size_t kept = 0;
    YK_EACH (edge, operation->successors)
      if (edge->operation->state != YK_OPERATION_WAITING)
        operation->successors.items[kept++] = *edge;
    operation->successors.count = kept;
  }
  YK_LIST_EACH (operation, scheduler->operations, yk_operation, item) {
    if (operation->state != YK_OPERATION_WAITING)
      continue;
    yk_job *job = operation->job;
    uint8_t *state = &job->node_states.items[operation->node];
    if (!operation->transfer.data && !operation->is_join && *state == YK_NODE_ISSUED) {
      *state = YK_NODE_UNISSUED;
      job->cursor = 0;
    }
    yk_operation_free(operation);
  }
  for (size_t i = 0; i < scheduler->station_count; i++) {
    scheduler->stations[i].unpacked.count = 0;
    for (int lane = 0; lane < YK_LANE_COUNT; lane++)
      scheduler->stations[i].queues[lane].ready.count = 0;
  }
}

static bool reset_scoreboard(yk_data *data, uint64_t stamp) {
  yk_region_map fresh;
  if (!data || data->rewound == stamp)
    return true;
  if (!yk_region_map_clone(&data->ledger, &fresh))
    return false;
  yk_region_map_destroy(&data->scoreboard);
  data->scoreboard = fresh;
  yk_accesses_clear(&data->accesses);
  data->rewound = stamp;
  return true;
}

// An eviction's transfer may be of data that no job uses.
static bool reset_scoreboards(yk_scheduler *scheduler) {
  uint64_t stamp = ++scheduler->rewinds;
  bool done = true;
  YK_LIST_EACH (job, scheduler->jobs, yk_job, item)
    for (size_t i = 0; i < job->use_count; i++)
      done = done && reset_scoreboard(job->uses[i].data, stamp);
  YK_LIST_EACH (operation, scheduler->operations, yk_operation, item)
    done = done && reset_scoreboard(operation->transfer.data, stamp) &&
           (operation->state == YK_OPERATION_WAITING || yk_scoreboard_reenter(operation));
  return done;
}

void yk_rewind(yk_scheduler *scheduler) {
  if (!scheduler->is_broken)
    yk_depend_on(scheduler, reset_scoreboards(scheduler));
  drop_waiting(scheduler);
  scheduler->needs_rewind = false;
  yk_capacity_settle(scheduler);
  YK_LIST_EACH (job, scheduler->jobs, yk_job, item)
    yk_job_leave_queues(job);
  YK_LIST_EACH (job, scheduler->jobs, yk_job, item) {
    job->is_screened = job->wants_new_plan = false;
    if (job->phase != YK_JOB_POSTPONED)
      yk_job_join_queues(job);
    yk_job_poke(job);
  }
}
