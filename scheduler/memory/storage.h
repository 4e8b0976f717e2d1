// The kinds of storage that a replica can have, behind one table.
#pragma once

#include "scheduler/memory/memory.h"

typedef struct yk_storage_kind {
  // For a replica that has its data, device and region. It may take larger storage, out of
  // `spare_bytes`. False when out of host memory, with nothing to close.
  bool (*open)(yk_replica *replica, uint64_t *spare_bytes);
  void (*close)(yk_replica *replica);

  // Whether a kernel that wants this region of the buffer can be given the replica.
  bool (*serves)(const yk_replica *replica, yoke_region wanted);
  yk_rows (*rows)(const yk_replica *replica, yoke_region region); // See yk_replica_rows.
} yk_storage_kind;

extern const yk_storage_kind yk_device_buffer, // A range, in the device's own memory.
    yk_packed_rows,                            // Rows without their gaps, likewise.
    yk_device_image, // All of an image, as the device's own kind of object.
    yk_host_view,    // A range of the host copy, for a device that shares the host's memory.
    yk_host_memory;  // The host copy: wrapped, pinned or pageable. It serves no kernel.

static inline const yk_storage_kind *yk_storage_kind_for(yk_extent extent) {
  return extent.is_view           ? &yk_host_view
         : extent.is_image        ? &yk_device_image
         : extent.region.rows > 1 ? &yk_packed_rows
                                  : &yk_device_buffer;
}

// OpenCL leaves it undefined what commands do to buffers whose host memory overlaps, so no two
// views on a device may share a byte. This gives one that a new view of the range would, or NULL.
yk_replica *yk_view_find_overlap(const yk_data *data, size_t device, yoke_region range);

// The addresses that a view of the range takes, widened as far as the driver needs.
yoke_region yk_view_addresses(const yk_data *data, size_t device, yoke_region range);
