#include "scheduler/scoreboard.h"

enum {
  SHORT_LIST = 8
};

static yk_mark mark_of(yk_operation *operation, yk_replica *place) {
  return (yk_mark){place, operation, operation->serial};
}

// Forgets retired operations, so that lists stay short and neighbouring cells become equal again.
// A long list is swept only when it is full, which keeps the cost for each mark constant.
static bool add_mark(const yk_scheduler *scheduler, yk_marks *marks, yk_mark added) {
  if (marks->count <= SHORT_LIST || marks->count == marks->capacity) {
    size_t kept = 0;
    YK_EACH (mark, *marks) {
      if (yk_mark_operation(scheduler, mark))
        marks->items[kept++] = *mark;
      else if (mark->place)
        marks->items[kept++] = (yk_mark){.place = mark->place};
    }
    marks->count = kept;
    if (kept > SHORT_LIST && !YK_RESERVE(*marks, 2 * kept))
      return false;
  }
  if (!YK_PUSH(*marks, added))
    return false;
  // Places come before readers, so that finding one never walks a long list.
  size_t first_reader = 0;
  while (added.place && first_reader < marks->count - 1 && marks->items[first_reader].place)
    first_reader++;
  if (added.place) {
    marks->items[marks->count - 1] = marks->items[first_reader];
    marks->items[first_reader] = added;
  }
  return true;
}

static bool follow_filler(yk_operation *operation, const yk_marks *marks, const yk_replica *place) {
  for (size_t i = 0; i < marks->count && marks->items[i].place; i++)
    if (marks->items[i].place == place) {
      yk_operation *filler = yk_mark_operation(operation->job->scheduler, &marks->items[i]);
      return !filler || yk_operation_follow(operation, filler, true);
    }
  operation->has_failed = true;
  return true;
}

static bool mark_access(void *context, yoke_region piece, yk_marks *marks) {
  (void)piece;
  const yk_access *access = context;
  if (access->mode != YOKE_READ)
    marks->count = 0;
  return add_mark(access->data->scheduler, marks,
                  mark_of(access->operation, access->mode == YOKE_READ ? NULL : access->place));
}

static bool link_access(void *context, yoke_region piece, yk_marks *marks) {
  const yk_access *access = context;
  if (access->mode != YOKE_DISCARD && !follow_filler(access->operation, marks, access->place))
    return false;
  for (size_t i = 0; access->mode != YOKE_READ && i < marks->count; i++) {
    yk_operation *user = yk_mark_operation(access->data->scheduler, &marks->items[i]);
    if (user && !yk_operation_follow(access->operation, user, false))
      return false;
  }
  return mark_access(context, piece, marks);
}

static bool enter_access(yk_access *access) {
  if (access->mode != YOKE_READ && access->operation->device == YK_ON_HOST)
    access->data->host_wrote = true;
  return yk_region_map_update(&access->data->scoreboard, access->region, link_access, access);
}

// Reads come first, so that they see the bytes as they were before the node's own writes.
bool yk_scoreboard_enter_node(yk_operation *operation) {
  return yk_operation_each_access(operation, YK_MODE(YOKE_READ), enter_access) &&
         yk_operation_each_access(operation, YK_MODE(YOKE_READ_WRITE), enter_access) &&
         yk_operation_each_access(operation, YK_MODE(YOKE_DISCARD), enter_access);
}

static bool mark_transfer(void *context, yoke_region piece, yk_marks *marks) {
  (void)piece;
  yk_operation *operation = context;
  return add_mark(operation->job->scheduler, marks, mark_of(operation, operation->transfer.to));
}

static bool link_transfer(void *context, yoke_region piece, yk_marks *marks) {
  yk_operation *operation = context;
  return follow_filler(operation, marks, operation->transfer.from) &&
         mark_transfer(operation, piece, marks);
}

static bool update_for_transfer(yk_operation *operation, yk_region_visitor *visitor) {
  const yk_transfer *transfer = &operation->transfer;
  return yk_region_map_update(&transfer->data->scoreboard, transfer->region, visitor, operation);
}

bool yk_scoreboard_enter_transfer(yk_operation *operation) {
  return update_for_transfer(operation, link_transfer);
}

static bool reenter_access(yk_access *access) {
  return yk_region_map_update(&access->data->scoreboard, access->region, mark_access, access);
}

bool yk_scoreboard_reenter(yk_operation *operation) {
  if (operation->transfer.data)
    return update_for_transfer(operation, mark_transfer);
  return yk_operation_each_access(operation, YK_MODE(YOKE_READ), reenter_access) &&
         yk_operation_each_access(operation, YK_WRITES, reenter_access);
}

static bool unmark(void *context, yoke_region piece, yk_marks *marks) {
  (void)piece;
  const yk_operation *operation = context;
  size_t kept = 0;
  YK_EACH (mark, *marks)
    if (mark->serial != operation->serial)
      marks->items[kept++] = *mark;
  marks->count = kept;
  return true;
}

static bool withdraw_access(yk_access *access) {
  return yk_region_map_update(&access->data->scoreboard, access->region, unmark, access->operation);
}

bool yk_scoreboard_withdraw(yk_operation *operation) {
  return operation->transfer.data ? update_for_transfer(operation, unmark)
                                  : yk_operation_each_access(operation, YK_WRITES, withdraw_access);
}
