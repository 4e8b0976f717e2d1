#include "scheduler/capacity.h"

#include "scheduler/replica.h"

#include <inttypes.h>

// Finding the limit again costs a refusal and a rewind or two.
#define LIFE (10000 * YK_MILLISECOND)

static bool is_used_by(const yk_operation *operation, const yk_replica *replica) {
  YK_EACH (used, operation->replicas)
    if (*used == replica)
      return true;
  return operation->transfer.from == replica || operation->transfer.to == replica;
}

// Of the copies on a device, in bytes.
typedef struct usage {
  uint64_t proven, needed, needed_and_proven;
} usage;

static void add_copies(const yk_list *copies, const yk_operation *refused, usage *sums) {
  YK_LIST_EACH (replica, *copies, yk_replica, item) {
    uint64_t size = replica->storage->size, needed = is_used_by(refused, replica) ? size : 0;
    sums->proven += replica->is_proven ? size : 0;
    sums->needed += needed;
    sums->needed_and_proven += replica->is_proven ? needed : 0;
  }
}

// What the driver has given so far is taken to be all there is. If it wants more for copies that it
// has made already, half of the others go.
static uint64_t estimate(usage sums) {
  return sums.needed > sums.needed_and_proven ? YK_MAX(sums.proven, sums.needed)
                                              : (sums.proven + sums.needed) / 2;
}

bool yk_capacity_learn(const yk_operation *refused) {
  yk_scheduler *scheduler = refused->job->scheduler;
  yk_station *station = &scheduler->stations[refused->device];
  usage sums = {0};
  add_copies(&station->copies, refused, &sums);
  add_copies(&station->leaving, refused, &sums);
  if (!sums.needed)
    return false;
  // One refusal may be a passing one. From the second on, what was asked for is too much.
  uint64_t asked = sums.proven + sums.needed - sums.needed_and_proven;
  station->capacity_bound = refused->job->serial > station->capacity_through
                                ? station->context->memory_bytes
                                : YK_MIN(station->capacity_bound, asked - 1);
  station->capacity = YK_MIN(estimate(sums), station->capacity_bound);
  station->capacity_through = scheduler->job_serial;
  station->capacity_expiry = uv_hrtime() + LIFE;
  station->is_shrinking = true;
  scheduler->capacity_changes++;
  yk_log_write(scheduler->log, YOKE_LOG_INFO, "%s: trying again within %" PRIu64 " bytes",
               yk_station_name(scheduler, refused->device).text, station->capacity);
  return true;
}

static void remove_unproven(yk_scheduler *scheduler, yk_list *copies) {
  YK_LIST_EACH (replica, *copies, yk_replica, item)
    if (!replica->is_proven && !replica->users)
      yk_depend_on(scheduler, yk_replica_remove(replica));
}

void yk_capacity_settle(yk_scheduler *scheduler) {
  for (size_t i = 0; i < scheduler->station_count; i++) {
    yk_station *station = &scheduler->stations[i];
    if (!station->is_shrinking || station->packing_uploads || scheduler->is_broken)
      continue;
    station->is_shrinking = false;
    remove_unproven(scheduler, &station->copies);
    remove_unproven(scheduler, &station->leaving);
    yk_replicas_drop_spares(station);
  }
}

void yk_capacity_allow(const yk_job *job, size_t device, uint64_t needed_bytes) {
  yk_station *station = &job->scheduler->stations[device];
  uint64_t bound = job->serial > station->capacity_through ? station->context->memory_bytes
                                                           : station->capacity_bound;
  station->capacity = YK_MAX(station->capacity, YK_MIN(needed_bytes, bound));
}

void yk_capacity_expire(const yk_job *job) {
  yk_scheduler *scheduler = job->scheduler;
  for (size_t i = 0; i < scheduler->station_count; i++) {
    yk_station *station = &scheduler->stations[i];
    if (station->capacity < station->context->memory_bytes &&
        job->serial > station->capacity_through && uv_hrtime() > station->capacity_expiry) {
      station->capacity = station->context->memory_bytes;
      scheduler->capacity_changes++;
    }
  }
}
