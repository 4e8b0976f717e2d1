// What holds of the engine between its steps. Only tests and debug builds link this, and it aborts.
#include "scheduler/engine/steps/steps.h"

#include <stdio.h>
#include <stdlib.h>

enum {
  VISITS_PER_STEP =
      256 // A state with more objects is checked less often, so that the cost is linear.
};

static _Thread_local const char *step;
static _Thread_local int64_t credit;

#define REQUIRE(condition, statement) ((condition) ? (void)0 : violate(statement, __LINE__))

static void violate(const char *statement, int line) {
  fprintf(stderr, "yoke: after the step '%s' it is not true that %s (%s:%d)\n", step, statement,
          __FILE__, line);
  abort();
}

// What the operations in flight add up to, on one device.
typedef struct device_sums {
  size_t open, sent, clocked, copy_uses;
  uint32_t slots;
} device_sums;

static void count_use(const yk_replica *replica, device_sums *sums) {
  if (!replica || replica->device == YK_ON_HOST)
    return;
  REQUIRE(replica->users, "an operation's replicas count it as a user");
  sums[replica->device].copy_uses += replica->place == replica;
}

static void check_operation(const yk_operation *operation, device_sums *sums) {
  REQUIRE(operation->serial && operation->job->phase == YK_JOB_RUNNING,
          "operations in flight belong to running jobs");
  REQUIRE(operation->state == YK_OPERATION_WAITING || !operation->blockers,
          "nothing starts while it is blocked");
  YK_EACH (edge, operation->successors) {
    const yk_operation *next = edge->operation;
    REQUIRE(next->serial && next->unretired, "nothing retires before its predecessors");
    REQUIRE(
        next->state == YK_OPERATION_WAITING || (edge->is_chained && operation->sequence),
        "an operation starts before its predecessor retires only if that was sent to its device");
  }
  YK_EACH (replica, operation->replicas) {
    REQUIRE(!*replica || (*replica)->device == operation->device,
            "a launch's replicas are on its device");
    count_use(*replica, sums);
  }
  count_use(operation->transfer.from, sums);
  count_use(operation->transfer.to, sums);
  if (operation->device == YK_ON_HOST)
    return;
  device_sums *own = &sums[operation->device];
  uint32_t slot = operation->slot < 0 ? 0 : 1u << operation->slot;
  REQUIRE(!(own->slots & slot), "a staging slot has one transfer");
  own->slots |= slot;
  own->open++;
  own->clocked += operation->state == YK_OPERATION_SENT && operation->is_clocked;
  own->sent += operation->state == YK_OPERATION_SENT;
}

static void check_queue(const yk_queue *queue) {
  uint64_t sequence = queue->completed_count;
  YK_LIST_EACH (operation, queue->sent, yk_operation, task.item)
    REQUIRE(operation->state == YK_OPERATION_SENT && operation->sequence == ++sequence,
            "a queue lists its commands in the order that they were sent");
  REQUIRE(sequence == queue->sent_count && sequence - queue->completed_count <= YK_QUEUE_DEPTH,
          "a queue counts its commands, and is never too deep");
  YK_EACH (entry, queue->ready) {
    const yk_operation *operation = entry->item;
    REQUIRE(operation->state == YK_OPERATION_WAITING && !operation->blockers,
            "what is ready has not started, and may");
  }
}

static void check_pool(const yk_pool *pool, size_t copy_uses) {
  uint64_t bytes[2] = {0};
  size_t busy = 0, users = 0;
  for (int is_leaving = 0; is_leaving < 2; is_leaving++)
    YK_LIST_EACH (copy, *(is_leaving ? &pool->leaving : &pool->copies), yk_replica, item) {
      REQUIRE(copy->is_leaving == is_leaving, "a copy is on the list that it says");
      bytes[is_leaving] += copy->storage->size;
      busy += copy->users > 0;
      users += copy->users;
      credit--;
    }
  REQUIRE(pool->used_bytes == bytes[0] + bytes[1] && pool->leaving_bytes == bytes[1],
          "a pool's sums are those of its copies");
  REQUIRE(pool->busy_replicas == busy && users == copy_uses,
          "only operations in flight keep copies busy");
}

