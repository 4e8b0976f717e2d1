#include "scheduler/scoreboard.h"

enum {
  LEAST_JOINED = 32
};

static yk_mark mark_of(yk_operation *operation) {
  return (yk_mark){NULL, operation, operation->serial};
}

static bool has_retired(void *operation, const yk_mark *mark) {
  return !yk_mark_operation(((yk_operation *)operation)->job->scheduler, mark);
}

static bool follow(void *operation, yoke_region region, const yk_mark *mark) {
  (void)region;
  return yk_operation_follow(operation, mark->owner, false);
}

// It belongs to the job and node of the first operation to follow it, which therefore outlasts it.
static bool join(void *context, const yk_marks *members, yk_mark *out_join) {
  yk_operation *first = context;
  yk_operation *operation =
      yk_operation_create(first->job, first->node, YK_ON_HOST, YK_LANE_COMPUTE);
  if (!operation)
    return false;
  operation->is_join = true;
  // In the scheduler's list, every operation comes after those that it follows.
  yk_list_remove(&first->job->scheduler->operations, &first->item);
  yk_list_append(&first->job->scheduler->operations, &first->item);
  YK_EACH (member, *members)
    if (!yk_operation_follow(operation, member->owner, false))
      return false;
  yk_operation_unblock(operation);
  *out_join = mark_of(operation);
  return true;
}

static const yk_access_class operations = {has_retired, follow, join, LEAST_JOINED};

static bool link_access(yk_access *access) {
  yk_data *data = access->data;
  if (access->mode != YOKE_DISCARD &&
      !yk_region_map_has(&data->scoreboard, access->region, access->place))
    access->operation->has_failed = true;
  if (access->mode == YOKE_READ)
    return yk_accesses_follow(&data->accesses, access->place->device, access->region, &operations,
                              access->operation);
  data->host_wrote |= access->operation->device == YK_ON_HOST;
  return yk_accesses_overwrite(&data->accesses, access->region, &operations, access->operation);
}

static bool mark_access(yk_access *access) {
  yk_data *data = access->data;
  bool writes = access->mode != YOKE_READ;
  return yk_accesses_add(&data->accesses, writes ? access->place->device : YK_READERS,
                         access->region, mark_of(access->operation), &operations,
                         access->operation) &&
         (!writes || yk_region_map_assign(&data->scoreboard, access->region,
                                          &(yk_mark){.place = access->place}));
}

// In the ledger's order, which matters where arguments overlap.
static bool mark_node(yk_operation *operation) {
  return yk_operation_each_access(operation, YK_MODE(YOKE_READ) | YK_WRITES, mark_access);
}

bool yk_scoreboard_enter_node(yk_operation *operation) {
  return yk_operation_each_access(operation, YK_MODE(YOKE_READ) | YK_WRITES, link_access) &&
         mark_node(operation);
}

static bool mark_transfer(yk_operation *operation) {
  const yk_transfer *transfer = &operation->transfer;
  return yk_accesses_add(&transfer->data->accesses, transfer->to->device, transfer->region,
                         mark_of(operation), &operations, operation) &&
         yk_region_map_update(&transfer->data->scoreboard, transfer->region, yk_marks_add_place,
                              transfer->to);
}

bool yk_scoreboard_enter_transfer(yk_operation *operation) {
  const yk_transfer *transfer = &operation->transfer;
  return yk_accesses_follow(&transfer->data->accesses, transfer->from->device, transfer->region,
                            &operations, operation) &&
         mark_transfer(operation);
}

bool yk_scoreboard_reenter(yk_operation *operation) {
  return operation->transfer.data ? mark_transfer(operation) : mark_node(operation);
}

struct fill_search {
  const yk_scheduler *scheduler;
  yk_fills *fills;
};

static bool is_filled(void *context, const yk_mark *mark) {
  return !yk_mark_operation(((const struct fill_search *)context)->scheduler, mark);
}

static bool note_fill(void *context, yoke_region region, const yk_mark *mark) {
  return YK_PUSH(*((struct fill_search *)context)->fills, (yk_fill){mark->owner, region});
}

bool yk_scoreboard_find_fills(yk_data *data, yoke_region region, int device, yk_fills *fills) {
  static const yk_access_class class = {.is_over = is_filled, .follow = note_fill};
  return yk_accesses_follow(&data->accesses, device, region, &class,
                            &(struct fill_search){data->scheduler, fills});
}

// Leaves what later nodes write, with neighbours joined.
static void keep_later_writes(yk_fills *fills, uint64_t serial) {
  size_t kept = 0;
  YK_EACH (fill, *fills)
    if (fill->operation->serial > serial && !fill->operation->transfer.data &&
        !(kept && yk_region_join(&fills->items[kept - 1].region, fill->region)))
      fills->items[kept++] = *fill;
  fills->count = kept;
}

static bool withdraw_piece(void *data, yoke_region piece, yk_marks *marks) {
  (void)marks;
  return yk_region_map_assign(&((yk_data *)data)->scoreboard, piece, NULL);
}

static bool withdraw_access(yk_access *access) {
  yk_data *data = access->data;
  yk_fills later = {0};
  yk_region_map rewritten;
  bool done = yk_region_map_init(&rewritten, data->size, NULL);
  for (int device = YK_ON_HOST; device < (int)data->scheduler->station_count; device++)
    done = done && yk_scoreboard_find_fills(data, access->region, device, &later);
  keep_later_writes(&later, access->operation->serial);
  YK_EACH (write, later)
    done = done && yk_region_map_assign(&rewritten, write->region, &(yk_mark){.place = data});
  done =
      done && yk_region_map_visit_without(&rewritten, access->region, data, withdraw_piece, data);
  yk_region_map_destroy(&rewritten);
  free(later.items);
  return done;
}

bool yk_scoreboard_withdraw(yk_operation *operation) {
  return operation->transfer.data ||
         yk_operation_each_access(operation, YK_WRITES, withdraw_access);
}
