#include "mpi/buffer.h"

#include "base/checks.h"
#include "mpi/lazy.h"

#include <inttypes.h>
#include <stdio.h>

static bool is_owned(const yoke_mpi_buffer *buffer) {
  return buffer->owner == buffer->runtime->rank;
}

static yoke_status create_storage(yoke_mpi_buffer *buffer, void *memory,
                                  const yoke_buffer_options *given) {
  yoke_runtime *local = buffer->runtime->local;
  yoke_buffer_options options;
  YK_TRY(YK_READ_SIZED(&options, given, reserved));
  if (options.temporary)
    return YK_FAIL(YOKE_ERROR_INVALID, "a distributed buffer cannot be temporary");
  YK_TRY(buffer->is_wrapped ? yoke_buffer_wrap(local, memory, buffer->size, given, &buffer->local)
                            : yoke_buffer_create(local, buffer->size, given, &buffer->local));
  buffer->runtime->owned_bytes += buffer->size;
  return YOKE_OK;
}

// A call that fails counts too, so that the later buffers still match the other ranks'.
static yoke_status create(yoke_mpi_buffer description, void *memory,
                          const yoke_buffer_options *options, yoke_mpi_buffer **out_buffer) {
  YK_CLEAR_OUT(out_buffer);
  yoke_mpi_runtime *runtime = description.runtime;
  if (!runtime)
    return YK_NULL_HANDLE("the runtime");
  yk_lock(&runtime->monitor);
  description.serial = runtime->buffer_count++;
  yk_unlock(&runtime->monitor);
  if (description.owner < 0 || description.owner >= runtime->size)
    return YK_FAIL(YOKE_ERROR_INVALID,
                   "there is no rank %d to own the buffer: the ranks are 0 to %d",
                   description.owner, runtime->size - 1);
  if (description.size > PTRDIFF_MAX / YOKE_MAX_ARGS)
    return YK_FAIL(YOKE_ERROR_MEMORY, "no buffer can have %zu bytes", description.size);
  yoke_mpi_buffer *buffer = malloc(sizeof *buffer);
  if (!buffer)
    return YK_OUT_OF_MEMORY();
  *buffer = description;
  yoke_status status = is_owned(buffer) ? create_storage(buffer, memory, options) : YOKE_OK;
  if (status != YOKE_OK) {
    free(buffer);
    return status;
  }
  yk_retain(&runtime->refcount);
  *out_buffer = buffer;
  return YOKE_OK;
}

yoke_status yoke_mpi_buffer_create(yoke_mpi_runtime *runtime, int owner, size_t size,
                                   const yoke_buffer_options *options,
                                   yoke_mpi_buffer **out_buffer) {
  return create((yoke_mpi_buffer){.runtime = runtime, .owner = owner, .size = size}, NULL, options,
                out_buffer);
}

yoke_status yoke_mpi_buffer_wrap(yoke_mpi_runtime *runtime, int owner, void *memory, size_t size,
                                 const yoke_buffer_options *options, yoke_mpi_buffer **out_buffer) {
  return create(
      (yoke_mpi_buffer){.runtime = runtime, .owner = owner, .size = size, .is_wrapped = true},
      memory, options, out_buffer);
}

size_t yoke_mpi_buffer_size(const yoke_mpi_buffer *buffer) {
  return buffer ? buffer->size : 0;
}

int yoke_mpi_buffer_owner(const yoke_mpi_buffer *buffer) {
  return buffer ? buffer->owner : -1;
}

void yoke_mpi_buffer_retain(yoke_mpi_buffer *buffer) {
  if (buffer)
    yk_retain(&buffer->handles);
}

static yoke_status drop_storage(yoke_mpi_buffer *buffer) {
  yoke_mpi_runtime *runtime = buffer->runtime;
  yk_lock(&runtime->monitor);
  yoke_buffer *local = buffer->local;
  buffer->local = NULL;
  buffer->is_withdrawn = true;
  yk_unlock(&runtime->monitor);
  if (local)
    *(is_owned(buffer) ? &runtime->owned_bytes : &runtime->copy_bytes) -= buffer->size;
  return yoke_buffer_release(local);
}

void yk_mpi_buffer_unreference(yoke_mpi_buffer *buffer) {
  if (!yk_release(&buffer->refcount))
    return;
  drop_storage(buffer);
  yk_region_map_destroy(&buffer->mirrored);
  yk_mpi_runtime_release(buffer->runtime);
  free(buffer);
}

yoke_status yoke_mpi_buffer_release(yoke_mpi_buffer *buffer) {
  if (!buffer || !yk_release(&buffer->handles))
    return YOKE_OK;
  yk_holds_end(&buffer->holds, buffer->local);
  yk_error error = {0};
  if (buffer->is_wrapped && is_owned(buffer))
    yk_error_keep(&error, drop_storage(buffer));
  yk_mpi_buffer_unreference(buffer);
  return yk_error_take(&error);
}

