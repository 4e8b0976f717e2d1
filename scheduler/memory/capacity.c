#include "scheduler/memory/capacity.h"

#include "base/tuning.h"
#include "scheduler/memory/pool.h"
#include "scheduler/memory/replica.h"

#include <inttypes.h>

// Of the copies on a device, in bytes.
typedef struct usage {
  uint64_t proven, needed, needed_and_proven;
} usage;

static void add_copies(const yk_list *copies, yk_replica *const *used, size_t count, usage *sums) {
  YK_LIST_EACH (replica, *copies, yk_replica, item) {
    uint64_t size = replica->storage->size, needed = 0;
    for (size_t i = 0; i < count; i++)
      needed = used[i] == replica ? size : needed;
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

// Returns whether a view was refused, as of memory that is read-only. Its buffer then gets copies.
static bool review_storage(yk_replica *const *replicas, size_t count, bool *lacks_memory) {
  bool lacks_view = false;
  for (yk_replica *const *each = replicas; each < replicas + count; each++) {
    yk_replica *replica = *each;
    if (!replica || !replica->storage || !replica->storage->is_refused)
      continue;
    replica->storage->is_refused = false;
    bool is_view = replica->place != replica;
    replica->data->sets[replica->device].has_no_views |= is_view;
    *(is_view ? &lacks_view : lacks_memory) = true;
  }
  return lacks_view;
}

bool yk_capacity_learn(yk_memory *memory, size_t device, yk_replica *const *replicas, size_t count,
                       bool may_evict, uint64_t job, uint64_t latest_job) {
  yk_pool *pool = &memory->pools[device];
  bool lacks_memory = pool->last_refusal.status == YOKE_ERROR_MEMORY;
  if (count && review_storage(replicas, count, &lacks_memory))
    return true;
  usage sums = {0};
  add_copies(&pool->copies, replicas, count, &sums);
  add_copies(&pool->leaving, replicas, count, &sums);
  if (!lacks_memory || !may_evict || !sums.needed)
    return false;
  // One refusal may be a passing one. From the second on, what was asked for is too much.
  uint64_t asked = sums.proven + sums.needed - sums.needed_and_proven;
  pool->capacity_bound = job > pool->capacity_through
                             ? memory->machine->contexts[device]->memory_bytes
                             : YK_MIN(pool->capacity_bound, asked - 1);
  pool->capacity = YK_MIN(estimate(sums), pool->capacity_bound);
  pool->capacity_through = latest_job;
  pool->capacity_expiry = uv_hrtime() + YK_CAPACITY_LIFE;
  pool->is_shrinking = true;
  memory->capacity_changes++;
  yk_log_write(memory->machine->log, YOKE_LOG_INFO, "%s: trying again within %" PRIu64 " bytes",
               yk_device_name(memory->machine, (int)device).text, pool->capacity);
  return true;
}

static bool remove_unproven(yk_list *copies) {
  bool done = true;
  YK_LIST_EACH (replica, *copies, yk_replica, item)
    done = done && (replica->is_proven || replica->users || yk_replica_remove(replica));
  return done;
}

// Removes the copies that the driver has given no memory.
bool yk_capacity_settle(yk_memory *memory, size_t device) {
  yk_pool *pool = &memory->pools[device];
  bool done =
      !pool->is_shrinking || (remove_unproven(&pool->copies) && remove_unproven(&pool->leaving));
  if (pool->is_shrinking)
    yk_pool_drop_spares(memory, device);
  pool->is_shrinking = false;
  return done;
}

void yk_capacity_allow(const yk_bind_request *request, uint64_t needed_bytes) {
  yk_pool *pool = &request->memory->pools[request->device];
  uint64_t bound = request->job > pool->capacity_through
                       ? request->memory->machine->contexts[request->device]->memory_bytes
                       : pool->capacity_bound;
  pool->capacity = YK_MAX(pool->capacity, YK_MIN(needed_bytes, bound));
}

void yk_capacity_expire(yk_memory *memory, uint64_t job) {
  for (size_t i = 0; i < memory->machine->count; i++) {
    yk_pool *pool = &memory->pools[i];
    uint64_t all = memory->machine->contexts[i]->memory_bytes;
    if (pool->capacity < all && job > pool->capacity_through &&
        uv_hrtime() > pool->capacity_expiry) {
      pool->capacity = all;
      memory->capacity_changes++;
    }
  }
}
