#include "scheduler/data.h"

#include "base/process.h"
#include "base/text.h"
#include "scheduler/replica.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
  LARGE_BYTES = 256 << 10 // From here pinning pays, and memory comes in fresh pages.
};

static void free_home(yk_data *data) {
  if (data->pinned)
    yk_dispatcher_dispose(data->scheduler->stations[data->pinned_device].dispatcher,
                          &data->pinned->disposal);
  else if (data->is_wrapped)
    return;
  else if (data->size < LARGE_BYTES)
    free(data->bytes);
  else if (data->bytes)
    munmap(data->bytes, data->size);
}

void yk_refusal_release(yk_refusal *refusal) {
  if (!refusal || !yk_release(&refusal->refcount))
    return;
  yk_error_clear(&refusal->cause);
  free(refusal);
}

void yk_data_forget_refusals(yk_data *data) {
  YK_EACH (refusal, data->refusals)
    yk_refusal_release(*refusal);
  data->refusals.count = 0;
  yk_region_map_destroy(&data->unwritten);
}

static void destroy(yk_task *task) {
  yk_data *data = YK_CONTAINER(task, yk_data, disposal);
  data->is_abandoned = true;
  if (data->transfers)
    return;
  yk_views_drop(data);
  for (size_t i = 0; i < data->scheduler->station_count; i++) {
    yk_station *station = &data->scheduler->stations[i];
    YK_EACH (replica, data->holdings[i].replicas) {
      yk_replica_uncount(*replica);
      yk_dispatcher_dispose(station->dispatcher, &(*replica)->storage->disposal);
      free(*replica);
    }
    free(data->holdings[i].replicas.items);
  }
  free_home(data);
  yk_region_map_destroy(&data->ledger);
  yk_region_map_destroy(&data->scoreboard);
  yk_data_forget_refusals(data);
  free(data->refusals.items);
  yk_accesses_clear(&data->accesses);
  yk_error_clear(&data->loss);
  free(data->name);
  free(data);
}

void yk_data_end_transfer(yk_data *data) {
  if (--data->transfers || !data->is_abandoned)
    return;
  data->is_abandoned = false;
  yk_post(data->scheduler, &data->disposal, destroy);
}

void yk_data_release(yk_data *data) {
  if (data && yk_release(&data->refcount))
    yk_post(data->scheduler, &data->disposal, destroy);
}

// The largest device with memory of its own, which then copies straight to and from the home. A
// device that may be abandoned must never have the application's addresses.
static int device_to_pin_for(const yk_scheduler *scheduler, size_t size) {
  int best = YK_ON_HOST;
  double best_rank = 0;
  for (size_t i = 0; i < scheduler->station_count && !scheduler->options.device_timeout; i++) {
    const yk_context *context = scheduler->stations[i].context;
    double rank = context->device->compute_units *
                  (context->device->capabilities & YOKE_DEVICE_CPU ? 1e-6 : 1);
    if (!context->shares_memory && !scheduler->stations[i].is_lost &&
        size <= context->pinned_bytes && rank > best_rank) {
      best = (int)i;
      best_rank = rank;
    }
  }
  return best;
}

static yoke_status allocate_home(yk_data *data) {
  size_t size = data->size;
  if (size >= LARGE_BYTES && size / (size_t)getpagesize() > (size_t)sysconf(_SC_PHYS_PAGES))
    return YK_FAIL(YOKE_ERROR_MEMORY, "%s is larger than the host's memory", data->name);
  // A temporary may never come home, and pages that are not touched cost nothing.
  int device = size >= LARGE_BYTES && !data->is_temporary ? device_to_pin_for(data->scheduler, size)
                                                          : YK_ON_HOST;
  if (device != YK_ON_HOST &&
      yk_pinned_create(data->scheduler->stations[device].context, size, &data->pinned) == YOKE_OK) {
    data->pinned_device = device;
    data->bytes = memset(data->pinned->bytes, 0, size);
  } else if (size < LARGE_BYTES) {
    data->bytes =
        aligned_alloc(YK_VECTOR_ALIGNMENT, (size / YK_VECTOR_ALIGNMENT + 1) * YK_VECTOR_ALIGNMENT);
    if (data->bytes)
      memset(data->bytes, 0, size);
  } else {
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages != MAP_FAILED)
      madvise(data->bytes = pages, size, MADV_HUGEPAGE);
  }
  return data->bytes ? YOKE_OK : YK_FAIL(YOKE_ERROR_MEMORY, "no host memory for %s", data->name);
}

static yoke_status fill(yk_data *data, const char *name) {
  yk_text text = {0};
  if (name)
    yk_text_add(&text, "buffer '%s'", name);
  else
    yk_text_add(&text, "a buffer of %zu bytes", data->size);
  data->name = text.bytes.items;
  yk_mark at_home = {.place = &data->home};
  if (text.failed || !yk_region_map_init(&data->ledger, data->size, &at_home) ||
      !yk_region_map_init(&data->scoreboard, data->size, &at_home))
    return YK_OUT_OF_MEMORY();
  return data->is_wrapped ? YOKE_OK : allocate_home(data);
}

yoke_status yk_data_create(yk_scheduler *scheduler, void *memory, size_t size,
                           const yoke_buffer_options *options, yk_data **out_data) {
  yk_data *data = calloc(1, sizeof *data + scheduler->station_count * sizeof(yk_holdings));
  if (!data)
    return YK_OUT_OF_MEMORY();
  data->scheduler = scheduler;
  data->bytes = memory;
  data->size = size;
  data->is_wrapped = memory != NULL;
  // A kernel that is still in flight when `main` returns would write over the frames of exit.
  data->needs_copies = yk_process_is_on_main_stack(memory);
  data->is_temporary = options->temporary;
  data->pinned_device = YK_ON_HOST;
  data->home =
      (yk_replica){.place = &data->home, .device = YK_ON_HOST, .region = yk_range(0, size)};
  yoke_status status = fill(data, options->name);
  if (status == YOKE_OK)
    *out_data = data;
  else
    yk_data_release(data);
  return status;
}

yoke_status yk_data_check_present(const yk_data *data) {
  if (!data->is_withdrawn)
    return YOKE_OK;
  return YK_FAIL(YOKE_ERROR_INVALID,
                 "the graph uses %s, whose wrapped memory went back to the application when it was "
                 "released",
                 data->name);
}

// In the order of their devices, so that cells with the same places have equal lists.
bool yk_marks_add_place(void *place, yoke_region piece, yk_marks *marks) {
  (void)piece;
  int device = ((const yk_replica *)place)->device;
  size_t index = 0;
  YK_EACH (mark, *marks) {
    if (mark->place == place)
      return true;
    index += ((const yk_replica *)mark->place)->device <= device;
  }
  if (!YK_RESERVE(*marks, marks->count + 1))
    return false;
  memmove(marks->items + index + 1, marks->items + index,
          (marks->count++ - index) * sizeof *marks->items);
  marks->items[index] = (yk_mark){.place = place};
  return true;
}

bool yk_marks_remove_place(void *place, yoke_region piece, yk_marks *marks) {
  (void)piece;
  size_t kept = 0;
  YK_EACH (mark, *marks)
    if (mark->place != place)
      marks->items[kept++] = *mark;
  marks->count = kept;
  return true;
}
