#include "devices/function.h"

#include "devices/entry.h"

#include <string.h>

static void read_formals(yk_function *function, cl_program program, cl_device_id device,
                         const yk_signature *signature) {
  for (size_t i = 0; i < function->formal_count; i++) {
    yk_parameter parameter = yk_signature_parameter(signature, i);
    yk_formal *formal = &function->formals[i];
    *formal = (yk_formal){.kind = YOKE_ARG_BUFFER,
                          .name = parameter.name,
                          .type = parameter.type,
                          .scalar = parameter.scalar,
                          .is_constant = strcmp(parameter.space, "constant") == 0,
                          .alignment = parameter.alignment};
    if (strcmp(parameter.space, "local") == 0) {
      formal->kind = YOKE_ARG_LOCAL;
    } else if (strcmp(parameter.space, "private") == 0) {
      formal->kind = YOKE_ARG_VALUE;
      formal->size = yk_entry_value_size(program, device, function->name, signature, i);
    }
  }
}

static yoke_status open_entry(yk_function *function, cl_program program, cl_device_id device) {
  yk_text entry = {0};
  yk_text_add(&entry, YK_ENTRY_PREFIX "%s", function->name);
  cl_int error = CL_OUT_OF_HOST_MEMORY;
  if (!entry.failed)
    function->handle = clCreateKernel(program, yk_text_string(&entry), &error);
  free(entry.bytes.items);
  YK_TRY(yk_opencl_check("clCreateKernel", error));
  YK_TRY(YK_CL(clGetKernelWorkGroupInfo, function->handle, device, CL_KERNEL_WORK_GROUP_SIZE,
               sizeof(size_t), &function->reported_group_size, NULL));
  YK_TRY(YK_CL(clGetKernelWorkGroupInfo, function->handle, device,
               CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, sizeof(size_t),
               &function->work_group_multiple, NULL));
  return YK_CL(clGetKernelWorkGroupInfo, function->handle, device, CL_KERNEL_LOCAL_MEM_SIZE,
               sizeof(cl_ulong), &function->local_memory_bytes, NULL);
}

// A label is lost if the source has a macro of the kernel's name, for one.
static yoke_status check_locals(const yk_function *function, cl_program program,
                                const yk_context *context, const yk_signature *signature) {
  bool are_shared = signature->reports_locals && !function->local_memory_bytes;
  if (signature->has_locals && context->quirks.active & YK_QUIRK_LOCAL_NAMES) {
    yk_text label = {0};
    yk_text_add(&label, YK_ENTRY_PREFIX "%s" YK_LABEL_SUFFIX, function->name);
    char *names;
    yoke_status status = YK_CL_TEXT(&names, clGetProgramInfo, program, CL_PROGRAM_KERNEL_NAMES);
    are_shared |= status == YOKE_OK && !strstr(names, yk_text_string(&label));
    free(names);
    free(label.bytes.items);
    YK_TRY(label.failed ? YK_OUT_OF_MEMORY() : status);
  }
  return are_shared ? YK_FAIL(YOKE_ERROR_BUILD,
                              "this driver would share the kernel's `local` variables between "
                              "work-groups; pass them as `local` arguments")
                    : YOKE_OK;
}

static void correct_limits(yk_function *function, const yk_context *context) {
  const yk_device *device = context->device;
  unsigned quirks = context->quirks.active;
  bool is_understated = quirks & YK_QUIRK_DEVICE_GROUP_SIZE ||
                        (quirks & YK_QUIRK_REQUIRED_GROUP_SIZE && function->required[0]);
  function->reported_group_size = YK_MIN(function->reported_group_size, device->work_group_size);
  function->work_group_size =
      is_understated ? device->work_group_size : function->reported_group_size;
  if (quirks & YK_QUIRK_LOCAL_MEMORY)
    function->local_memory_bytes = YK_MIN(function->local_memory_bytes, device->local_memory_bytes);
}

yoke_status yk_function_create(cl_program program, const yk_context *context, const char *name,
                               const yk_signature *signature, yk_function **out_function) {
  const yk_device *device = context->device;
  if (signature->refusal)
    return YK_FAIL(YOKE_ERROR_BUILD, "%s", signature->refusal);
  yk_function *function =
      calloc(1, sizeof *function + signature->parameter_count * sizeof(yk_formal));
  if (!function)
    return YK_OUT_OF_MEMORY();
  function->formal_count = signature->parameter_count;
  memcpy(function->required, signature->required, sizeof function->required);
  function->name = strdup(name);
  yoke_status status =
      function->name ? open_entry(function, program, device->id) : YK_OUT_OF_MEMORY();
  if (status == YOKE_OK)
    status = check_locals(function, program, context, signature);
  if (status != YOKE_OK) {
    yk_function_destroy(function);
    return status;
  }
  read_formals(function, program, device->id, signature);
  correct_limits(function, context);
  *out_function = function;
  return YOKE_OK;
}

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
