// Finds the bytes that a place lacks, and lists the transfers that bring them.
#include "base/tuning.h"
#include "scheduler/memory/replica.h"
#include "scheduler/memory/scoreboard.h"

#include <stdlib.h>

// Bytes that a place lacks, and where they are.
typedef struct yk_shortage {
  yoke_region region;
  yk_replica *source;
  uint64_t
      filler; // The serial of the operation that puts them there, or 0 if they are there already.
} yk_shortage;

struct fetch {
  yk_data *data;
  yk_replica *target;
  YK_ARRAY(yk_shortage) parts; // Of the shortages, each with one filler.
  yk_replica *source;          // This and the next two describe the part that is being found.
  uint64_t filler;
  size_t undivided_bytes;
};

static int distance(const yk_replica *source, const yk_replica *target) {
  return source->device == target->device ? 0 : source->device == YK_ON_HOST ? 1 : 2;
}

static bool note_shortage(void *context, yoke_region piece, yk_marks *marks) {
  const struct fetch *fetch = context;
  yk_memory *memory = fetch->data->memory;
  yk_replica *source = NULL;
  YK_EACH (mark, *marks)
    if (yk_mark_is_readable(memory->machine, mark) &&
        (!source || distance(mark->place, fetch->target) < distance(source, fetch->target)))
      source = mark->place;
  return !source || YK_PUSH(memory->shortages, (yk_shortage){piece, source, 0});
}

static int by_offset(const void *a, const void *b) {
  size_t first = ((const yk_shortage *)a)->region.offset;
  size_t second = ((const yk_shortage *)b)->region.offset;
  return (first > second) - (first < second);
}

// Pieces that the map keeps apart travel together if they have one source.
static void join_shortages(yk_memory *memory, yoke_region region) {
  yk_shortage *shortages = memory->shortages.items;
  size_t kept = 0, bytes = 0;
  if (memory->shortages.count > 1)
    qsort(shortages, memory->shortages.count, sizeof *shortages, by_offset);
  YK_EACH (next, memory->shortages) {
    bytes += next->source == shortages->source ? yk_region_bytes(next->region) : 0;
    shortages[kept++] = *next;
    while (kept > 1 && shortages[kept - 2].source == shortages[kept - 1].source &&
           yk_region_join(&shortages[kept - 2].region, shortages[kept - 1].region))
      kept--;
  }
  memory->shortages.count = bytes == yk_region_bytes(region) ? 1 : kept;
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
  if (first->mark.serial != second->mark.serial)
    return first->mark.serial < second->mark.serial ? 1 : -1;
  return (first->region.offset > second->region.offset) -
         (first->region.offset < second->region.offset);
}

static bool divide_among(struct fetch *fetch, yoke_region region, const yk_fills *fills) {
  yk_region_map unclaimed;
  bool done = yk_region_map_init(&unclaimed, fetch->data->size, NULL) &&
              yk_region_map_assign(&unclaimed, region, &(yk_mark){0});
  fetch->undivided_bytes = yk_region_bytes(region);
  for (size_t i = 0; done && fetch->undivided_bytes; i++) {
    fetch->filler = i < fills->count ? fills->items[i].mark.serial : 0;
    done = yk_region_map_update(&unclaimed, fetch->filler ? fills->items[i].region : region,
                                claim_part, fetch);
  }
  yk_region_map_destroy(&unclaimed);
  return done;
}

// Bytes that different operations put in the source travel apart: one of those might be late, or
// fail.
static bool divide_by_filler(struct fetch *fetch, yk_shortage shortage) {
  yk_fills *scratch = &fetch->data->memory->fills;
  scratch->count = 0;
  bool done =
      yk_scoreboard_find_fills(fetch->data, shortage.region, shortage.source->device, scratch);
  yk_fills fills = *scratch;
  if (fills.count > 1)
    qsort(fills.items, fills.count, sizeof *fills.items, newest_first);
  fetch->source = shortage.source;
  fetch->filler = fills.count ? fills.items->mark.serial : 0;
  return done && (!fills.count || yk_region_contains(fills.items->region, shortage.region)
                      ? add_part(fetch, shortage.region)
                      : divide_among(fetch, shortage.region, &fills));
}

