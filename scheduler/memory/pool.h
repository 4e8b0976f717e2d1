// The lists and sums of a device's memory.
#pragma once

#include "scheduler/memory/memory.h"

static inline yk_pool *yk_pool_of(const yk_replica *replica) {
  return &replica->data->memory->pools[replica->device];
}

// Negative while the capacity is below what is there.
static inline int64_t yk_pool_free_bytes(const yk_pool *pool) {
  return (int64_t)(pool->capacity - pool->used_bytes);
}

// Gives a copy its storage, which counts from now, though the driver is asked at first use. It may
// take a larger spare, out of `spare_bytes`.
bool yk_pool_add(yk_replica *copy, const yoke_image *image, uint64_t *spare_bytes);

// For an idle copy. Its storage is kept for a new one of about its size, since some drivers stop
// the device to free or allocate.
void yk_pool_remove(yk_replica *copy);
void yk_pool_drop_spares(yk_memory *memory, size_t device);

// Drops the spares, unless they are few and the program allocates in a loop.
void yk_pool_settle_spares(yk_memory *memory, size_t device);
void yk_pool_set_leaving(yk_replica *copy, bool is_leaving);
