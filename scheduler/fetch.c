#include "scheduler/fetch.h"

#include "scheduler/replica.h"
#include "scheduler/scoreboard.h"

// Long enough to reach the link's rate, and short enough for urgent transfers to get between.
#define DIRECT_CHUNK_BYTES ((size_t)64 << 20)

struct fetch {
  yk_job *job;
  yoke_node node;
  yk_data *data;
  yk_replica *target;
  YK_ARRAY(yk_shortage) parts; // Of the shortages, each with one filler.
  yk_replica *source;          // This and the next two describe the part that is being found.
  const yk_operation *filler;
  size_t undivided_bytes;
};

static int distance(const yk_replica *source, const yk_replica *target) {
  return source->device == target->device ? 0 : source->device == YK_ON_HOST ? 1 : 2;
}

static bool note_shortage(void *context, yoke_region piece, yk_marks *marks) {
  const struct fetch *fetch = context;
  yk_scheduler *scheduler = fetch->job->scheduler;
  yk_replica *source = NULL;
  YK_EACH (mark, *marks)
    if (yk_mark_is_copy(scheduler, mark) &&
        (!source || distance(mark->place, fetch->target) < distance(source, fetch->target)))
      source = mark->place;
  return !source || YK_PUSH(scheduler->shortages, (yk_shortage){piece, source, NULL});
}

static int by_offset(const void *a, const void *b) {
  size_t first = ((const yk_shortage *)a)->region.offset;
  size_t second = ((const yk_shortage *)b)->region.offset;
  return (first > second) - (first < second);
}

// Pieces that the map keeps apart travel together if they have one source.
static void join_shortages(yk_scheduler *scheduler, yoke_region region) {
  yk_shortage *shortages = scheduler->shortages.items;
  size_t kept = 0, bytes = 0;
  qsort(shortages, scheduler->shortages.count, sizeof *shortages, by_offset);
  YK_EACH (next, scheduler->shortages) {
    bytes += next->source == shortages->source ? yk_region_bytes(next->region) : 0;
    shortages[kept++] = *next;
    while (kept > 1 && shortages[kept - 2].source == shortages[kept - 1].source &&
           yk_region_join(&shortages[kept - 2].region, shortages[kept - 1].region))
      kept--;
  }
  scheduler->shortages.count = bytes == yk_region_bytes(region) ? 1 : kept;
  if (bytes == yk_region_bytes(region))
    shortages->region = region;
}

static bool add_part(struct fetch *fetch, yoke_region region) {
  yk_shortage part = {region, fetch->source, fetch->filler};
  yk_shortage *last = fetch->parts.count ? &fetch->parts.items[fetch->parts.count - 1] : NULL;
  fetch->undivided_bytes -= yk_region_bytes(region);
  return (last && last->source == part.source && last->filler == part.filler &&
          (yk_region_join(&last->region, region) || yk_region_extend(&last->region, region))) ||
         YK_PUSH(fetch->parts, part);
}

static bool claim_part(void *fetch, yoke_region piece, yk_marks *marks) {
  bool is_unclaimed = marks->count;
  marks->count = 0;
  return !is_unclaimed || add_part(fetch, piece);
}

static int newest_first(const void *a, const void *b) {
  const yk_fill *first = a, *second = b;
  if (first->operation != second->operation)
    return first->operation->serial < second->operation->serial ? 1 : -1;
  return (first->region.offset > second->region.offset) -
         (first->region.offset < second->region.offset);
}

static bool divide_among(struct fetch *fetch, yoke_region region, const yk_fills *fills) {
  yk_region_map unclaimed;
  bool done = yk_region_map_init(&unclaimed, fetch->data->size, NULL) &&
              yk_region_map_assign(&unclaimed, region, &(yk_mark){0});
  fetch->undivided_bytes = yk_region_bytes(region);
  for (size_t i = 0; done && fetch->undivided_bytes; i++) {
    fetch->filler = i < fills->count ? fills->items[i].operation : NULL;
    done = yk_region_map_update(&unclaimed, fetch->filler ? fills->items[i].region : region,
                                claim_part, fetch);
  }
  yk_region_map_destroy(&unclaimed);
  return done;
}

