#include "scheduler/memory/pool.h"

#include "base/tuning.h"

static void dispose(const yk_memory *memory, size_t device, yk_storage *storage) {
  yk_dispatcher_dispose(memory->machine->dispatchers[device], &storage->disposal);
}

void yk_pool_drop_spares(yk_memory *memory, size_t device) {
  YK_EACH (storage, memory->pools[device].spare_storages)
    dispose(memory, device, *storage);
  memory->pools[device].spare_storages.count = 0;
}

void yk_pool_settle_spares(yk_memory *memory, size_t device) {
  yk_pool *pool = &memory->pools[device];
  uint64_t bytes = 0;
  YK_EACH (storage, pool->spare_storages)
    bytes += (*storage)->size;
  if (!memory->recycles || bytes > pool->capacity / YK_RECYCLED_SHARE ||
      pool->spare_storages.count > YK_MOST_RECYCLED)
    yk_pool_drop_spares(memory, device);
}

// The spares go before anything is allocated, so they never add to what the device holds.
static yk_storage *obtain_storage(yk_memory *memory, size_t device, size_t size,
                                  const yoke_image *image, uint64_t *spare_bytes) {
  yk_pool *pool = &memory->pools[device];
  yk_storage **best = NULL;
  YK_EACH (spare, pool->spare_storages)
    if ((*spare)->size >= size && (*spare)->size - size <= YK_MIN(size, *spare_bytes) &&
        yk_images_equal(&(*spare)->image, image) && (!best || (*spare)->size < (*best)->size))
      best = spare;
  if (!best) {
    if (size == pool->freed_size)
      memory->recycles = true;
    yk_pool_drop_spares(memory, device);
    yk_storage *fresh = yk_storage_create(memory->machine->contexts[device], size, NULL);
    if (fresh)
      fresh->image = *image;
    return fresh;
  }
  yk_storage *storage = *best;
  *best = pool->spare_storages.items[--pool->spare_storages.count];
  *spare_bytes -= storage->size - size;
  return storage;
}

bool yk_pool_add(yk_replica *copy, const yoke_image *image, uint64_t *spare_bytes) {
  yk_memory *memory = copy->data->memory;
  size_t device = (size_t)copy->device, size = yk_region_bytes(copy->region);
  if (!(copy->storage = obtain_storage(memory, device, size, image, spare_bytes)))
    return false;
  yk_pool *pool = yk_pool_of(copy);
  yk_list_append(&pool->copies, &copy->item);
  pool->used_bytes += copy->storage->size;
  copy->data->sets[device].copied_bytes += size;
  yk_counters_usage(memory->counters, device, pool->used_bytes);
  return true;
}

void yk_pool_remove(yk_replica *copy) {
  yk_pool *pool = yk_pool_of(copy);
  yk_pool_set_leaving(copy, false);
  yk_list_remove(&pool->copies, &copy->item);
  pool->used_bytes -= copy->storage->size;
  copy->data->sets[copy->device].copied_bytes -= yk_region_bytes(copy->region);
  if (!YK_PUSH(pool->spare_storages, copy->storage))
    dispose(copy->data->memory, (size_t)copy->device, copy->storage);
}

static void file_anew(yk_replica *copy, bool is_leaving) {
  yk_pool *pool = yk_pool_of(copy);
  yk_list_remove(copy->is_leaving ? &pool->leaving : &pool->copies, &copy->item);
  copy->is_leaving = is_leaving;
  (is_leaving && !copy->users ? yk_list_prepend : yk_list_append)(
      is_leaving ? &pool->leaving : &pool->copies, &copy->item);
}

void yk_pool_set_leaving(yk_replica *copy, bool is_leaving) {
  if (copy->is_leaving == is_leaving)
    return;
  file_anew(copy, is_leaving);
  yk_pool_of(copy)->leaving_bytes += is_leaving ? copy->storage->size : -copy->storage->size;
}

void yk_replica_enter(yk_replica *replica) {
  if (!replica || replica->device == YK_ON_HOST || replica->users++ || replica->place != replica)
    return;
  file_anew(replica, replica->is_leaving);
  yk_pool_of(replica)->busy_replicas++;
}

bool yk_replica_leave(yk_replica *replica) {
  if (!replica || replica->device == YK_ON_HOST || --replica->users)
    return false;
  yk_pool *pool = yk_pool_of(replica);
  if (replica->place == replica) {
    pool->busy_replicas--;
    file_anew(replica, replica->is_leaving);
  }
  bool is_awaited = pool->is_short;
  pool->is_short = false;
  return is_awaited;
}
