// Counted handles. Their memory is never given back, so that using a stale one is reported instead
// of crashing in the loader.
#include "tests/driver/internal.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

// How many freed handles of a kind stay stale before the oldest is used again.
enum {
  QUARANTINE = 256
};

static struct pool {
  object *first;
  object *last;
  size_t count;
} pools[DRIVER_KINDS];

void *zeroed(size_t size) {
  void *bytes = calloc(1, size ? size : 1);
  if (!bytes)
    abort();
  return bytes;
}

void *duplicate(const void *bytes, size_t size) {
  return size ? memcpy(zeroed(size), bytes, size) : NULL;
}

uint64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

cl_int answer(const void *value, size_t size, size_t room, void *out, size_t *out_size) {
  if (out && room < size)
    return CL_INVALID_VALUE;
  if (out)
    memcpy(out, value, size);
  if (out_size)
    *out_size = size;
  return CL_SUCCESS;
}

cl_int answer_text(const char *text, size_t room, void *out, size_t *out_size) {
  return answer(text, strlen(text) + 1, room, out, out_size);
}

void *created(void *handle, cl_int status, cl_int *out_status) {
  if (out_status)
    *out_status = status;
  return handle;
}

static object *pool_take(struct pool *pool) {
  if (pool->count <= (recycle_handles ? 0 : QUARANTINE))
    return NULL;
  object *taken = pool->first;
  pool->first = taken->next_free;
  pool->count--;
  return taken;
}

static void pool_give(struct pool *pool, object *freed) {
  if (pool->count++ == 0) {
    pool->first = pool->last = freed;
  } else if (recycle_handles) {
    freed->next_free = pool->first;
    pool->first = freed;
  } else {
    pool->last = pool->last->next_free = freed;
  }
}

void *object_create(driver_kind kind, size_t size, object *owner, void (*destroy)(void *)) {
  object *self = pool_take(&pools[kind]);
  if (self && kind == DRIVER_CONTEXT)
    counts.recycled_contexts +=
        self->device->described.platform != owner->device->described.platform;
  self = self ? memset(self, 0, size) : zeroed(size);
  *self = (object){.dispatch = &dispatch_table,
                   .kind = kind,
                   .references = 1,
                   .device = owner->device,
                   .context = kind == DRIVER_CONTEXT ? (cl_context)self : owner->context,
                   .destroy = destroy};
  object_hold(kind == DRIVER_CONTEXT ? (void *)self->device : self->context);
  counts.live[kind]++;
  return self;
}

bool object_valid(const void *handle, driver_kind kind) {
  const object *self = handle;
  return self && self->kind == kind && self->references > 0;
}

static void destroy_if_unused(object *self) {
  if (self->references || self->holds)
    return;
  if (self->destroy)
    self->destroy(self);
  counts.live[self->kind]--;
  if (self->kind == DRIVER_SUB_DEVICE)
    return; // Its place in `devices` is free again.
  pool_give(&pools[self->kind], self);
  object_drop(self->kind == DRIVER_CONTEXT ? (void *)self->device : self->context);
}

void object_hold(void *handle) {
  if (handle)
    ((object *)handle)->holds++;
}

void object_drop(void *handle) {
  if (!handle)
    return;
  ((object *)handle)->holds--;
  destroy_if_unused(handle);
}

void object_disown(void *handle) {
  ((object *)handle)->references--;
  destroy_if_unused(handle);
}

cl_int object_retain(driver_moment call, void *handle, driver_kind kind) {
  cl_int status = admit(call, handle, kind);
  if (!status)
    ((object *)handle)->references++;
  return status;
}

cl_int object_release(driver_moment call, void *handle, driver_kind kind) {
  cl_int status = admit(call, handle, kind);
  if (object_valid(handle, kind))
    object_disown(handle);
  return status;
}
