#include "scheduler/eviction.h"

#include "scheduler/fetch.h"
#include "scheduler/replica.h"

#include <inttypes.h>

// The room kept clear is that for a few more nodes, within these fractions of the memory.
enum {
  NODES_AHEAD = 3,
  LEAST_AHEAD = 32,
  LEAST_AHEAD_WITH_REUSE = 8,
  MOST_AHEAD = 4,
  BATCH = 64 // Ranking is dear, so this fraction more is chosen each time.
};

struct survey {
  const yk_replica *victim;
  YK_ARRAY(yoke_region) sole; // The pieces that have no other copy.
};

static bool note_sole(void *context, yoke_region piece, yk_marks *marks) {
  struct survey *survey = context;
  bool is_held = false;
  for (size_t i = 0; i < marks->count && marks->items[i].place; i++) {
    if (marks->items[i].place == survey->victim)
      is_held = true;
    else if (yk_mark_is_copy(survey->victim->data->scheduler, &marks->items[i]))
      return true;
  }
  return !is_held || YK_PUSH(survey->sole, piece);
}

// This and the like below give false when out of memory.
static bool dismiss(const yk_claim *claim, yk_replica *victim) {
  yk_data *data = victim->data;
  struct survey survey = {.victim = victim};
  bool is_dead = data->is_temporary && !data->queue.first && !victim->users;
  bool done = is_dead || yk_region_map_visit(&data->scoreboard, victim->region, note_sole, &survey);
  YK_EACH (piece, survey.sole)
    done = done && yk_fetch(claim->job, claim->node, data, *piece, &data->home);
  yk_replica_set_leaving(victim, true);
  free(survey.sole.items);
  return done;
}

static yk_station *station_of(const yk_claim *claim) {
  return &claim->job->scheduler->stations[claim->device];
}

// Whether that many bytes are free once the `coming` ones are.
static bool has_room(const yk_station *station, uint64_t coming, uint64_t wanted) {
  return yk_free_bytes(station) + (int64_t)coming >= (int64_t)wanted;
}

bool yk_claim_has(const yk_claim *claim, const yk_replica *replica) {
  for (size_t i = 0; i < claim->count; i++)
    if (claim->replicas[i] == replica)
      return true;
  return false;
}

static bool is_tight(const yk_claim *claim) {
  return claim->job->plan->lifetimes.tight >> claim->device & 1;
}

// How many nodes from now, or SIZE_MAX if the job's plan does not say.
static size_t distance_to_use(const yk_job *job, const yk_replica *replica) {
  size_t now = job->cursor + (replica->next_use.job == job->serial ? 0 : job->recipe->nodes.count);
  return replica->next_use.history == job->history && replica->next_use.position >= now
             ? replica->next_use.position - now
             : SIZE_MAX;
}

// Until `wanted` bytes are free or on their way, or, if they are not needed now, about that many.
static bool choose_by_next_use(const yk_claim *claim, uint64_t wanted, bool is_needed) {
  const yk_station *station = station_of(claim);
  if (has_room(station, station->leaving_bytes, wanted))
    return true;
  yk_heap ranking = {0};
  bool done = true;
  uint64_t age = 0;
  YK_LIST_EACH (replica, station->copies, yk_replica, item) {
    size_t distance = distance_to_use(claim->job, replica);
    if (!yk_claim_has(claim, replica) && (distance != SIZE_MAX || !replica->users))
      done = done &&
             yk_heap_push(&ranking, distance == SIZE_MAX ? age++ : UINT64_MAX - distance, replica);
  }
  while (done && ranking.count) {
    yk_replica *victim = yk_heap_pop(&ranking);
    uint64_t coming = station->leaving_bytes;
    if ((!is_needed || has_room(station, coming, wanted)) &&
        has_room(station, coming + victim->storage->size / 2, wanted + station->capacity / BATCH))
      break;
    done = dismiss(claim, victim);
  }
  free(ranking.items);
  return done;
}

// Those that are leaving already count for `coming` bytes.
static bool choose_idle(const yk_claim *claim, uint64_t wanted, uint64_t coming) {
  const yk_station *station = station_of(claim);
  YK_LIST_EACH (replica, station->copies, yk_replica, item) {
    if (has_room(station, coming, wanted))
      break;
    if (replica->users || yk_claim_has(claim, replica))
      continue;
    coming += replica->storage->size;
    if (!dismiss(claim, replica))
      return false;
  }
  return true;
}

