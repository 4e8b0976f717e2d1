#include "scheduler/memory/eviction.h"

#include "base/heap.h"
#include "base/tuning.h"
#include "scheduler/memory/pool.h"
#include "scheduler/memory/replica.h"

#include <inttypes.h>

struct sole_search {
  const yk_replica *victim;
  YK_ARRAY(yoke_region) sole; // The pieces that have no other copy.
};

static bool note_sole(void *context, yoke_region piece, yk_marks *marks) {
  struct sole_search *search = context;
  bool is_held = false;
  for (size_t i = 0; i < marks->count && marks->items[i].place; i++) {
    if (marks->items[i].place == search->victim)
      is_held = true;
    else if (yk_mark_is_readable(search->victim->data->memory->machine, &marks->items[i]))
      return true;
  }
  return !is_held || YK_PUSH(search->sole, piece);
}

// This and the like below give false when out of memory.
static bool dismiss(yk_replica *victim) {
  yk_data *data = victim->data;
  struct sole_search search = {.victim = victim};
  bool is_dead = data->is_temporary && !data->queue.first && !victim->users;
  bool done = is_dead || yk_region_map_visit(&data->scoreboard, victim->region, note_sole, &search);
  YK_EACH (piece, search.sole)
    done = done && yk_fetch(data, *piece, &data->host);
  yk_pool_set_leaving(victim, true);
  free(search.sole.items);
  return done;
}

static yk_pool *pool_of(const yk_bind_request *request) {
  return &request->memory->pools[request->device];
}

// Whether that many bytes are free once the `coming` ones are.
static bool has_room(const yk_pool *pool, uint64_t coming, uint64_t wanted) {
  return yk_pool_free_bytes(pool) + (int64_t)coming >= (int64_t)wanted;
}

bool yk_bind_request_has(const yk_bind_request *request, const yk_replica *replica) {
  for (size_t i = 0; i < request->node->arg_count; i++)
    if (request->replicas[i] == replica)
      return true;
  return false;
}

static bool overflows(const yk_bind_request *request) {
  return request->hints.overflowing >> request->device & 1;
}

// How many nodes from now, or SIZE_MAX if that is not known.
static size_t distance_to_use(const yk_bind_request *request, const yk_replica *replica) {
  const yk_hints *hints = &request->hints;
  size_t now = hints->position + (replica->next_use.job == request->job ? 0 : hints->length);
  return replica->next_use.sequence == hints->sequence && replica->next_use.position >= now
             ? replica->next_use.position - now
             : SIZE_MAX;
}

// Until `wanted` bytes are free or on their way, or, if they are not needed now, about that many.
static bool choose_by_next_use(const yk_bind_request *request, uint64_t wanted, bool is_needed) {
  const yk_pool *pool = pool_of(request);
  if (has_room(pool, pool->leaving_bytes, wanted))
    return true;
  YK_SCOPED_FREE yk_heap ranking = {0};
  bool done = true;
  uint64_t age = 0;
  YK_LIST_EACH (replica, pool->copies, yk_replica, item) {
    size_t distance = distance_to_use(request, replica);
    // One that this job is done with is worth waiting for, or else timing would choose the victims.
    bool is_foreign = distance == SIZE_MAX && replica->next_use.job != request->job;
    if (!yk_bind_request_has(request, replica) && !(is_foreign && replica->users))
      done = done &&
             yk_heap_push(&ranking, distance == SIZE_MAX ? age++ : UINT64_MAX - distance, replica);
  }
  while (done && ranking.count) {
    yk_replica *victim = yk_heap_pop(&ranking);
    uint64_t coming = pool->leaving_bytes;
    if ((!is_needed || has_room(pool, coming, wanted)) &&
        has_room(pool, coming + victim->storage->size / 2,
                 wanted + pool->capacity / YK_EVICTION_BATCH))
      break;
    done = dismiss(victim);
  }
  return done;
}

