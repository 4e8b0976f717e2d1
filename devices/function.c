#include "devices/function.h"

#include <string.h>

void yk_function_destroy(yk_function *function) {
  if (function->handle)
    clReleaseKernel(function->handle);
  free(function->name);
  free(function);
}

static void free_function(yk_task *task) {
  yk_function_destroy(YK_CONTAINER(task, yk_function, disposal));
}

yk_function *yk_function_of_callback(yoke_opencl_function *callback, void *user,
                                     const yk_device *device, size_t index) {
  yk_function *function = calloc(1, sizeof *function);
  if (function)
    *function = (yk_function){.disposal.run = free_function,
                              .callback = callback,
                              .user = user,
                              .device = index,
                              .work_group_size = device->work_group_size,
                              .work_group_multiple = 1,
                              .reported_group_size = device->work_group_size};
  return function;
}

static yoke_status bind_pointer(cl_kernel kernel, cl_uint index, yk_formal *formal, bool was_set,
                                const yk_binding *binding) {
  yk_storage *storage = binding->storage;
  uint64_t serial = storage ? storage->serial : 0;
  if (!was_set || formal->storage_serial != serial) {
    if (storage)
      YK_TRY(yk_storage_realize(storage));
    YK_TRY(YK_CL(clSetKernelArg, kernel, index, sizeof(cl_mem), storage ? &storage->handle : NULL));
    formal->storage_serial = serial;
  }
  if (was_set && formal->number == binding->number)
    return YOKE_OK;
  return YK_CL(clSetKernelArg, kernel, index + 1, sizeof(cl_long), &binding->number);
}

static yoke_status bind_sized(cl_kernel kernel, cl_uint index, yk_formal *formal, bool was_set,
                              const yk_binding *binding) {
  size_t size = (size_t)binding->number;
  const void *value = formal->kind == YOKE_ARG_VALUE ? binding + 1 : NULL;
  bool fits = value && size <= sizeof formal->value;
  if (was_set && formal->number == binding->number &&
      (!value || (fits && memcmp(formal->value, value, size) == 0)))
    return YOKE_OK;
  if (fits)
    memcpy(formal->value, value, size);
  return YK_CL(clSetKernelArg, kernel, index, size, value);
}

yoke_status yk_function_bind(yk_function *function, const yk_binding *bindings) {
  cl_uint index = 0;
  for (size_t i = 0; i < function->formal_count; i++) {
    yk_formal *formal = &function->formals[i];
    bool is_pointer = formal->kind == YOKE_ARG_BUFFER, was_set = formal->is_set;
    formal->is_set = false;
    YK_TRY((is_pointer ? bind_pointer : bind_sized)(function->handle, index, formal, was_set,
                                                    bindings));
    formal->is_set = true;
    formal->number = bindings->number;
    index += is_pointer ? 2 : 1;
    size_t value_bytes = formal->kind == YOKE_ARG_VALUE ? yk_padded((size_t)bindings->number) : 0;
    bindings = (const yk_binding *)((const char *)(bindings + 1) + value_bytes);
  }
  return YOKE_OK;
}
