// The clEnqueue functions: each checks its ranges and becomes a command.
#include "tests/driver/internal.h"

#include <string.h>

// One side of a copy as the application gave it. NULL for `origin` means zeros.
typedef struct place {
  cl_mem buffer;
  const void *host;
  const size_t *origin;
  size_t row_pitch;
  size_t slice_pitch;
} place;

static cl_int locate(place given, const size_t *box, side *out_side) {
  size_t row_pitch = given.row_pitch ? given.row_pitch : box[0];
  size_t slice_pitch = given.slice_pitch ? given.slice_pitch : row_pitch * box[1];
  if (!box[0] || !box[1] || !box[2] || row_pitch < box[0] || slice_pitch < row_pitch * box[1] ||
      slice_pitch % row_pitch)
    return misuse(CL_INVALID_VALUE, "a box is empty, or does not fit its pitches");
  const size_t *origin = given.origin;
  size_t first = origin ? origin[0] + origin[1] * row_pitch + origin[2] * slice_pitch : 0;
  size_t span = box[0] + (box[1] - 1) * row_pitch + (box[2] - 1) * slice_pitch;
  cl_mem buffer = given.buffer;
  if (buffer ? !object_valid(buffer, DRIVER_BUFFER) : !given.host)
    return misuse(CL_INVALID_MEM_OBJECT, "a command was given a stale buffer, or no memory");
  if (buffer && (first > buffer->size || span > buffer->size - first))
    return misuse(CL_INVALID_VALUE, "%zu bytes at %zu pass the end of a buffer of %zu", span, first,
                  buffer->size);
  *out_side =
      (side){buffer, (buffer ? buffer->bytes : (char *)given.host) + first, row_pitch, slice_pitch};
  return CL_SUCCESS;
}

static cl_int copy(driver_moment call, cl_command_queue queue, place target, place source,
                   const size_t *box, ordering order) {
  HOLD_LOCK;
  command work = {.moment = target.host   ? DRIVER_DOWNLOAD
                            : source.host ? DRIVER_UPLOAD
                                          : DRIVER_OTHER_COMMAND,
                  .box = {box[0], box[1], box[2]}};
  cl_int status = admit(call, queue, DRIVER_QUEUE);
  if (!status)
    status = locate(target, box, &work.target);
  if (!status)
    status = locate(source, box, &work.source);
  if (status)
    return status;
  counts.devices[queue->base.device - devices].usm_transfers +=
      memory_is_usm(target.host ? target.host : source.host);
  return queue_add(queue, &work, order);
}

static cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                          size_t size, void *host, cl_uint wait_count, const cl_event *waits,
                          cl_event *out_event) {
  return copy(DRIVER_clEnqueueReadBuffer, queue, (place){.host = host},
              (place){.buffer = buffer, .origin = (size_t[3]){offset}}, (size_t[]){size, 1, 1},
              (ordering){wait_count, waits, out_event, blocking});
}

static cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                           size_t size, const void *host, cl_uint wait_count, const cl_event *waits,
                           cl_event *out_event) {
  return copy(DRIVER_clEnqueueWriteBuffer, queue,
              (place){.buffer = buffer, .origin = (size_t[3]){offset}}, (place){.host = host},
              (size_t[]){size, 1, 1}, (ordering){wait_count, waits, out_event, blocking});
}

static cl_int copy_buffer(cl_command_queue queue, cl_mem source, cl_mem target,
                          size_t source_offset, size_t target_offset, size_t size,
                          cl_uint wait_count, const cl_event *waits, cl_event *out_event) {
  return copy(DRIVER_clEnqueueCopyBuffer, queue,
              (place){.buffer = target, .origin = (size_t[3]){target_offset}},
              (place){.buffer = source, .origin = (size_t[3]){source_offset}},
              (size_t[]){size, 1, 1}, (ordering){wait_count, waits, out_event, false});
}