// Those that are leaving already count for `coming` bytes.
static bool choose_idle(const yk_bind_request *request, uint64_t wanted, uint64_t coming) {
  const yk_pool *pool = pool_of(request);
  YK_LIST_EACH (replica, pool->copies, yk_replica, item) {
    if (has_room(pool, coming, wanted))
      break;
    if (replica->users || yk_bind_request_has(request, replica))
      continue;
    coming += replica->storage->size;
    if (!dismiss(replica))
      return false;
  }
  return true;
}

static bool free_leaving(const yk_bind_request *request, uint64_t wanted) {
  const yk_pool *pool = pool_of(request);
  for (yk_replica *next; !has_room(pool, 0, wanted) &&
                         (next = YK_CONTAINER(pool->leaving.first, yk_replica, item)) &&
                         !next->users;)
    if (!dismiss(next) || (!next->users && !yk_replica_remove(next)))
      return false;
  return true;
}

static bool make_room(const yk_bind_request *request, uint64_t wanted) {
  const yk_pool *pool = pool_of(request);
  uint64_t before = pool->used_bytes;
  for (size_t i = 0; i < request->node->arg_count; i++)
    if (request->replicas[i])
      yk_pool_set_leaving(request->replicas[i], false);
  if (!(overflows(request) ? choose_by_next_use(request, wanted, true)
                           : choose_idle(request, wanted, pool->leaving_bytes)) ||
      !free_leaving(request, wanted))
    return false;
  if (pool->used_bytes == before && request->is_still &&
      !(choose_idle(request, wanted, 0) && free_leaving(request, wanted)))
    return false;
  // The node's own copies may be wider than it needs.
  yk_replica *own = YK_CONTAINER(pool->copies.first, yk_replica, item);
  return pool->used_bytes < before || pool->busy_replicas || !own ||
         (dismiss(own) && free_leaving(request, wanted));
}

yoke_status yk_evict(const yk_bind_request *request, uint64_t wanted) {
  yk_pool *pool = pool_of(request);
  uint64_t before = pool->used_bytes;
  bool done = make_room(request, wanted);
  request->memory->is_broken |= !done;
  if (done && pool->used_bytes < before)
    return YOKE_OK;
  if (done && !pool->busy_replicas) {
    bool is_learnt =
        pool->capacity < request->memory->machine->contexts[request->device]->memory_bytes;
    return YK_FAIL(YOKE_ERROR_MEMORY, "it needs %" PRIu64 " bytes, and %s%s %" PRIu64, wanted,
                   is_learnt ? yk_error_message(&pool->last_refusal) : "",
                   is_learnt ? ", which leaves at most" : "the limit is", pool->capacity);
  }
  pool->is_short = true;
  return YOKE_PENDING;
}

void yk_evict_ahead(const yk_bind_request *request, uint64_t bytes) {
  const yk_pool *pool = pool_of(request);
  if (!overflows(request) && !pool->leaving.first)
    return;
  const uint32_t *next_uses = overflows(request) ? request->hints.next_uses : NULL;
  for (size_t i = 0; i < request->node->arg_count; i++) {
    yk_replica *replica = request->replicas[i];
    if (!replica)
      continue;
    yk_pool_set_leaving(replica, false);
    replica->next_use.sequence = next_uses ? request->hints.sequence : NULL;
    replica->next_use.job = request->job;
    replica->next_use.position = next_uses ? next_uses[i] : 0;
  }
  bool reuses = request->hints.reusing >> request->device & 1;
  uint64_t least = pool->capacity / (reuses ? YK_LEAST_AHEAD_WITH_REUSE : YK_LEAST_AHEAD);
  uint64_t wanted = YK_MIN(YK_MAX(YK_NODES_AHEAD * bytes, least), pool->capacity / YK_MOST_AHEAD);
  if (bytes && overflows(request))
    request->memory->is_broken |= !choose_by_next_use(request, wanted, false);
}
