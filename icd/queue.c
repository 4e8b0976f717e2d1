#include "icd/queue.h"

static cl_int check_flags(cl_command_queue_properties flags) {
  cl_command_queue_properties on_host =
      CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;
  if (flags & ~(on_host | CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT))
    return CL_INVALID_VALUE;
  return flags & ~on_host ? CL_INVALID_QUEUE_PROPERTIES : CL_SUCCESS;
}

static cl_int create(cl_context context, cl_device_id device, const cl_queue_properties *properties,
                     cl_command_queue *out_queue) {
  if (!icd_is(context, ICD_CONTEXT))
    return CL_INVALID_CONTEXT;
  if (!icd_is(device, ICD_DEVICE))
    return CL_INVALID_DEVICE;
  bool has_flags = properties && properties[0] == CL_QUEUE_PROPERTIES;
  size_t count = !properties ? 0 : has_flags ? 3 : 1;
  if (has_flags)
    ICD_TRY(check_flags(properties[1]));
  if (count && properties[count - 1])
    return CL_INVALID_VALUE;
  yoke_stream *stream;
  ICD_TRY(icd_report(context, yoke_stream_create(icd_machine.runtime, &stream)));
  cl_command_queue queue = *out_queue = icd_allocate(ICD_QUEUE, sizeof *queue);
  if (!queue) {
    yoke_stream_release(stream);
    return CL_OUT_OF_HOST_MEMORY;
  }
  icd_clRetainContext(queue->context = context);
  queue->device = device;
  queue->flags = has_flags ? properties[1] : 0;
  if ((queue->property_count = count))
    memcpy(queue->properties, properties, count * sizeof *properties);
  queue->stream = stream;
  pthread_mutex_init(&queue->mutex, NULL);
  return CL_SUCCESS;
}

cl_command_queue icd_clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                        const cl_queue_properties *properties,
                                                        cl_int *out_error) {
  cl_command_queue queue = NULL;
  icd_store(out_error, create(context, device, properties, &queue));
  return queue;
}

cl_command_queue icd_clCreateCommandQueue(cl_context context, cl_device_id device,
                                          cl_command_queue_properties flags, cl_int *out_error) {
  cl_queue_properties properties[] = {CL_QUEUE_PROPERTIES, flags, 0};
  cl_command_queue queue =
      icd_clCreateCommandQueueWithProperties(context, device, properties, out_error);
  if (queue)
    queue->property_count = 0;
  return queue;
}

cl_int icd_clRetainCommandQueue(cl_command_queue queue) {
  return icd_retain(queue, ICD_QUEUE, CL_INVALID_COMMAND_QUEUE);
}

cl_int icd_clReleaseCommandQueue(cl_command_queue queue) {
  if (!icd_is(queue, ICD_QUEUE))
    return CL_INVALID_COMMAND_QUEUE;
  if (!yk_release(&queue->object.refcount))
    return CL_SUCCESS;
  cl_context context = queue->context;
  yoke_stream_release(queue->stream);
  pthread_mutex_destroy(&queue->mutex);
  free(queue);
  return icd_clReleaseContext(context);
}

cl_int icd_clGetCommandQueueInfo(cl_command_queue queue, cl_command_queue_info what,
                                 size_t capacity, void *out_bytes, size_t *out_size) {
  icd_reply reply = {capacity, out_bytes, out_size};
  if (!icd_is(queue, ICD_QUEUE))
    return CL_INVALID_COMMAND_QUEUE;
  switch (what) {
  case CL_QUEUE_CONTEXT:
    return ICD_REPLY(reply, cl_context, queue->context);
  case CL_QUEUE_DEVICE:
    return ICD_REPLY(reply, cl_device_id, queue->device);
  case CL_QUEUE_REFERENCE_COUNT:
    return ICD_REPLY(reply, cl_uint, icd_references(&queue->object));
  case CL_QUEUE_PROPERTIES:
    return ICD_REPLY(reply, cl_command_queue_properties, queue->flags);
  case CL_QUEUE_PROPERTIES_ARRAY:
    return icd_reply_bytes(reply, queue->properties,
                           queue->property_count * sizeof *queue->properties);
  case CL_QUEUE_DEVICE_DEFAULT:
    return ICD_REPLY(reply, cl_command_queue, NULL);
  case CL_QUEUE_SIZE:
    return CL_INVALID_COMMAND_QUEUE;
  default:
    return CL_INVALID_VALUE;
  }
}

// A stream holds nothing back.
cl_int icd_clFlush(cl_command_queue queue) {
  return icd_is(queue, ICD_QUEUE) ? CL_SUCCESS : CL_INVALID_COMMAND_QUEUE;
}