static cl_int read_rect(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                        const size_t *origin, const size_t *host_origin, const size_t *box,
                        size_t row_pitch, size_t slice_pitch, size_t host_row_pitch,
                        size_t host_slice_pitch, void *host, cl_uint wait_count,
                        const cl_event *waits, cl_event *out_event) {
  return copy(DRIVER_clEnqueueReadBufferRect, queue,
              (place){NULL, host, host_origin, host_row_pitch, host_slice_pitch},
              (place){buffer, NULL, origin, row_pitch, slice_pitch}, box,
              (ordering){wait_count, waits, out_event, blocking});
}

static cl_int write_rect(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                         const size_t *origin, const size_t *host_origin, const size_t *box,
                         size_t row_pitch, size_t slice_pitch, size_t host_row_pitch,
                         size_t host_slice_pitch, const void *host, cl_uint wait_count,
                         const cl_event *waits, cl_event *out_event) {
  return copy(DRIVER_clEnqueueWriteBufferRect, queue,
              (place){buffer, NULL, origin, row_pitch, slice_pitch},
              (place){NULL, host, host_origin, host_row_pitch, host_slice_pitch}, box,
              (ordering){wait_count, waits, out_event, blocking});
}

static cl_int copy_rect(cl_command_queue queue, cl_mem source, cl_mem target,
                        const size_t *source_origin, const size_t *target_origin, const size_t *box,
                        size_t source_row_pitch, size_t source_slice_pitch, size_t target_row_pitch,
                        size_t target_slice_pitch, cl_uint wait_count, const cl_event *waits,
                        cl_event *out_event) {
  return copy(DRIVER_clEnqueueCopyBufferRect, queue,
              (place){target, NULL, target_origin, target_row_pitch, target_slice_pitch},
              (place){source, NULL, source_origin, source_row_pitch, source_slice_pitch}, box,
              (ordering){wait_count, waits, out_event, false});
}

// Admits a call that works on one range of a buffer, which becomes the command's target.
static cl_int admit_range(driver_moment call, cl_command_queue queue, cl_mem buffer, size_t offset,
                          size_t size, command *out_work) {
  *out_work = (command){.moment = DRIVER_OTHER_COMMAND, .box = {size, 1, 1}};
  cl_int status = admit(call, queue, DRIVER_QUEUE);
  return status ? status
                : locate((place){.buffer = buffer, .origin = (size_t[3]){offset}}, out_work->box,
                         &out_work->target);
}

static cl_int fill_buffer(cl_command_queue queue, cl_mem buffer, const void *pattern,
                          size_t pattern_size, size_t offset, size_t size, cl_uint wait_count,
                          const cl_event *waits, cl_event *out_event) {
  HOLD_LOCK;
  command work;
  cl_int status = admit_range(DRIVER_clEnqueueFillBuffer, queue, buffer, offset, size, &work);
  if (status)
    return status;
  if (!pattern_size || pattern_size > sizeof work.pattern || (pattern_size & (pattern_size - 1)) ||
      offset % pattern_size || size % pattern_size)
    return misuse(CL_INVALID_VALUE, "a fill of %zu bytes at %zu has a pattern of %zu", size, offset,
                  pattern_size);
  memcpy(work.pattern, pattern, pattern_size);
  work.pattern_size = pattern_size;
  return queue_add(queue, &work, (ordering){wait_count, waits, out_event, false});
}

static void *map_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags flags,
                        size_t offset, size_t size, cl_uint wait_count, const cl_event *waits,
                        cl_event *out_event, cl_int *out_status) {
  (void)flags;
  HOLD_LOCK;
  command work;
  cl_int status = admit_range(DRIVER_clEnqueueMapBuffer, queue, buffer, offset, size, &work);
  if (!status)
    status = queue_add(queue, &work, (ordering){wait_count, waits, out_event, blocking});
  return created(status ? NULL : work.target.start, status, out_status);
}