static yoke_status check_host_access(const yoke_mpi_buffer *buffer) {
  if (!buffer)
    return YK_NULL_HANDLE("the buffer");
  return is_owned(buffer)
             ? YOKE_OK
             : YK_FAIL(YOKE_ERROR_INVALID, "rank %d owns the buffer, and this is rank %d",
                       buffer->owner, buffer->runtime->rank);
}

yoke_status yoke_mpi_host_acquire(yoke_mpi_buffer *buffer, yoke_region region, yoke_mode mode,
                                  void **out_data) {
  if (out_data)
    *out_data = NULL;
  YK_TRY(check_host_access(buffer));
  YK_TRY(yoke_host_acquire(buffer->local, region, mode, out_data));
  YK_TRY(yk_region_resolve(region, buffer->size, &region));
  yk_lock(&buffer->runtime->monitor);
  if (mode != YOKE_READ)
    yk_mirrors_outdate(buffer, region);
  bool is_noted = yk_holds_add(&buffer->holds, region, mode);
  yk_unlock(&buffer->runtime->monitor);
  if (is_noted)
    return YOKE_OK;
  yoke_host_release(buffer->local, region, mode);
  if (out_data)
    *out_data = NULL;
  return YK_OUT_OF_MEMORY();
}

yoke_status yoke_mpi_host_release(yoke_mpi_buffer *buffer, yoke_region region, yoke_mode mode) {
  YK_TRY(check_host_access(buffer));
  YK_TRY(yoke_host_release(buffer->local, region, mode));
  YK_TRY(yk_region_resolve(region, buffer->size, &region));
  yk_lock(&buffer->runtime->monitor);
  yk_holds_remove(&buffer->holds, region, mode);
  yk_unlock(&buffer->runtime->monitor);
  return YOKE_OK;
}

static yoke_status create_mirror(yoke_mpi_buffer *buffer) {
  char name[64];
  snprintf(name, sizeof name, "number %" PRIu64 " of rank %d", buffer->serial, buffer->owner);
  YK_TRY(yk_lazy_buffer_create(buffer->runtime->local, buffer->size, name, &buffer->local));
  buffer->runtime->copy_bytes += buffer->size;
  return YOKE_OK;
}

yoke_status yk_mpi_buffer_check_present(const yoke_mpi_buffer *buffer) {
  if (!buffer->is_withdrawn)
    return YOKE_OK;
  return YK_FAIL(YOKE_ERROR_INVALID,
                 "the graph uses buffer number %" PRIu64
                 ", whose wrapped memory went back to the application when it was released",
                 buffer->serial);
}

yoke_status yk_mpi_buffer_storage(yoke_mpi_buffer *buffer, yoke_buffer **out_storage) {
  YK_TRY(yk_mpi_buffer_check_present(buffer));
  if (!buffer->local)
    YK_TRY(create_mirror(buffer));
  *out_storage = buffer->local;
  return YOKE_OK;
}

bool yk_marks_hold(const yk_marks *marks, yk_mark holder) {
  YK_EACH (mark, *marks)
    if (mark->serial == holder.serial)
      return true;
  return false;
}

static bool has_holder(void *holder, yoke_region piece, yk_marks *marks) {
  (void)piece;
  return yk_marks_hold(marks, *(yk_mark *)holder);
}

// It takes the place of the same rank's mark from an earlier epoch.
static bool add_holder(void *context, yoke_region piece, yk_marks *marks) {
  (void)piece;
  const yk_mark *holder = context;
  YK_EACH (mark, *marks)
    if ((uint32_t)mark->serial == (uint32_t)holder->serial) {
      *mark = *holder;
      return true;
    }
  return YK_PUSH(*marks, *holder);
}

bool yk_mirror_has(yoke_mpi_buffer *buffer, yoke_region region, int rank) {
  yk_mark holder = yk_holder(rank, buffer->runtime->epoch);
  return yk_region_map_exists(&buffer->mirrored) &&
         yk_region_map_visit(&buffer->mirrored, region, has_holder, &holder);
}

void yk_mirror_note_sent(yoke_mpi_buffer *buffer, yoke_region region, int rank) {
  yk_mark holder = yk_holder(rank, buffer->runtime->epoch);
  if (yk_region_map_exists(&buffer->mirrored) ||
      yk_region_map_init(&buffer->mirrored, buffer->size, NULL))
    yk_region_map_update(&buffer->mirrored, region, add_holder, &holder);
}

void yk_mirrors_outdate(yoke_mpi_buffer *buffer, yoke_region region) {
  if (yk_region_map_exists(&buffer->mirrored) &&
      !yk_region_map_assign(&buffer->mirrored, region, NULL))
    yk_region_map_destroy(&buffer->mirrored);
}
