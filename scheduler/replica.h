// Finds and makes the replicas of a buffer on a device. For the loop.
#ifndef YOKE_SCHEDULER_REPLICA_H
#define YOKE_SCHEDULER_REPLICA_H

#include "scheduler/data.h"

// What a replica must hold: a range, or, if it has several rows, exactly those rows packed. A view
// is a range of the home itself, on a device that shares the host's memory.
typedef struct yk_extent {
  yoke_region region;
  bool is_view;
  size_t limit; // On the size of its storage, or 0.
} yk_extent;

static inline bool yk_extent_allows(yk_extent extent, size_t size) {
  return !extent.limit || size <= extent.limit;
}

// The most that a replica for it allocates. A view may be widened to whole pages, which some
// drivers need in order to work in place.
size_t yk_extent_bytes(yk_extent extent);

yk_replica *yk_replica_find(const yk_data *data, size_t device, yk_extent extent);

// A view overlaps no other. A copy counts against the device's memory from now, though the driver
// is asked at first use. It may take larger storage, out of `spare_bytes`. NULL when out of host
// memory.
yk_replica *yk_replica_create(yk_data *data, size_t device, yk_extent extent,
                              uint64_t *spare_bytes);

// Counts the operations that use a replica. Leaving returns whether a job waits for the room.
void yk_replica_enter(yk_replica *replica);
bool yk_replica_leave(yk_replica *replica);

void yk_replica_set_leaving(yk_replica *replica, bool is_leaving);

// Takes an idle copy off its device's lists and sums.
void yk_replica_uncount(yk_replica *replica);

// Frees an idle copy, and takes it off the buffer's maps. False when out of memory. Its storage is
// kept for a new copy of about its size, since some drivers stop the device to free or allocate.
bool yk_replica_remove(yk_replica *replica);
// Frees an idle view, or all that the data has.
void yk_view_drop(yk_replica *view);
void yk_views_drop(yk_data *data);

void yk_replicas_drop_spares(yk_station *station);
void yk_replicas_free_removed(yk_scheduler *scheduler);

// Where a byte of the buffer that the replica holds lies in its storage.
static inline size_t yk_replica_offset(const yk_replica *replica, size_t position) {
  size_t distance = position - replica->region.offset;
  if (replica->region.rows == 1)
    return replica->lead + distance;
  return distance / replica->region.pitch * replica->region.row_bytes +
         distance % replica->region.pitch;
}

// The pitch in the replica's storage of a region that it holds, or 0 if its rows are not evenly
// spaced there.
size_t yk_replica_pitch(const yk_replica *replica, yoke_region region);

#endif
