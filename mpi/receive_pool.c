#include "mpi/lodging.h"

#include "base/heap.h"
#include "mpi/lazy.h"

enum {
  OCTAVES = 64,
  SPARSE_RATIO = 4 // Of a room's size to the most that one of its stays receives.
};

typedef struct room {
  size_t size, octave, most_received;
  yoke_buffer *storage;
} room;

// The heaps hold rooms by the last reader of their latest stay.
typedef struct desk {
  yk_heap occupied, vacant[OCTAVES];
  room *rooms, **room_of_stay;
  size_t room_count;
} desk;

static bool check_out(desk *self, yoke_node now) {
  while (self->occupied.count && self->occupied.items[0].key < now) {
    uint64_t last_reader = self->occupied.items[0].key;
    room *left = yk_heap_pop(&self->occupied);
    if (!yk_heap_push(&self->vacant[left->octave], last_reader, left))
      return false;
  }
  return true;
}

// The room that has been vacant longest, among the smallest that would do. Half as many as are
// occupied stay vacant, and at least one, so that receives can run ahead of the computation.
static room *find_vacancy(desk *self, size_t octave) {
  yk_heap *oldest = NULL;
  for (size_t count = 0; octave < OCTAVES; octave++) {
    yk_heap *vacant = &self->vacant[octave];
    if (vacant->count && (!oldest || vacant->items[0].key < oldest->items[0].key))
      oldest = vacant;
    if ((count += vacant->count) > YK_MAX(self->occupied.count / 2, 1))
      return yk_heap_pop(oldest);
  }
  return NULL;
}

// A room may grow within its octave.
static bool check_in(desk *self, const yk_stay *stay, room **out_room) {
  size_t size = stay->end - stay->start, octave = 63 - (size_t)__builtin_clzll(size | 1);
  if (!check_out(self, stay->first_reader))
    return false;
  room *own = find_vacancy(self, octave);
  if (!own)
    *(own = &self->rooms[self->room_count++]) = (room){.octave = octave};
  own->size = YK_MAX(own->size, size);
  own->most_received = YK_MAX(own->most_received, stay->received);
  *out_room = own;
  return yk_heap_push(&self->occupied, stay->last_reader, own);
}

static yoke_status assign(desk *self, yoke_mpi_runtime *runtime, const yk_routes *routes,
                          yk_lodging *lodging) {
  static const yoke_buffer_options options = {sizeof options, .name = "received bytes"};
  size_t count = routes->stays.count;
  bool is_sound = (self->rooms = calloc(count + 1, sizeof *self->rooms)) &&
                  (self->room_of_stay = calloc(count + 1, sizeof *self->room_of_stay)) &&
                  (lodging->room_of_stay = calloc(count + 1, sizeof *lodging->room_of_stay));
  for (size_t i = 0; i < count && is_sound; i++)
    is_sound = check_in(self, &routes->stays.items[i], &self->room_of_stay[i]);
  if (!is_sound || !YK_RESERVE(lodging->rooms, self->room_count + 1))
    return YK_OUT_OF_MEMORY();
  for (room *own = self->rooms; own < self->rooms + self->room_count; own++) {
    YK_TRY(own->most_received < own->size / SPARSE_RATIO
               ? yk_lazy_buffer_create(runtime->local, own->size, options.name, &own->storage)
               : yoke_buffer_create(runtime->local, own->size, &options, &own->storage));
    lodging->rooms.items[lodging->rooms.count++] = own->storage;
    runtime->copy_bytes += own->size;
  }
  for (size_t i = 0; i < count; i++)
    lodging->room_of_stay[i] = self->room_of_stay[i]->storage;
  return YOKE_OK;
}

yoke_status yk_lodging_assign(yoke_mpi_runtime *runtime, const yk_routes *routes,
                              yk_lodging *lodging) {
  desk self = {0};
  yoke_status status = assign(&self, runtime, routes, lodging);
  free(self.occupied.items);
  for (size_t i = 0; i < OCTAVES; i++)
    free(self.vacant[i].items);
  free(self.rooms);
  free(self.room_of_stay);
  return status;
}

void yk_lodging_destroy(yoke_mpi_runtime *runtime, yk_lodging *lodging) {
  YK_EACH (storage, lodging->rooms) {
    runtime->copy_bytes -= yoke_buffer_size(*storage);
    yoke_buffer_release(*storage);
  }
  free(lodging->rooms.items);
  free(lodging->room_of_stay);
}
