#include "base/parallel_copy.h"

#include "base/refcount.h"
#include "base/region.h"
#include "base/tuning.h"

#include <string.h>

// A helper that comes late finds no part left, so this outlives the call.
typedef struct shared_copy {
  yk_refcount refcount;
  char *target;
  const char *source;
  size_t target_pitch, source_pitch, row_bytes, bytes, part_bytes;
  atomic_size_t claimed;
  yk_monitor monitor;
  size_t copied; // Under the monitor.
  struct helper {
    yk_task task;
    struct shared_copy *copy;
  } helpers[YK_MOST_COPYING_THREADS - 1];
} shared_copy;

static void release(shared_copy *copy) {
  if (!yk_release(&copy->refcount))
    return;
  yk_monitor_destroy(&copy->monitor);
  free(copy);
}

static void copy_parts(shared_copy *copy) {
  for (size_t first; (first = atomic_fetch_add(&copy->claimed, copy->part_bytes)) < copy->bytes;) {
    size_t end = YK_MIN(first + copy->part_bytes, copy->bytes);
    for (size_t at = first, count; at < end; at += count) {
      size_t row = at / copy->row_bytes, column = at % copy->row_bytes;
      count = YK_MIN(end - at, copy->row_bytes - column);
      memcpy(copy->target + row * copy->target_pitch + column,
             copy->source + row * copy->source_pitch + column, count);
    }
    yk_lock(&copy->monitor);
    if ((copy->copied += end - first) == copy->bytes)
      yk_wake_all(&copy->monitor);
    yk_unlock(&copy->monitor);
  }
}

static void help(yk_task *task) {
  shared_copy *copy = YK_CONTAINER(task, struct helper, task)->copy;
  copy_parts(copy);
  release(copy);
}

void yk_parallel_copy(yk_workers *helpers, size_t threads, void *target, size_t target_pitch,
                      const void *source, size_t source_pitch, size_t row_bytes, size_t rows) {
  size_t bytes = row_bytes * rows;
  threads = YK_MIN(YK_MIN(threads, YK_MOST_COPYING_THREADS), bytes / YK_BYTES_PER_COPYING_THREAD);
  shared_copy *copy = threads > 1 ? malloc(sizeof *copy) : NULL;
  if (!copy) {
    yk_copy_rows(target, target_pitch, source, source_pitch, row_bytes, rows);
    return;
  }
  *copy = (shared_copy){.target = target,
                        .source = source,
                        .target_pitch = target_pitch,
                        .source_pitch = source_pitch,
                        .row_bytes = row_bytes,
                        .bytes = bytes,
                        .part_bytes = bytes / (threads * YK_PARTS_PER_COPYING_THREAD)};
  yk_monitor_init(&copy->monitor);
  for (struct helper *helper = copy->helpers; helper < copy->helpers + threads - 1; helper++) {
    helper->copy = copy;
    yk_retain(&copy->refcount);
    yk_workers_submit(helpers, &helper->task, help);
  }
  copy_parts(copy);
  yk_lock(&copy->monitor);
  while (copy->copied < bytes)
    yk_wait(&copy->monitor, YK_NEVER);
  yk_unlock(&copy->monitor);
  release(copy);
}
