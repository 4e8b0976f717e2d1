#include "scheduler/memory/scoreboard.h"

#include "scheduler/memory/replica.h"

#include <stdlib.h>

bool yk_scoreboard_follow(const yk_access *access, const yk_access_class *class, void *context) {
  yk_accesses *accesses = &access->data->accesses;
  return access->mode == YOKE_READ
             ? yk_accesses_follow(accesses, access->place->device, access->region, class, context)
             : yk_accesses_overwrite(accesses, access->region, class, context);
}

bool yk_scoreboard_enter(const yk_access *access, yk_mark mark, const yk_access_class *class,
                         void *context) {
  yk_data *data = access->data;
  bool writes = access->mode != YOKE_READ;
  if (!yk_accesses_add(&data->accesses, writes ? access->place->device : YK_READERS, access->region,
                       mark, class, context))
    return false;
  yk_mark place = yk_place_mark(access->place);
  return mark.place ? yk_region_map_update(&data->scoreboard, access->region, yk_marks_add_place,
                                           access->place)
                    : !writes || yk_region_map_assign(&data->scoreboard, access->region, &place);
}

struct fill_search {
  const yk_memory *memory;
  yk_fills *fills;
};

static bool is_filled(void *context, const yk_mark *mark) {
  return !yk_mark_is_in_flight(((const struct fill_search *)context)->memory, mark);
}

static bool note_fill(void *context, yoke_region region, const yk_mark *mark) {
  return YK_PUSH(*((struct fill_search *)context)->fills, (yk_fill){*mark, region});
}

bool yk_scoreboard_find_fills(yk_data *data, yoke_region region, int device, yk_fills *fills) {
  static const yk_access_class class = {.is_over = is_filled, .follow = note_fill};
  return yk_accesses_follow(&data->accesses, device, region, &class,
                            &(struct fill_search){data->memory, fills});
}

// Leaves what later nodes write, with neighbours joined.
static void keep_later_writes(yk_fills *fills, uint64_t serial) {
  size_t kept = 0;
  YK_EACH (fill, *fills)
    if (fill->mark.serial > serial && !fill->mark.place &&
        !(kept && yk_region_join(&fills->items[kept - 1].region, fill->region)))
      fills->items[kept++] = *fill;
  fills->count = kept;
}

static bool withdraw_piece(void *data, yoke_region piece, yk_marks *marks) {
  (void)marks;
  return yk_region_map_assign(&((yk_data *)data)->scoreboard, piece, NULL);
}

bool yk_scoreboard_withdraw(const yk_access *access, uint64_t serial) {
  yk_data *data = access->data;
  yk_fills later = {0};
  yk_region_map rewritten;
  bool done = yk_region_map_init(&rewritten, data->size, NULL);
  for (int device = YK_ON_HOST; device < (int)data->memory->machine->count; device++)
    done = done && yk_scoreboard_find_fills(data, access->region, device, &later);
  keep_later_writes(&later, serial);
  YK_EACH (write, later)
    done = done && yk_region_map_assign(&rewritten, write->region, &(yk_mark){.place = data});
  done =
      done && yk_region_map_visit_without(&rewritten, access->region, data, withdraw_piece, data);
  yk_region_map_destroy(&rewritten);
  free(later.items);
  return done;
}

bool yk_scoreboard_reset(yk_data *data, uint64_t stamp) {
  yk_region_map fresh;
  if (!data || data->rewound == stamp)
    return true;
  if (!yk_region_map_clone(&data->valid, &fresh))
    return false;
  yk_region_map_destroy(&data->scoreboard);
  data->scoreboard = fresh;
  yk_accesses_clear(&data->accesses);
  data->rewound = stamp;
  return true;
}