static cl_int unmap(cl_command_queue queue, cl_mem buffer, void *address, cl_uint wait_count,
                    const cl_event *waits, cl_event *out_event) {
  HOLD_LOCK;
  command work;
  size_t offset = buffer ? (uintptr_t)address - (uintptr_t)buffer->bytes : 0;
  cl_int status = admit_range(DRIVER_clEnqueueUnmapMemObject, queue, buffer, offset, 1, &work);
  return status ? status : queue_add(queue, &work, (ordering){wait_count, waits, out_event, false});
}

static cl_int add_empty(driver_moment call, cl_command_queue queue, ordering order) {
  HOLD_LOCK;
  cl_int status = admit(call, queue, DRIVER_QUEUE);
  return status ? status : queue_add(queue, &(command){.moment = DRIVER_OTHER_COMMAND}, order);
}

static cl_int marker(cl_command_queue queue, cl_uint wait_count, const cl_event *waits,
                     cl_event *out_event) {
  return add_empty(DRIVER_clEnqueueMarkerWithWaitList, queue,
                   (ordering){wait_count, waits, out_event, false});
}

static cl_int barrier(cl_command_queue queue, cl_uint wait_count, const cl_event *waits,
                      cl_event *out_event) {
  return add_empty(DRIVER_clEnqueueBarrierWithWaitList, queue,
                   (ordering){wait_count, waits, out_event, false});
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                     const size_t *offset, const size_t *global, const size_t *local,
                     cl_uint wait_count, const cl_event *waits, cl_event *out_event) {
  HOLD_LOCK;
  if (!object_valid(queue, DRIVER_QUEUE) || !object_valid(kernel, DRIVER_KERNEL_OBJECT) ||
      kernel->base.context != queue->base.context)
    return misuse(CL_INVALID_KERNEL, "a launch has a stale handle, or another context's kernel");
  cl_int status =
      strike(DRIVER_clEnqueueNDRangeKernel, queue->base.device, kernel->real->name, NULL);
  if (status || dimensions < 1 || dimensions > 3)
    return status ? status : misuse(CL_INVALID_WORK_DIMENSION, "%u dimensions", dimensions);
  command work = {.moment = DRIVER_KERNEL,
                  .kernel = kernel->real,
                  .arguments = kernel->arguments,
                  .dimensions = dimensions};
  bool may_be_partial = queue->base.device->described.has_partial_groups &&
                        strstr(kernel->program->options, "-cl-std=CL3.0");
  for (cl_uint i = 0; i < dimensions; i++) {
    if (!global[i] || (local && (!local[i] || (global[i] % local[i] && !may_be_partial))))
      return misuse(CL_INVALID_WORK_GROUP_SIZE, "a launch is empty, or not whole work-groups");
    work.offset[i] = offset ? offset[i] : 0;
    work.global[i] = global[i];
    work.local[i] = !local ? 0 : global[i] % local[i] ? 1 : local[i];
  }
  return queue_add(queue, &work, (ordering){wait_count, waits, out_event, false});
}

void register_enqueue(void) {
  dispatch_table.clEnqueueReadBuffer = read_buffer;
  dispatch_table.clEnqueueWriteBuffer = write_buffer;
  dispatch_table.clEnqueueCopyBuffer = copy_buffer;
  dispatch_table.clEnqueueReadBufferRect = read_rect;
  dispatch_table.clEnqueueWriteBufferRect = write_rect;
  dispatch_table.clEnqueueCopyBufferRect = copy_rect;
  dispatch_table.clEnqueueFillBuffer = fill_buffer;
  dispatch_table.clEnqueueMapBuffer = map_buffer;
  dispatch_table.clEnqueueUnmapMemObject = unmap;
  dispatch_table.clEnqueueMarkerWithWaitList = marker;
  dispatch_table.clEnqueueBarrierWithWaitList = barrier;
  dispatch_table.clEnqueueNDRangeKernel = launch;
}
