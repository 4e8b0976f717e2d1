#include "scheduler/memory/gather.h"

#include "base/tuning.h"
#include "scheduler/memory/pool.h"

// If it is, it will be told of when it leaves.
static bool is_any_replica_busy(const yk_data *data) {
  for (size_t device = 0; device < data->memory->machine->count; device++)
    YK_EACH (replica, data->sets[device].replicas)
      if ((*replica)->users)
        return (yk_pool_of(*replica)->is_short = true);
  return false;
}

// The host's mark comes first.
static bool keep_only_host(void *unused, yoke_region piece, yk_marks *marks) {
  (void)unused, (void)piece;
  if (marks->count && yk_mark_device(marks->items) == YK_ON_HOST)
    marks->count = 1;
  return true;
}

// The transfers are listed only once no device uses the data, so that they wait for nothing.
yoke_status yk_gather_if_due(yk_data *data, bool is_still) {
  size_t pieces = data->spare_pieces + data->scoreboard.remainders;
  if (pieces < (2 * data->size + YK_BYTES_PER_GATHER) / YK_BYTES_PER_PIECE)
    return YOKE_OK;
  yoke_region all = yk_range(0, data->size);
  if (!is_any_replica_busy(data)) {
    data->memory->is_broken |= !yk_fetch(data, all, &data->host);
    if (is_any_replica_busy(data))
      return YOKE_PENDING;
    data->memory->is_broken |=
        !yk_region_map_update(&data->scoreboard, all, keep_only_host, NULL) ||
        !yk_region_map_update(&data->valid, all, keep_only_host, NULL);
  } else if (!is_still) {
    return YOKE_PENDING;
  }
  data->spare_pieces = data->scoreboard.remainders = 0;
  return YOKE_OK;
}
