#include "devices/memory.h"

static void free_storage(yk_task *task) {
  yk_storage *storage = YK_CONTAINER(task, yk_storage, disposal);
  if (storage->handle)
    clReleaseMemObject(storage->handle);
  if (storage->pixels)
    clReleaseMemObject(storage->pixels);
  yk_context_release(storage->context);
  free(storage);
}

yk_storage *yk_storage_create(yk_context *context, size_t size, void *host) {
  static _Atomic uint64_t serials;
  yk_storage *storage = malloc(sizeof *storage);
  if (storage)
    *storage = (yk_storage){.disposal.run = free_storage,
                            .context = yk_context_retain(context),
                            .serial = ++serials,
                            .size = size,
                            .host = host};
  return storage;
}

yoke_status yk_storage_realize(yk_storage *storage) {
  if (storage->handle)
    return YOKE_OK;
  YK_TRY(yk_context_admit(storage->context, storage->size, storage->context->allocation_bytes));
  cl_int error = CL_SUCCESS;
  cl_mem_flags flags = CL_MEM_READ_WRITE | (storage->host ? CL_MEM_USE_HOST_PTR : 0);
  yoke_image_type type = storage->image.type;
  cl_mem buffer =
      !type || type == YOKE_IMAGE_1D_BUFFER
          ? clCreateBuffer(storage->context->handle, flags, storage->size, storage->host, &error)
          : NULL;
  storage->handle =
      type && !error ? yk_image_create(&storage->image, storage->context, buffer, &error) : buffer;
  if (type && storage->handle)
    storage->pixels = buffer;
  else if (type && buffer)
    clReleaseMemObject(buffer);
  storage->is_refused = error != CL_SUCCESS;
  return yk_opencl_check(type ? "clCreateImage" : "clCreateBuffer", error);
}

static void free_pinned(yk_task *task) {
  yk_pinned *pinned = YK_CONTAINER(task, yk_pinned, disposal);
  yk_context *context = pinned->context;
  if (pinned->handle) {
    if (pinned->bytes && clEnqueueUnmapMemObject(context->service, pinned->handle, pinned->bytes, 0,
                                                 NULL, NULL) == CL_SUCCESS)
      clFinish(context->service);
    clReleaseMemObject(pinned->handle);
  } else if (pinned->bytes) {
    context->device->platform->functions.blocking_free(context->handle, pinned->bytes);
  }
  yk_context_release(context);
  free(pinned);
}

static yoke_status pin(yk_pinned *pinned, size_t size) {
  yk_context *context = pinned->context;
  YK_TRY(yk_context_admit(context, size, context->pinned_bytes));
  cl_int error;
  if (context->device->has_usm) {
    pinned->bytes =
        context->device->platform->functions.host_allocate(context->handle, NULL, size, 0, &error);
    return yk_opencl_check("clHostMemAllocINTEL", error);
  }
  pinned->handle = clCreateBuffer(context->handle, CL_MEM_ALLOC_HOST_PTR, size, NULL, &error);
  YK_TRY(yk_opencl_check("clCreateBuffer", error));
  pinned->bytes =
      clEnqueueMapBuffer(context->service, pinned->handle, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION,
                         0, size, 0, NULL, NULL, &error);
  return yk_opencl_check("clEnqueueMapBuffer", error);
}

yoke_status yk_pinned_create(yk_context *context, size_t size, yk_pinned **out_pinned) {
  yk_pinned *pinned = malloc(sizeof *pinned);
  if (!pinned)
    return YK_OUT_OF_MEMORY();
  *pinned = (yk_pinned){.disposal.run = free_pinned, .context = yk_context_retain(context)};
  yoke_status status = pin(pinned, size);
  if (status == YOKE_OK)
    *out_pinned = pinned;
  else
    free_pinned(&pinned->disposal);
  return status;
}
