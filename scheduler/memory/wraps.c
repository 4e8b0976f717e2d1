#include "scheduler/memory/memory.h"

#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static yk_list wraps;
// Over the address space, so that the list is searched only when there may be something to find.
// Wrapped bytes have one mark, whose serial counts their wraps, and which has a place if one of
// those has been written. If it runs out of memory it is not believed until it is made anew.
static yk_region_map by_address;
static bool is_index_sound;

static yoke_region extent_of(const yk_data *data) {
  return yk_range((uintptr_t)data->bytes, (uintptr_t)data->bytes + data->size);
}

static void update(const yk_data *data, yk_region_visitor *visitor) {
  is_index_sound =
      is_index_sound && yk_region_map_update(&by_address, extent_of(data), visitor, NULL);
}

static bool count_in(void *unused, yoke_region piece, yk_marks *marks) {
  (void)unused, (void)piece;
  return (marks->count || YK_PUSH(*marks, (yk_mark){0})) && ++marks->items[0].serial;
}

static bool count_out(void *unused, yoke_region piece, yk_marks *marks) {
  (void)unused, (void)piece;
  marks->count = --marks->items[0].serial > 0;
  return true;
}

static bool set_written(void *unused, yoke_region piece, yk_marks *marks) {
  (void)unused, (void)piece;
  marks->items[0].place = &by_address;
  return true;
}

static bool is_unwritten(void *unused, yoke_region piece, yk_marks *marks) {
  (void)unused, (void)piece;
  return !marks->count || !marks->items[0].place;
}

static bool is_unshared(void *unused, yoke_region piece, yk_marks *marks) {
  (void)unused, (void)piece;
  return marks->items[0].serial == 1;
}

static bool is_surely(const yk_data *data, yk_region_visitor *test) {
  return is_index_sound && yk_region_map_visit(&by_address, extent_of(data), test, NULL);
}

// For a write that nothing is near, this also notes that the next need not be checked.
static yoke_status check_others(yk_data *data, bool writes) {
  bool is_alone = true;
  YK_LIST_EACH (other, wraps, yk_data, wrap_item) {
    if (other == data || !yk_regions_overlap(extent_of(data), extent_of(other)))
      continue;
    other->is_exclusive = is_alone = false;
    if ((writes || other->is_written) && !data->loans && !other->loans)
      return YK_FAIL(YOKE_ERROR_INVALID,
                     "%s at %p overlaps %s at %p, and the %s is written; wrap the memory once, and "
                     "use regions of that buffer",
                     data->name, (void *)data->bytes, other->name, (void *)other->bytes,
                     writes ? "first" : "second");
  }
  data->is_exclusive = writes && is_alone;
  return YOKE_OK;
}

yoke_status yk_wraps_add(yk_data *data) {
  if ((uintptr_t)data->bytes > PTRDIFF_MAX - data->size)
    return YK_FAIL(YOKE_ERROR_INVALID, "no memory has %zu bytes at %p", data->size,
                   (void *)data->bytes);
  pthread_mutex_lock(&mutex);
  if (!wraps.first)
    is_index_sound = yk_region_map_init(&by_address, PTRDIFF_MAX, NULL);
  yoke_status status =
      data->is_listed || is_surely(data, is_unwritten) ? YOKE_OK : check_others(data, false);
  if (status == YOKE_OK && !data->is_listed) {
    update(data, count_in);
    yk_list_append(&wraps, &data->wrap_item);
    data->is_listed = true;
  }
  pthread_mutex_unlock(&mutex);
  return status;
}

void yk_wraps_remove(yk_data *data) {
  if (!data->is_listed)
    return;
  pthread_mutex_lock(&mutex);
  data->is_listed = false;
  update(data, count_out);
  yk_list_remove(&wraps, &data->wrap_item);
  if (!wraps.first)
    yk_region_map_destroy(&by_address);
  pthread_mutex_unlock(&mutex);
}

yoke_status yk_wraps_check_write(yk_data *data) {
  if (!data->is_listed || data->is_exclusive)
    return YOKE_OK;
  pthread_mutex_lock(&mutex);
  yoke_status status = YOKE_OK;
  data->is_exclusive = data->is_listed && is_surely(data, is_unshared);
  if (data->is_listed && !data->is_exclusive)
    status = check_others(data, true);
  if (data->is_listed && status == YOKE_OK) {
    data->is_written = true;
    update(data, set_written);
  }
  pthread_mutex_unlock(&mutex);
  return status;
}

void yk_wraps_lend(yk_data *data) {
  if (data->is_wrapped)
    return;
  data->loans++;
  if (!data->is_listed)
    yk_wraps_add(data); // The loan lets it pass.
}

yoke_status yk_wraps_end_loan(yk_data *data) {
  if (data->is_wrapped || --data->loans || data->is_exclusive)
    return YOKE_OK;
  pthread_mutex_lock(&mutex);
  yoke_status status = is_surely(data, is_unshared) ? YOKE_OK : check_others(data, false);
  pthread_mutex_unlock(&mutex);
  return status;
}
