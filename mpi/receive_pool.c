#include "mpi/receive_pool.h"

#include "base/heap.h"
#include "mpi/lazy.h"

enum {
  SIZE_CLASSES = 64,
  SPARSE_RATIO = 4 // Of a slot's size to the most that one of its live ranges receives.
};

typedef struct slot {
  size_t size, size_class, most_received;
  yoke_buffer *storage;
} slot;

// The heaps hold slots by the last reader of their latest live range.
typedef struct slot_allocator {
  yk_heap busy, idle[SIZE_CLASSES];
  slot *slots, **slot_of_live_range;
  size_t slot_count;
} slot_allocator;

static bool release_slots(slot_allocator *self, yoke_node now) {
  while (self->busy.count && self->busy.items[0].key < now) {
    uint64_t last_reader = self->busy.items[0].key;
    slot *left = yk_heap_pop(&self->busy);
    if (!yk_heap_push(&self->idle[left->size_class], last_reader, left))
      return false;
  }
  return true;
}

// The slot that has been idle longest, among the smallest that would do. Half as many as are
// busy remain idle, and at least one, so that receives can run ahead of the computation.
static slot *find_idle_slot(slot_allocator *self, size_t size_class) {
  yk_heap *oldest = NULL;
  for (size_t count = 0; size_class < SIZE_CLASSES; size_class++) {
    yk_heap *idle = &self->idle[size_class];
    if (idle->count && (!oldest || idle->items[0].key < oldest->items[0].key))
      oldest = idle;
    if ((count += idle->count) > YK_MAX(self->busy.count / 2, 1))
      return yk_heap_pop(oldest);
  }
  return NULL;
}

// A slot may grow within its size class, which is a power of two.
static bool acquire_slot(slot_allocator *self, const yk_live_range *live_range, slot **out_slot) {
  size_t size = live_range->end - live_range->start,
         size_class = 63 - (size_t)__builtin_clzll(size | 1);
  if (!release_slots(self, live_range->first_reader))
    return false;
  slot *own = find_idle_slot(self, size_class);
  if (!own)
    *(own = &self->slots[self->slot_count++]) = (slot){.size_class = size_class};
  own->size = YK_MAX(own->size, size);
  own->most_received = YK_MAX(own->most_received, live_range->received);
  *out_slot = own;
  return yk_heap_push(&self->busy, live_range->last_reader, own);
}

static yoke_status assign(slot_allocator *self, yoke_mpi_runtime *runtime, const yk_routes *routes,
                          yk_receive_pool *pool) {
  static const yoke_buffer_options options = {sizeof options, .name = "received bytes"};
  size_t count = routes->live_ranges.count;
  bool is_sound =
      (self->slots = calloc(count + 1, sizeof *self->slots)) &&
      (self->slot_of_live_range = calloc(count + 1, sizeof *self->slot_of_live_range)) &&
      (pool->slot_of_live_range = calloc(count + 1, sizeof *pool->slot_of_live_range));
  for (size_t i = 0; i < count && is_sound; i++)
    is_sound = acquire_slot(self, &routes->live_ranges.items[i], &self->slot_of_live_range[i]);
  if (!is_sound || !YK_RESERVE(pool->slots, self->slot_count + 1))
    return YK_OUT_OF_MEMORY();
  for (slot *own = self->slots; own < self->slots + self->slot_count; own++) {
    YK_TRY(own->most_received < own->size / SPARSE_RATIO
               ? yk_lazy_buffer_create(runtime->local, own->size, options.name, &own->storage)
               : yoke_buffer_create(runtime->local, own->size, &options, &own->storage));
    pool->slots.items[pool->slots.count++] = own->storage;
    runtime->copy_bytes += own->size;
  }
  for (size_t i = 0; i < count; i++)
    pool->slot_of_live_range[i] = self->slot_of_live_range[i]->storage;
  return YOKE_OK;
}

yoke_status yk_receive_pool_create(yoke_mpi_runtime *runtime, const yk_routes *routes,
                                   yk_receive_pool *pool) {
  slot_allocator self = {0};
  yoke_status status = assign(&self, runtime, routes, pool);
  free(self.busy.items);
  for (size_t i = 0; i < SIZE_CLASSES; i++)
    free(self.idle[i].items);
  free(self.slots);
  free(self.slot_of_live_range);
  return status;
}

void yk_receive_pool_destroy(yoke_mpi_runtime *runtime, yk_receive_pool *pool) {
  YK_EACH (storage, pool->slots) {
    runtime->copy_bytes -= yoke_buffer_size(*storage);
    yoke_buffer_release(*storage);
  }
  free(pool->slots.items);
  free(pool->slot_of_live_range);
}
