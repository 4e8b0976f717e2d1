#include "scheduler/view.h"

#include <search.h>

yoke_region yk_view_addresses(const yk_data *data, size_t device, yoke_region range) {
  size_t unit = data->scheduler->stations[device].context->view_alignment;
  uintptr_t start = (uintptr_t)data->bytes + range.offset;
  return yk_range(start / unit * unit, (start + range.row_bytes + unit - 1) / unit * unit);
}

// Ranges that overlap are equal.
static int compare(const void *first, const void *second) {
  const yoke_region *a = first, *b = second;
  return (a->offset >= yk_region_end(*b)) - (b->offset >= yk_region_end(*a));
}

yk_replica *yk_view_find(const yk_station *station, yoke_region addresses) {
  void **found = tfind(&addresses, &station->views, compare);
  return found ? YK_CONTAINER(*found, yk_replica, addresses) : NULL;
}

bool yk_view_add(yk_station *station, yk_replica *view) {
  return tsearch(&view->addresses, &station->views, compare) != NULL;
}

void yk_view_remove(yk_station *station, yk_replica *view) {
  tdelete(&view->addresses, &station->views, compare);
}
