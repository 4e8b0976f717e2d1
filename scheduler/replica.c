#include "scheduler/replica.h"

#include <unistd.h>

static size_t page_bytes(void) {
  return (size_t)getpagesize();
}

size_t yk_extent_bytes(yk_extent extent) {
  return yk_region_bytes(extent.region) + (extent.is_view ? 2 * page_bytes() : 0);
}

// How many replicas start at or before `offset`.
static size_t count_through(const yk_holdings *holdings, size_t offset) {
  size_t low = 0, high = holdings->replicas.count;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if (holdings->replicas.items[middle]->region.offset <= offset)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

yk_replica *yk_replica_find(const yk_data *data, size_t device, yk_extent extent) {
  const yk_holdings *holdings = &data->holdings[device];
  yoke_region wanted = extent.region;
  if (wanted.rows == 1 && holdings->whole[extent.is_view])
    return holdings->whole[extent.is_view];
  size_t end = yk_region_end(wanted);
  for (size_t i = count_through(holdings, wanted.offset); i-- > 0;) {
    yk_replica *replica = holdings->replicas.items[i];
    yoke_region held = replica->region;
    if (wanted.rows > 1 ? held.offset != wanted.offset : held.offset + holdings->longest < end)
      break;
    // A copy that starts at an odd byte would misalign the bytes after it.
    bool is_aligned =
        extent.is_view || held.offset == wanted.offset || held.offset % YK_VECTOR_ALIGNMENT == 0;
    if (wanted.rows > 1 ? yk_region_equal(held, wanted)
                        : held.rows == 1 && yk_region_end(held) >= end && is_aligned &&
                              (replica->place != replica) == extent.is_view)
      return replica;
  }
  return NULL;
}

static void file(yk_holdings *holdings, yk_replica *replica) {
  size_t index = count_through(holdings, replica->region.offset);
  yk_replica **at = holdings->replicas.items + index;
  memmove(at + 1, at, (holdings->replicas.count++ - index) * sizeof *at);
  *at = replica;
  if (replica->region.rows == 1)
    holdings->longest = YK_MAX(holdings->longest, replica->region.row_bytes);
}

yk_replica *yk_replica_create(yk_data *data, size_t device, yk_extent extent) {
  yk_holdings *holdings = &data->holdings[device];
  yk_station *station = &data->scheduler->stations[device];
  yk_replica *replica = calloc(1, sizeof *replica);
  if (!replica)
    return NULL;
  *replica = (yk_replica){.place = replica, .device = (int)device, .region = extent.region};
  size_t size = yk_region_bytes(extent.region), page = page_bytes();
  char *start = NULL;
  if (extent.is_view) {
    replica->place = &data->home;
    replica->lead = (uintptr_t)(data->bytes + extent.region.offset) % page;
    start = data->bytes + extent.region.offset - replica->lead;
    size = (replica->lead + size + page - 1) / page * page;
  }
  if (!YK_RESERVE(holdings->replicas, holdings->replicas.count + 1) ||
      !(replica->storage = yk_storage_create(station->context, size, start))) {
    free(replica);
    return NULL;
  }
  file(holdings, replica);
  if (extent.region.row_bytes == data->size)
    holdings->whole[extent.is_view] = replica;
  if (!extent.is_view) {
    holdings->bytes += size;
    station->used_bytes += size;
    yk_tally_usage(&data->scheduler->tally, device, station->used_bytes);
  }
  return replica;
}

size_t yk_replica_pitch(const yk_replica *replica, yoke_region region) {
  yoke_region held = replica->region;
  if (held.rows == 1 || region.rows == 1)
    return region.pitch;
  return region.pitch % held.pitch == 0 ? region.pitch / held.pitch * held.row_bytes : 0;
}
