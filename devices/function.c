#include "devices/function.h"

#include <string.h>

enum {
  SAMPLER_COUNT = 2 * YOKE_SAMPLER_LINEAR
};

void yk_function_destroy(yk_function *function) {
  for (size_t i = 0; function->samplers && i < SAMPLER_COUNT; i++)
    if (function->samplers[i])
      clReleaseSampler(function->samplers[i]);
  free(function->samplers);
  if (function->callee)
    yk_function_destroy(function->callee);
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

static bool takes_offset(const yk_function *function, const yk_formal *formal) {
  return formal->kind == YOKE_ARG_BUFFER && !formal->image_type && !function->is_direct;
}

yk_function *yk_function_for(yk_function *function, const yk_binding *bindings) {
  if (!function->callee)
    return function;
  for (const yk_formal *formal = function->formals;
       formal < function->formals + function->formal_count; formal++) {
    if (formal->kind == YOKE_ARG_BUFFER && bindings->number)
      return function;
    bindings = yk_binding_next(bindings, formal->kind == YOKE_ARG_VALUE);
  }
  return function->callee;
}

static yoke_status bind_pointer(yk_function *function, cl_uint index, yk_formal *formal,
                                bool was_set, const yk_binding *binding) {
  cl_kernel kernel = function->handle;
  yk_storage *storage = binding->storage;
  uint64_t serial = storage ? storage->serial : 0;
  if (!was_set || formal->storage_serial != serial) {
    if (storage)
      YK_TRY(yk_storage_realize(storage));
    YK_TRY(YK_CL(clSetKernelArg, kernel, index, sizeof(cl_mem), storage ? &storage->handle : NULL));
    formal->storage_serial = serial;
  }
  if (!takes_offset(function, formal))
    return binding->number
               ? YK_FAIL(YOKE_ERROR_INVALID, "'%s' cannot be given an offset", formal->name)
               : YOKE_OK;
  if (was_set && formal->number == binding->number)
    return YOKE_OK;
  return YK_CL(clSetKernelArg, kernel, index + 1, sizeof(cl_long), &binding->number);
}

static yoke_status bind_sampler(yk_function *function, cl_uint index, const void *value) {
  yoke_sampler bits;
  memcpy(&bits, value, sizeof bits);
  YK_TRY(yk_sampler_check(bits));
  if (!function->samplers && !(function->samplers = calloc(SAMPLER_COUNT, sizeof(cl_sampler))))
    return YK_OUT_OF_MEMORY();
  cl_sampler *own = &function->samplers[bits];
  cl_int error = CL_SUCCESS;
  if (!*own)
    *own = yk_sampler_create(bits, function->context, &error);
  YK_TRY(yk_opencl_check("clCreateSampler", error));
  return YK_CL(clSetKernelArg, function->handle, index, sizeof(cl_sampler), own);
}

static yoke_status bind_sized(yk_function *function, cl_uint index, yk_formal *formal, bool was_set,
                              const yk_binding *binding) {
  size_t size = (size_t)binding->number;
  const void *value = formal->kind == YOKE_ARG_VALUE ? binding + 1 : NULL;
  bool fits = value && size <= sizeof formal->value;
  if (was_set && formal->number == binding->number &&
      (!value || (fits && memcmp(formal->value, value, size) == 0)))
    return YOKE_OK;
  if (fits)
    memcpy(formal->value, value, size);
  return value && formal->qualifiers & YOKE_QUALIFIER_SAMPLER
             ? bind_sampler(function, index, value)
             : YK_CL(clSetKernelArg, function->handle, index, size, value);
}

yoke_status yk_function_bind(yk_function *function, const yk_binding *bindings) {
  if (!function->handle)
    YK_TRY(function->open(function));
  cl_uint index = 0;
  for (size_t i = 0; i < function->formal_count; i++) {
    yk_formal *formal = &function->formals[i];
    bool is_pointer = formal->kind == YOKE_ARG_BUFFER, was_set = formal->is_set;
    formal->is_set = false;
    YK_TRY((is_pointer ? bind_pointer : bind_sized)(function, index, formal, was_set, bindings));
    formal->is_set = true;
    formal->number = bindings->number;
    index += 1 + takes_offset(function, formal);
    bindings = yk_binding_next(bindings, formal->kind == YOKE_ARG_VALUE);
  }
  return YOKE_OK;
}
