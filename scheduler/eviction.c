#include "scheduler/eviction.h"

#include "scheduler/fetch.h"
#include "scheduler/replica.h"

#include <inttypes.h>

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

// Afterwards the victim is gone, or is leaving. False when out of memory.
static bool dismiss(yk_job *job, yoke_node node, yk_replica *victim) {
  yk_data *data = victim->data;
  struct survey survey = {.victim = victim};
  bool done = yk_region_map_visit(&data->scoreboard, victim->region, note_sole, &survey);
  YK_EACH (piece, survey.sole)
    done = done && yk_fetch(job, node, data, *piece, &data->home);
  if (done && survey.sole.count)
    yk_replica_mark_leaving(victim);
  else if (done)
    done = yk_replica_remove(victim);
  free(survey.sole.items);
  return done;
}

static bool is_among(const yk_replica *replica, yk_replica *const *replicas, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (replicas[i] == replica)
      return true;
  return false;
}

yoke_status yk_evict(yk_job *job, yoke_node node, size_t device, uint64_t wanted,
                     yk_replica *const *needed, size_t needed_count) {
  yk_station *station = &job->scheduler->stations[device];
  uint64_t before = station->used_bytes, capacity = station->context->memory_bytes;
  bool done = true;
  YK_LIST_EACH (replica, station->idle_replicas, yk_replica, item) {
    if (!done || capacity - station->used_bytes + station->leaving_bytes >= wanted)
      break;
    if (!is_among(replica, needed, needed_count))
      done = dismiss(job, node, replica);
  }
  // The node's own copies may be wider than it needs.
  if (done && station->used_bytes == before && !station->busy_replicas &&
      station->idle_replicas.first)
    done = dismiss(job, node, YK_CONTAINER(station->idle_replicas.first, yk_replica, item));
  if (yk_depend_on(job->scheduler, done) && station->used_bytes < before)
    return YOKE_OK;
  if (done && !station->busy_replicas)
    return YK_FAIL(YOKE_ERROR_MEMORY, "it needs %" PRIu64 " bytes, and the limit is %" PRIu64,
                   wanted, capacity);
  station->is_short = true;
  yk_job_defer(job);
  return YOKE_PENDING;
}
