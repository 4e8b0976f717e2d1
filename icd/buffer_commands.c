// The clEnqueue functions for buffers, which turn their arguments into boxes.
#include "icd/transfer.h"

static cl_int exchange(cl_command_queue queue, icd_exchange own, icd_events events) {
  ICD_TRY(icd_check_buffer(queue, own.place.memory));
  ICD_TRY(icd_check_host_access(own.place.memory, own.mode == YOKE_READ, own.mode != YOKE_READ));
  // Drivers differ on a size of 0, and programs that work on some of them pass it.
  if (!own.place.box.row_bytes && own.host && own.place.box.offset <= own.place.memory->size)
    return icd_enqueue_nothing(queue, own.type, own.is_blocking, events);
  return icd_enqueue_exchange(queue, &own, events);
}

cl_int icd_clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool is_blocking,
                               size_t offset, size_t size, void *host, cl_uint count,
                               const cl_event *waits, cl_event *out_event) {
  icd_exchange own = {CL_COMMAND_READ_BUFFER, is_blocking, {buffer, icd_line(offset, size)}, host,
                      icd_line(0, size),      YOKE_READ};
  return exchange(queue, own, (icd_events){count, waits, out_event});
}

cl_int icd_clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool is_blocking,
                                size_t offset, size_t size, const void *host, cl_uint count,
                                const cl_event *waits, cl_event *out_event) {
  icd_exchange own = {
      CL_COMMAND_WRITE_BUFFER, is_blocking, {buffer, icd_line(offset, size)}, (char *)host,
      icd_line(0, size),       YOKE_DISCARD};
  return exchange(queue, own, (icd_events){count, waits, out_event});
}

cl_int icd_clEnqueueReadBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool is_blocking,
                                   const size_t *origin, const size_t *host_origin,
                                   const size_t *extent, size_t row_pitch, size_t slice_pitch,
                                   size_t host_row_pitch, size_t host_slice_pitch, void *host,
                                   cl_uint count, const cl_event *waits, cl_event *out_event) {
  icd_exchange own = {CL_COMMAND_READ_BUFFER_RECT, is_blocking, .place.memory = buffer,
                      .host = host, .mode = YOKE_READ};
  ICD_TRY(icd_box_read(origin, extent, row_pitch, slice_pitch, &own.place.box));
  ICD_TRY(icd_box_read(host_origin, extent, host_row_pitch, host_slice_pitch, &own.host_box));
  return exchange(queue, own, (icd_events){count, waits, out_event});
}

cl_int icd_clEnqueueWriteBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool is_blocking,
                                    const size_t *origin, const size_t *host_origin,
                                    const size_t *extent, size_t row_pitch, size_t slice_pitch,
                                    size_t host_row_pitch, size_t host_slice_pitch,
                                    const void *host, cl_uint count, const cl_event *waits,
                                    cl_event *out_event) {
  icd_exchange own = {CL_COMMAND_WRITE_BUFFER_RECT, is_blocking, .place.memory = buffer,
                      .host = (char *)host, .mode = YOKE_DISCARD};
  ICD_TRY(icd_box_read(origin, extent, row_pitch, slice_pitch, &own.place.box));
  ICD_TRY(icd_box_read(host_origin, extent, host_row_pitch, host_slice_pitch, &own.host_box));
  return exchange(queue, own, (icd_events){count, waits, out_event});
}

cl_int icd_clEnqueueCopyBuffer(cl_command_queue queue, cl_mem source, cl_mem target,
                               size_t source_offset, size_t target_offset, size_t size,
                               cl_uint count, const cl_event *waits, cl_event *out_event) {
  ICD_TRY(icd_check_buffer(queue, source));
  ICD_TRY(icd_check_buffer(queue, target));
  return icd_enqueue_copy(
      queue, CL_COMMAND_COPY_BUFFER, (icd_place){target, icd_line(target_offset, size)},
      (icd_place){source, icd_line(source_offset, size)}, (icd_events){count, waits, out_event});
}

cl_int icd_clEnqueueCopyBufferRect(cl_command_queue queue, cl_mem source, cl_mem target,
                                   const size_t *source_origin, const size_t *target_origin,
                                   const size_t *extent, size_t source_row_pitch,
                                   size_t source_slice_pitch, size_t target_row_pitch,
                                   size_t target_slice_pitch, cl_uint count, const cl_event *waits,
                                   cl_event *out_event) {
  icd_place from = {.memory = source}, to = {.memory = target};
  ICD_TRY(icd_check_buffer(queue, source));
  ICD_TRY(icd_check_buffer(queue, target));
  ICD_TRY(icd_box_read(source_origin, extent, source_row_pitch, source_slice_pitch, &from.box));
  ICD_TRY(icd_box_read(target_origin, extent, target_row_pitch, target_slice_pitch, &to.box));
  if (source == target && from.box.row_pitch != to.box.row_pitch &&
      from.box.slice_pitch != to.box.slice_pitch)
    return CL_INVALID_VALUE;
  return icd_enqueue_copy(queue, CL_COMMAND_COPY_BUFFER_RECT, to, from,
                          (icd_events){count, waits, out_event});
}

cl_int icd_clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void *pattern,
                               size_t pattern_size, size_t offset, size_t size, cl_uint count,
                               const cl_event *waits, cl_event *out_event) {
  icd_events events = {count, waits, out_event};
  ICD_TRY(icd_check_buffer(queue, buffer));
  if (!pattern || !pattern_size || ICD_MAX_PATTERN % pattern_size || (offset | size) % pattern_size)
    return CL_INVALID_VALUE;
  if (!size && offset <= buffer->size)
    return icd_enqueue_nothing(queue, CL_COMMAND_FILL_BUFFER, false, events);
  return icd_enqueue_fill(queue, CL_COMMAND_FILL_BUFFER,
                          (icd_place){buffer, icd_line(offset, size)}, pattern, pattern_size,
                          events);
}

// yoke moves data when it knows where it is needed.
cl_int icd_clEnqueueMigrateMemObjects(cl_command_queue queue, cl_uint object_count,
                                      const cl_mem *objects, cl_mem_migration_flags flags,
                                      cl_uint count, const cl_event *waits, cl_event *out_event) {
  if (!objects || !object_count ||
      flags & ~(cl_bitfield)(CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED))
    return CL_INVALID_VALUE;
  for (cl_uint i = 0; i < object_count; i++)
    ICD_TRY(icd_check_memory(queue, objects[i]));
  return icd_enqueue_nothing(queue, CL_COMMAND_MIGRATE_MEM_OBJECTS, false,
                             (icd_events){count, waits, out_event});
}