static bool free_leaving(const yk_claim *claim, uint64_t wanted) {
  const yk_station *station = station_of(claim);
  for (yk_replica *next; !has_room(station, 0, wanted) &&
                         (next = YK_CONTAINER(station->leaving.first, yk_replica, item)) &&
                         !next->users;)
    if (!dismiss(claim, next) || (!next->users && !yk_replica_remove(next)))
      return false;
  return true;
}

bool yk_devices_are_still(const yk_scheduler *scheduler) {
  bool is_moving = scheduler->sent_operations;
  for (const yk_station *station = scheduler->stations;
       station < scheduler->stations + scheduler->station_count; station++) {
    is_moving |= station->busy_slots || station->unpacked.count;
    for (int lane = 0; lane < YK_LANE_COUNT; lane++)
      is_moving |= station->queues[lane].ready.count > 0;
  }
  return !is_moving;
}

static bool make_room(const yk_claim *claim, uint64_t wanted) {
  const yk_station *station = station_of(claim);
  uint64_t before = station->used_bytes;
  for (size_t i = 0; i < claim->count; i++)
    if (claim->replicas[i])
      yk_replica_set_leaving(claim->replicas[i], false);
  if (!(is_tight(claim) ? choose_by_next_use(claim, wanted, true)
                        : choose_idle(claim, wanted, station->leaving_bytes)) ||
      !free_leaving(claim, wanted))
    return false;
  if (station->used_bytes == before && yk_devices_are_still(claim->job->scheduler) &&
      !(choose_idle(claim, wanted, 0) && free_leaving(claim, wanted)))
    return false;
  // The node's own copies may be wider than it needs.
  yk_replica *own = YK_CONTAINER(station->copies.first, yk_replica, item);
  return station->used_bytes < before || station->busy_replicas || !own ||
         (dismiss(claim, own) && free_leaving(claim, wanted));
}

yoke_status yk_evict(const yk_claim *claim, uint64_t wanted) {
  yk_station *station = station_of(claim);
  uint64_t before = station->used_bytes;
  bool done = yk_depend_on(claim->job->scheduler, make_room(claim, wanted));
  if (done && station->used_bytes < before)
    return YOKE_OK;
  if (done && !station->busy_replicas) {
    bool is_learnt = station->capacity < station->context->memory_bytes;
    return YK_FAIL(YOKE_ERROR_MEMORY, "it needs %" PRIu64 " bytes, and %s%s %" PRIu64, wanted,
                   is_learnt ? yk_error_message(&station->last_refusal) : "",
                   is_learnt ? ", which leaves at most" : "the limit is", station->capacity);
  }
  station->is_short = true;
  yk_job_defer(claim->job);
  return YOKE_PENDING;
}

void yk_eviction_note(const yk_claim *claim) {
  const yk_job *job = claim->job;
  if (!is_tight(claim) && !station_of(claim)->leaving.first)
    return;
  bool knows_uses = is_tight(claim) && job->plan->schedule.device[claim->node] == claim->device;
  size_t first_arg = job->recipe->nodes.items[claim->node].first_arg;
  for (size_t i = 0; i < claim->count; i++) {
    yk_replica *replica = claim->replicas[i];
    if (!replica)
      continue;
    yk_replica_set_leaving(replica, false);
    replica->next_use.history = knows_uses ? job->history : NULL;
    replica->next_use.job = job->serial;
    replica->next_use.position = knows_uses ? job->plan->lifetimes.next_uses[first_arg + i] : 0;
  }
}

void yk_evict_ahead(const yk_claim *claim, uint64_t bytes) {
  uint64_t memory = station_of(claim)->capacity;
  bool reuses = claim->job->plan->lifetimes.reusing >> claim->device & 1;
  uint64_t wanted =
      YK_MIN(YK_MAX(NODES_AHEAD * bytes, memory / (reuses ? LEAST_AHEAD_WITH_REUSE : LEAST_AHEAD)),
             memory / MOST_AHEAD);
  if (is_tight(claim))
    yk_depend_on(claim->job->scheduler, choose_by_next_use(claim, wanted, false));
}