// What is ready first is asked for first.
static int by_readiness(const void *a, const void *b) {
  uint64_t first = ((const yk_shortage *)a)->filler, second = ((const yk_shortage *)b)->filler;
  return first == second ? by_offset(a, b) : first < second ? -1 : 1;
}

static bool list_chunk(yk_transfer transfer) {
  yk_data *data = transfer.data;
  if (!YK_PUSH(data->memory->transfers, transfer))
    return false;
  data->transfers++;
  yk_replica_enter(transfer.from);
  yk_replica_enter(transfer.to);
  return true;
}

// A chunk that has come down goes on up while the next one comes down.
static bool list_chunks(const struct fetch *fetch, yoke_region region, yk_replica *from,
                        yk_replica *to) {
  yk_data *data = fetch->data;
  int device = from->device == YK_ON_HOST ? to->device : from->device;
  yk_transfer transfer = {data, region, from, to,
                          from->device != to->device && data->pinned_device != device};
  size_t limit = transfer.is_staged
                     ? yk_dispatcher_staging(data->memory->machine->dispatchers[device]).slot_bytes
                     : YK_TRANSFER_BYTES;
  if (data->image.type)
    limit -= limit % yk_image_pixel(&data->image);
  size_t width = YK_MIN(region.row_bytes, limit), height = limit / width;
  if (!yk_replica_rows(from, region).pitch || !yk_replica_rows(to, region).pitch ||
      width < region.row_bytes)
    height = 1;
  for (size_t row = 0; row < region.rows; row += height)
    for (size_t column = 0; column < region.row_bytes; column += width) {
      transfer.region = yk_region(region.offset + row * region.pitch + column,
                                  YK_MIN(width, region.row_bytes - column),
                                  YK_MIN(height, region.rows - row), region.pitch);
      if (!list_chunk(transfer) ||
          (to != fetch->target && !list_chunks(fetch, transfer.region, to, fetch->target)))
        return false;
    }
  return true;
}

static bool expect(yk_data *data, yoke_region region, yk_replica *place) {
  return yk_region_map_update(&data->scoreboard, region, yk_marks_add_place, place);
}

static bool fill_shortages(struct fetch fetch, yoke_region region) {
  yk_memory *memory = fetch.data->memory;
  fetch.data->spare_pieces += YK_MAX(memory->shortages.count, YK_FEW_PIECES) - YK_FEW_PIECES;
  join_shortages(memory, region);
  bool done = true;
  YK_EACH (shortage, memory->shortages)
    done = done && divide_by_filler(&fetch, *shortage);
  if (fetch.parts.count > 1)
    qsort(fetch.parts.items, fetch.parts.count, sizeof *fetch.parts.items, by_readiness);
  YK_EACH (part, fetch.parts) {
    // Between two devices, bytes go by way of the host copy.
    yk_replica *next = distance(part->source, fetch.target) == 2 ? &fetch.data->host : fetch.target;
    done = done && list_chunks(&fetch, part->region, part->source, next) &&
           (next == fetch.target || expect(fetch.data, part->region, next)) &&
           expect(fetch.data, part->region, fetch.target);
  }
  free(fetch.parts.items);
  return done;
}

bool yk_fetch(yk_data *data, yoke_region region, yk_replica *target) {
  struct fetch fetch = {.data = data, .target = target};
  data->memory->shortages.count = 0;
  return yk_region_map_visit_without(&data->scoreboard, region, target, note_shortage, &fetch) &&
         (!data->memory->shortages.count || fill_shortages(fetch, region));
}

// Such a fetch waits for nothing more than the region's own would.
yoke_region yk_fetch_widen(yk_data *data, yoke_region region) {
  yoke_region all = yk_range(0, data->size);
  yk_marks *marks = yk_region_map_uniform(&data->scoreboard);
  if (data->size > YK_SMALL_BUFFER_BYTES || !marks || marks->count != 1 ||
      marks->items->place == &data->host)
    return region;
  yk_fills *fills = &data->memory->fills;
  fills->count = 0;
  bool is_found = yk_scoreboard_find_fills(data, all, yk_mark_device(marks->items), fills);
  return is_found && (!fills->count ||
                      (fills->count == 1 && yk_region_equal(fills->items->region, all)))
             ? all
             : region;
}
