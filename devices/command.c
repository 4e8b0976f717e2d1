#include "devices/command.h"

static yoke_status enqueue_range(const yk_command *command, cl_command_queue queue, cl_uint count,
                                 const cl_event *waits, cl_event *out_event) {
  const yk_rows *from = &command->copy.from, *to = &command->copy.to;
  size_t size = command->copy.row_bytes;
  if (!from->storage)
    return YK_CL(clEnqueueWriteBuffer, queue, to->storage->handle, CL_FALSE, to->offset, size,
                 from->host, count, waits, out_event);
  if (!to->storage)
    return YK_CL(clEnqueueReadBuffer, queue, from->storage->handle, CL_FALSE, from->offset, size,
                 to->host, count, waits, out_event);
  return YK_CL(clEnqueueCopyBuffer, queue, from->storage->handle, to->storage->handle, from->offset,
               to->offset, size, count, waits, out_event);
}

static yoke_status enqueue_rectangle(const yk_command *command, cl_command_queue queue,
                                     cl_uint count, const cl_event *waits, cl_event *out_event) {
  const yk_rows *from = &command->copy.from, *to = &command->copy.to;
  size_t shape[] = {command->copy.row_bytes, command->copy.rows, 1};
  size_t source[] = {from->offset, 0, 0}, target[] = {to->offset, 0, 0};
  if (!from->storage)
    return YK_CL(clEnqueueWriteBufferRect, queue, to->storage->handle, CL_FALSE, target, source,
                 shape, to->pitch, 0, from->pitch, 0, from->host, count, waits, out_event);
  if (!to->storage)
    return YK_CL(clEnqueueReadBufferRect, queue, from->storage->handle, CL_FALSE, source, target,
                 shape, from->pitch, 0, to->pitch, 0, to->host, count, waits, out_event);
  return YK_CL(clEnqueueCopyBufferRect, queue, from->storage->handle, to->storage->handle, source,
               target, shape, from->pitch, 0, to->pitch, 0, count, waits, out_event);
}

yoke_status yk_command_enqueue(const yk_command *command, cl_command_queue queue,
                               cl_uint wait_count, const cl_event *waits, cl_event *out_event) {
  if (wait_count == 0)
    waits = NULL;
  if (command->is_launch) {
    const yk_geometry *geometry = &command->launch.geometry;
    YK_TRY(yk_function_bind(command->launch.function, (const yk_binding *)(command + 1)));
    bool is_offset = geometry->offset[0] | geometry->offset[1] | geometry->offset[2];
    return YK_CL(clEnqueueNDRangeKernel, queue, command->launch.function->handle,
                 geometry->dimensions, is_offset ? geometry->offset : NULL, geometry->global,
                 geometry->local, wait_count, waits, out_event);
  }
  if (command->copy.from.storage)
    YK_TRY(yk_storage_realize(command->copy.from.storage));
  if (command->copy.to.storage)
    YK_TRY(yk_storage_realize(command->copy.to.storage));
  return (command->copy.rows == 1 ? enqueue_range : enqueue_rectangle)(command, queue, wait_count,
                                                                       waits, out_event);
}