// Bytes that different operations put in the source travel apart: one of those might be late, or
// fail.
static bool divide_by_filler(struct fetch *fetch, yk_shortage shortage) {
  yk_fills fills = {0};
  bool done =
      yk_scoreboard_find_fills(fetch->data, shortage.region, shortage.source->device, &fills);
  if (fills.count)
    qsort(fills.items, fills.count, sizeof *fills.items, newest_first);
  fetch->source = shortage.source;
  fetch->filler = fills.count ? fills.items->operation : NULL;
  done = done && (!fills.count || yk_region_contains(fills.items->region, shortage.region)
                      ? add_part(fetch, shortage.region)
                      : divide_among(fetch, shortage.region, &fills));
  free(fills.items);
  return done;
}

// What is ready first is asked for first.
static int by_readiness(const void *a, const void *b) {
  const yk_operation *first = ((const yk_shortage *)a)->filler;
  const yk_operation *second = ((const yk_shortage *)b)->filler;
  if (first == second)
    return by_offset(a, b);
  return !first || (second && first->serial < second->serial) ? -1 : 1;
}

static bool issue_chunk(const struct fetch *fetch, yk_transfer transfer, int device, yk_lane lane) {
  yk_operation *operation = yk_operation_create(fetch->job, fetch->node, device, lane);
  if (!operation)
    return false;
  yk_operation_set_transfer(operation, transfer);
  if (!yk_scoreboard_enter_transfer(operation))
    return false;
  yk_operation_unblock(operation);
  return true;
}

static bool issue_transfer(const struct fetch *fetch, yoke_region region, yk_replica *from,
                           yk_replica *to);

// A chunk that has come down goes on up while the next one comes down.
static bool issue_leg(const struct fetch *fetch, yk_transfer transfer, int device, yk_lane lane) {
  return issue_chunk(fetch, transfer, device, lane) &&
         (transfer.to == fetch->target ||
          issue_transfer(fetch, transfer.region, transfer.to, fetch->target));
}

static bool issue_transfer(const struct fetch *fetch, yoke_region region, yk_replica *from,
                           yk_replica *to) {
  yk_data *data = fetch->data;
  int device = from->device == YK_ON_HOST ? to->device : from->device;
  yk_lane lane = from->device == to->device   ? YK_LANE_COMPUTE
                 : from->device == YK_ON_HOST ? YK_LANE_UPLOAD
                                              : YK_LANE_DOWNLOAD;
  yk_transfer transfer = {.data = data, .from = from, .to = to, .slot = -1};
  transfer.is_staged = lane != YK_LANE_COMPUTE && data->pinned_device != device;
  size_t limit = transfer.is_staged ? data->scheduler->stations[device].staging.slot_bytes
                                    : DIRECT_CHUNK_BYTES;
  size_t width = YK_MIN(region.row_bytes, limit), height = limit / width;
  if (!yk_replica_pitch(from, region) || !yk_replica_pitch(to, region) || width < region.row_bytes)
    height = 1;
  for (size_t row = 0; row < region.rows; row += height)
    for (size_t column = 0; column < region.row_bytes; column += width) {
      transfer.region = yk_region(region.offset + row * region.pitch + column,
                                  YK_MIN(width, region.row_bytes - column),
                                  YK_MIN(height, region.rows - row), region.pitch);
      if (!issue_leg(fetch, transfer, device, lane))
        return false;
    }
  return true;
}

static bool fill_shortages(struct fetch fetch, yoke_region region) {
  yk_scheduler *scheduler = fetch.job->scheduler;
  join_shortages(scheduler, region);
  bool done = true;
  YK_EACH (shortage, scheduler->shortages)
    done = done && divide_by_filler(&fetch, *shortage);
  if (fetch.parts.count)
    qsort(fetch.parts.items, fetch.parts.count, sizeof *fetch.parts.items, by_readiness);
  YK_EACH (part, fetch.parts) {
    // Between two devices, bytes go by way of the home.
    yk_replica *next = distance(part->source, fetch.target) == 2 ? &fetch.data->home : fetch.target;
    done = done && issue_transfer(&fetch, part->region, part->source, next);
  }
  free(fetch.parts.items);
  return done;
}

bool yk_fetch(yk_job *job, yoke_node node, yk_data *data, yoke_region region, yk_replica *target) {
  struct fetch fetch = {.job = job, .node = node, .data = data, .target = target};
  job->scheduler->shortages.count = 0;
  return yk_region_map_visit_without(&data->scoreboard, region, target, note_shortage, &fetch) &&
         (!job->scheduler->shortages.count || fill_shortages(fetch, region));
}
