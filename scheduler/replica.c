#include "scheduler/replica.h"

#include "scheduler/view.h"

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
  yk_replica *whole = holdings->whole[extent.is_view];
  if (wanted.rows == 1 && whole && yk_extent_allows(extent, whole->storage->size))
    return whole;
  size_t end = yk_region_end(wanted);
  for (size_t i = count_through(holdings, wanted.offset); i-- > 0;) {
    yk_replica *replica = holdings->replicas.items[i];
    yoke_region held = replica->region;
    if (wanted.rows > 1 ? held.offset != wanted.offset : held.offset + holdings->longest < end)
      break;
    if (!yk_extent_allows(extent, replica->storage->size))
      continue;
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

void yk_replicas_drop_spares(yk_station *station) {
  YK_EACH (storage, station->spare_storages)
    yk_dispatcher_dispose(station->dispatcher, &(*storage)->disposal);
  station->spare_storages.count = 0;
}

// The spares go before anything is allocated, so they never add to what the device holds.
static yk_storage *obtain_storage(yk_station *station, size_t size, void *host,
                                  uint64_t *spare_bytes) {
  yk_storage **best = NULL;
  YK_EACH (spare, station->spare_storages)
    if (!host && (*spare)->size >= size && (*spare)->size - size <= YK_MIN(size, *spare_bytes) &&
        (!best || (*spare)->size < (*best)->size))
      best = spare;
  if (!best) {
    yk_replicas_drop_spares(station);
    return yk_storage_create(station->context, size, host);
  }
  yk_storage *storage = *best;
  *best = station->spare_storages.items[--station->spare_storages.count];
  *spare_bytes -= storage->size - size;
  return storage;
}

yk_replica *yk_replica_create(yk_data *data, size_t device, yk_extent extent,
                              uint64_t *spare_bytes) {
  yk_holdings *holdings = &data->holdings[device];
  yk_station *station = &data->scheduler->stations[device];
  yk_replica *replica = calloc(1, sizeof *replica);
  if (!replica)
    return NULL;
  *replica =
      (yk_replica){.place = replica, .data = data, .device = (int)device, .region = extent.region};
  size_t size = yk_region_bytes(extent.region);
  char *start = NULL;
  if (extent.is_view) {
    replica->place = &data->home;
    replica->addresses = yk_view_addresses(data, device, extent.region);
    replica->lead = (uintptr_t)data->bytes + extent.region.offset - replica->addresses.offset;
    start = data->bytes + extent.region.offset - replica->lead;
    size = replica->addresses.row_bytes;
  }
  uint64_t none = 0;
  if (!YK_RESERVE(holdings->replicas, holdings->replicas.count + 1) ||
      (extent.is_view && !yk_view_add(station, replica)) ||
      !(replica->storage =
            obtain_storage(station, size, start, extent.limit ? &none : spare_bytes))) {
    if (extent.is_view)
      yk_view_remove(station, replica);
    free(replica);
    return NULL;
  }
  file(holdings, replica);
  if (extent.region.row_bytes == data->size)
    holdings->whole[extent.is_view] = replica;
  if (!extent.is_view) {
    yk_list_append(&station->copies, &replica->item);
    station->used_bytes += replica->storage->size;
    holdings->copied_bytes += size;
    yk_tally_usage(&data->scheduler->tally, device, station->used_bytes);
  }
  return replica;
}

static yk_station *station_of(const yk_replica *replica) {
  return &replica->data->scheduler->stations[replica->device];
}

static bool is_view(const yk_replica *replica) {
  return replica->place != replica;
}

static yk_list *list_of(const yk_replica *replica) {
  return replica->is_leaving ? &station_of(replica)->leaving : &station_of(replica)->copies;
}

static void file_anew(yk_replica *replica, bool is_leaving) {
  yk_list_remove(list_of(replica), &replica->item);
  replica->is_leaving = is_leaving;
  (is_leaving && !replica->users ? yk_list_prepend : yk_list_append)(list_of(replica),
                                                                     &replica->item);
}

void yk_replica_enter(yk_replica *replica) {
  if (!replica || replica->device == YK_ON_HOST || replica->users++ || is_view(replica))
    return;
  file_anew(replica, replica->is_leaving);
  station_of(replica)->busy_replicas++;
}

bool yk_replica_leave(yk_replica *replica) {
  if (!replica || replica->device == YK_ON_HOST || --replica->users)
    return false;
  yk_station *station = station_of(replica);
  if (!is_view(replica)) {
    station->busy_replicas--;
    file_anew(replica, replica->is_leaving);
  }
  bool is_awaited = station->is_short;
  station->is_short = false;
  return is_awaited;
}

void yk_replica_set_leaving(yk_replica *replica, bool is_leaving) {
  if (replica->is_leaving == is_leaving)
    return;
  file_anew(replica, is_leaving);
  station_of(replica)->leaving_bytes +=
      is_leaving ? replica->storage->size : -replica->storage->size;
}

void yk_replica_uncount(yk_replica *replica) {
  yk_replica_set_leaving(replica, false);
  yk_list_remove(list_of(replica), &replica->item);
  station_of(replica)->used_bytes -= replica->storage->size;
}

static void unfile(yk_replica *replica) {
  yk_holdings *holdings = &replica->data->holdings[replica->device];
  size_t index = count_through(holdings, replica->region.offset) - 1;
  while (holdings->replicas.items[index] != replica)
    index--;
  yk_replica **at = holdings->replicas.items + index;
  memmove(at, at + 1, (--holdings->replicas.count - index) * sizeof *at);
  if (holdings->whole[is_view(replica)] == replica)
    holdings->whole[is_view(replica)] = NULL;
}

void yk_view_drop(yk_replica *view) {
  unfile(view);
  yk_view_remove(station_of(view), view);
  yk_dispatcher_dispose(station_of(view)->dispatcher, &view->storage->disposal);
  free(view);
}

void yk_views_drop(yk_data *data) {
  for (size_t device = 0; device < data->scheduler->station_count; device++)
    for (size_t i = data->holdings[device].replicas.count; i-- > 0;) {
      yk_replica *replica = data->holdings[device].replicas.items[i];
      if (is_view(replica) && !replica->users)
        yk_view_drop(replica);
    }
}

bool yk_replica_remove(yk_replica *replica) {
  yk_data *data = replica->data;
  yk_station *station = station_of(replica);
  if (!YK_RESERVE(station->spare_storages, station->spare_storages.count + 1) ||
      !yk_region_map_update(&data->scoreboard, replica->region, yk_marks_remove_place, replica) ||
      !yk_region_map_update(&data->ledger, replica->region, yk_marks_remove_place, replica))
    return false;
  unfile(replica);
  data->holdings[replica->device].copied_bytes -= yk_region_bytes(replica->region);
  yk_replica_uncount(replica);
  station->spare_storages.items[station->spare_storages.count++] = replica->storage;
  yk_list_append(&data->scheduler->removed_replicas, &replica->item);
  yk_replicas_free_removed(data->scheduler);
  return true;
}

void yk_replicas_free_removed(yk_scheduler *scheduler) {
  if (scheduler->plannings)
    return;
  YK_LIST_EACH (replica, scheduler->removed_replicas, yk_replica, item)
    free(replica);
  scheduler->removed_replicas = (yk_list){0};
}

size_t yk_replica_pitch(const yk_replica *replica, yoke_region region) {
  yoke_region held = replica->region;
  if (held.rows == 1 || region.rows == 1)
    return region.pitch;
  return region.pitch % held.pitch == 0 ? region.pitch / held.pitch * held.row_bytes : 0;
}
