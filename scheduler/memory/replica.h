// Finds, makes and frees the replicas of a buffer on a device.
#pragma once

#include "scheduler/memory/memory.h"

static inline bool yk_extent_allows(yk_extent extent, size_t size) {
  return !extent.limit || size <= extent.limit;
}

yk_replica *yk_replica_find(const yk_data *data, size_t device, yk_extent extent);

// A view must overlap no other. See yk_storage_kind for `spare_bytes`. NULL when out of memory.
yk_replica *yk_replica_create(yk_data *data, size_t device, yk_extent extent,
                              uint64_t *spare_bytes);

// For an idle one. Removing first takes a copy off the buffer's maps, and gives false when out of
// memory.
void yk_replica_destroy(yk_replica *replica);
bool yk_replica_remove(yk_replica *copy);

// Visitors that add the place given as their context to the marks, or take it off them.
yk_region_visitor yk_marks_add_place, yk_marks_remove_place;
