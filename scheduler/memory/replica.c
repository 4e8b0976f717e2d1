#include "scheduler/memory/replica.h"

#include "scheduler/memory/storage.h"

#include <stdlib.h>
#include <string.h>

// How many replicas start at or before `offset`.
static size_t count_through(const yk_replica_set *set, size_t offset) {
  size_t low = 0, high = set->replicas.count;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if (set->replicas.items[middle]->region.offset <= offset)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

yk_replica *yk_replica_find(const yk_data *data, size_t device, yk_extent extent) {
  const yk_replica_set *set = &data->sets[device];
  const yk_storage_kind *kind = yk_storage_kind_for(extent);
  yoke_region wanted = extent.region;
  yk_replica *whole = set->whole[extent.is_view];
  if (wanted.rows == 1 && whole && !extent.is_image &&
      yk_extent_allows(extent, whole->storage->size))
    return whole;
  for (size_t i = count_through(set, wanted.offset); i-- > 0;) {
    yk_replica *replica = set->replicas.items[i];
    size_t start = replica->region.offset;
    if (wanted.rows > 1 ? start != wanted.offset : start + set->longest < yk_region_end(wanted))
      break;
    if (replica->kind == kind && yk_extent_allows(extent, replica->storage->size) &&
        kind->serves(replica, wanted))
      return replica;
  }
  return NULL;
}

yk_replica *yk_replica_create(yk_data *data, size_t device, yk_extent extent,
                              uint64_t *spare_bytes) {
  yk_replica_set *set = &data->sets[device];
  yk_replica *replica = malloc(sizeof *replica);
  if (replica)
    *replica = (yk_replica){.kind = yk_storage_kind_for(extent),
                            .place = replica,
                            .data = data,
                            .device = (int)device,
                            .region = extent.region};
  if (!replica || !YK_RESERVE(set->replicas, set->replicas.count + 1) ||
      !replica->kind->open(replica, extent.limit ? &(uint64_t){0} : spare_bytes)) {
    free(replica);
    return NULL;
  }
  size_t index = count_through(set, extent.region.offset);
  yk_replica **at = set->replicas.items + index;
  memmove(at + 1, at, (set->replicas.count++ - index) * sizeof *at);
  *at = replica;
  if (extent.region.rows == 1)
    set->longest = YK_MAX(set->longest, extent.region.row_bytes);
  if (extent.region.row_bytes == data->size && !extent.is_image)
    set->whole[extent.is_view] = replica;
  return replica;
}

void yk_replica_destroy(yk_replica *replica) {
  yk_replica_set *set = &replica->data->sets[replica->device];
  size_t index = count_through(set, replica->region.offset) - 1;
  while (set->replicas.items[index] != replica)
    index--;
  yk_replica **at = set->replicas.items + index;
  memmove(at, at + 1, (--set->replicas.count - index) * sizeof *at);
  for (size_t i = 0; i < YK_COUNT(set->whole); i++)
    if (set->whole[i] == replica)
      set->whole[i] = NULL;
  replica->kind->close(replica);
  free(replica);
}

bool yk_replica_remove(yk_replica *copy) {
  if (!yk_region_map_update(&copy->data->scoreboard, copy->region, yk_marks_remove_place, copy) ||
      !yk_region_map_update(&copy->data->valid, copy->region, yk_marks_remove_place, copy))
    return false;
  yk_replica_destroy(copy);
  return true;
}

// In the order of their devices, so that cells with the same places have equal lists.
bool yk_marks_add_place(void *place, yoke_region piece, yk_marks *marks) {
  (void)piece;
  yk_mark own = yk_place_mark(place);
  size_t index = 0;
  YK_EACH (mark, *marks) {
    if (mark->place == place)
      return true;
    index += mark->serial <= own.serial;
  }
  if (!YK_RESERVE(*marks, marks->count + 1))
    return false;
  memmove(marks->items + index + 1, marks->items + index, (marks->count++ - index) * sizeof own);
  marks->items[index] = own;
  return true;
}

bool yk_marks_remove_place(void *place, yoke_region piece, yk_marks *marks) {
  (void)piece;
  size_t kept = 0;
  YK_EACH (mark, *marks)
    if (mark->place != place)
      marks->items[kept++] = *mark;
  marks->count = kept;
  return true;
}