static bool is_valid_there(void *data, yoke_region piece, yk_marks *marks) {
  credit--;
  YK_EACH (mark, *marks)
    if (!yk_region_map_has(&((yk_data *)data)->valid, piece, mark->place))
      return false;
  return true;
}

static void check_job(const yk_job *job) {
  size_t blocked = 0;
  for (const yk_use *use = job->uses; use < job->uses + job->use_count; use++, credit--) {
    blocked += job->is_queued && use->own && use->item.previous;
    if (use->data && !job->engine->operations.all.first)
      REQUIRE(yk_region_map_visit(&use->data->scoreboard, yk_range(0, use->data->size),
                                  is_valid_there, use->data),
              "with nothing in flight, bytes are valid wherever the scoreboard expects them");
  }
  REQUIRE(job->blocked == blocked, "a job counts the queues in which it is not first");
  REQUIRE(job->phase != YK_JOB_ENDED && job->cursor <= job->graph->nodes.count,
          "a listed job has not ended");
  REQUIRE(job->phase != YK_JOB_POSTPONED || !job->is_queued, "a postponed job is in no queue");
  REQUIRE(!job->is_refused || !job->has_written, "a refused job has written nothing");
}

// Nothing is promised between a fault and its rewind, or once memory has run out.
static void check_engine(const yk_engine *engine, const char *last_step) {
  credit = YK_MIN(credit + VISITS_PER_STEP, VISITS_PER_STEP);
  if (credit <= 0 || engine->needs_rewind || engine->is_broken)
    return;
  step = last_step;
  REQUIRE(!engine->memory->transfers.count, "every listed transfer has become an operation");
  device_sums sums[YOKE_MAX_DEVICES] = {0};
  size_t open = 0, holds = 0, calling_back = 0, edges = 0, sent = 0, planning = 0, postponed = 0;
  YK_LIST_EACH (operation, engine->operations.all, yk_operation, item) {
    check_operation(operation, sums);
    open++;
    holds += operation->job->hold == operation && operation->state == YK_OPERATION_WORKING;
    edges += operation->successors.count - operation->unretired;
    credit -= 1 + (int64_t)operation->successors.count;
  }
  REQUIRE(open == engine->operations.count && holds == engine->operations.holds,
          "the engine counts its operations and its holds");
  REQUIRE(!edges, "operations count their predecessors");
  YK_LIST_EACH (job, engine->jobs.all, yk_job, item) {
    check_job(job);
    open -= job->open_operations;
    calling_back += yk_job_calls_back(job) && !job->has_result;
    planning += job->phase == YK_JOB_PLANNING;
    postponed += job->phase == YK_JOB_POSTPONED;
    credit--;
  }
  REQUIRE(calling_back == engine->jobs.calling_back,
          "the engine counts the jobs that will call back");
  REQUIRE(!open, "jobs count their operations");
  REQUIRE(planning + engine->jobs.planning_sequences == engine->jobs.planning &&
              postponed == engine->jobs.postponed.count,
          "the engine counts its jobs");
  for (size_t i = 0; i < engine->machine->count; i++) {
    const yk_device_state *state = &engine->devices[i];
    REQUIRE(state->open_operations == sums[i].open && state->sent_operations == sums[i].sent &&
                state->busy_slots == sums[i].slots,
            "a device counts its operations and their slots");
    REQUIRE(state->clocked == sums[i].clocked, "a device counts the commands that the host times");
    REQUIRE(state->held_count <= state->batch_count && state->batch_count <= state->sent_operations,
            "what is held back is in the batch, and counts as sent");
    REQUIRE(!engine->machine->is_lost[i] || !sums[i].sent, "a lost device has no commands");
    for (int queue = 0; queue < YK_QUEUE_COUNT; queue++)
      check_queue(&state->queues[queue]);
    check_pool(&engine->memory->pools[i], sums[i].copy_uses);
    sent += sums[i].sent;
  }
  REQUIRE(sent == engine->operations.sent, "the engine counts what has been sent");
}

__attribute__((constructor)) static void install(void) {
  yk_check_invariants = check_engine;
}
