// The views that a device has of the host's memory. OpenCL leaves it undefined what commands do to
// buffers whose host memory overlaps, so no two views on a device share a byte. For the loop.
#ifndef YOKE_SCHEDULER_VIEW_H
#define YOKE_SCHEDULER_VIEW_H

#include "scheduler/data.h"

// The addresses that a view of the range takes, widened as far as the driver needs.
yoke_region yk_view_addresses(const yk_data *data, size_t device, yoke_region range);

// One that has some of the addresses, or NULL.
yk_replica *yk_view_find(const yk_station *station, yoke_region addresses);

// False when out of memory.
bool yk_view_add(yk_station *station, yk_replica *view);
void yk_view_remove(yk_station *station, yk_replica *view);

#endif
