#include "icd/kernel.h"

#include "icd/sampler.h"

static cl_int create(cl_program program, const char *name, cl_kernel *out_kernel) {
  const icd_function *function;
  if (!icd_is(program, ICD_PROGRAM))
    return CL_INVALID_PROGRAM;
  ICD_TRY(icd_program_attach(program, name, &function));
  cl_kernel kernel = *out_kernel = icd_allocate(
      ICD_KERNEL, sizeof *kernel + function->info.parameter_count * sizeof *kernel->arguments);
  if (!kernel) {
    icd_program_detach(program);
    return CL_OUT_OF_HOST_MEMORY;
  }
  kernel->program = program;
  kernel->function = function;
  return CL_SUCCESS;
}

cl_kernel icd_clCreateKernel(cl_program program, const char *name, cl_int *out_error) {
  cl_kernel kernel = NULL;
  icd_store(out_error, create(program, name, &kernel));
  return kernel;
}

cl_int icd_clCreateKernelsInProgram(cl_program program, cl_uint capacity, cl_kernel *out_kernels,
                                    cl_uint *out_count) {
  size_t count;
  ICD_TRY(icd_clGetProgramInfo(program, CL_PROGRAM_NUM_KERNELS, sizeof count, &count, NULL));
  if (out_kernels && capacity < count)
    return CL_INVALID_VALUE;
  for (size_t i = 0; out_kernels && i < count; i++) {
    cl_int error = create(program, program->info.kernel_names[i], &out_kernels[i]);
    while (error && i)
      icd_clReleaseKernel(out_kernels[--i]);
    ICD_TRY(error);
  }
  if (out_count)
    *out_count = (cl_uint)count;
  return CL_SUCCESS;
}

cl_int icd_clRetainKernel(cl_kernel kernel) {
  return icd_retain(kernel, ICD_KERNEL, CL_INVALID_KERNEL);
}

cl_int icd_clReleaseKernel(cl_kernel kernel) {
  if (!icd_is(kernel, ICD_KERNEL))
    return CL_INVALID_KERNEL;
  if (!yk_release(&kernel->object.refcount))
    return CL_SUCCESS;
  for (size_t i = 0; i < kernel->function->info.parameter_count; i++)
    free(kernel->arguments[i].value);
  icd_program_detach(kernel->program);
  free(kernel);
  return CL_SUCCESS;
}

// ---- Arguments

static cl_int store_value(icd_argument *argument, const void *value, size_t size) {
  void *room = argument->size == size ? argument->value : realloc(argument->value, size);
  if (!room)
    return CL_OUT_OF_HOST_MEMORY;
  argument->value = memcpy(room, value, argument->size = size);
  return CL_SUCCESS;
}

static cl_int set_value(icd_argument *argument, const yoke_parameter *parameter, size_t size,
                        const void *value) {
  bool is_sampler = parameter->qualifiers & YOKE_QUALIFIER_SAMPLER;
  size_t expected = is_sampler ? sizeof(cl_sampler) : parameter->size;
  if (!value)
    return CL_INVALID_ARG_VALUE;
  if (expected ? size != expected : !size || size > YOKE_MAX_VALUE_BYTES)
    return CL_INVALID_ARG_SIZE;
  if (!is_sampler)
    return store_value(argument, value, size);
  cl_sampler sampler;
  memcpy(&sampler, value, sizeof(cl_sampler));
  if (!icd_is(sampler, ICD_SAMPLER))
    return CL_INVALID_SAMPLER;
  return store_value(argument, &(yoke_sampler){icd_sampler_value(sampler)}, sizeof(yoke_sampler));
}

static cl_int set_memory(cl_kernel kernel, icd_argument *argument, const yoke_parameter *parameter,
                         size_t size, const void *value) {
  cl_mem memory = NULL;
  if (size != sizeof(cl_mem))
    return CL_INVALID_ARG_SIZE;
  if (value)
    memcpy(&memory, value, sizeof(cl_mem));
  else if (parameter->image_type)
    return CL_INVALID_ARG_VALUE;
  if ((memory || parameter->image_type) &&
      (!icd_is(memory, ICD_MEMORY) || memory->context != kernel->program->context ||
       memory->image.type != parameter->image_type))
    return CL_INVALID_MEM_OBJECT;
  if (memory &&
      parameter->qualifiers & (memory->flags & CL_MEM_WRITE_ONLY  ? YOKE_QUALIFIER_READ_ONLY
                               : memory->flags & CL_MEM_READ_ONLY ? YOKE_QUALIFIER_WRITE_ONLY
                                                                  : 0))
    return CL_INVALID_ARG_VALUE;
  argument->memory = memory;
  return CL_SUCCESS;
}

static cl_int set_local(icd_argument *argument, size_t size, const void *value) {
  if (value || !size)
    return value ? CL_INVALID_ARG_VALUE : CL_INVALID_ARG_SIZE;
  argument->size = size;
  return CL_SUCCESS;
}

cl_int icd_clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
  if (!icd_is(kernel, ICD_KERNEL))
    return CL_INVALID_KERNEL;
  if (index >= kernel->function->info.parameter_count)
    return CL_INVALID_ARG_INDEX;
  icd_argument *argument = &kernel->arguments[index];
  const yoke_parameter *parameter = &kernel->function->parameters[index];
  ICD_TRY(parameter->kind == YOKE_ARG_VALUE ? set_value(argument, parameter, size, value)
          : parameter->kind == YOKE_ARG_LOCAL
              ? set_local(argument, size, value)
              : set_memory(kernel, argument, parameter, size, value));
  argument->is_set = true;
  return CL_SUCCESS;
}

cl_kernel icd_clCloneKernel(cl_kernel kernel, cl_int *out_error) {
  cl_kernel clone = NULL;
  cl_int error = icd_is(kernel, ICD_KERNEL)
                     ? create(kernel->program, kernel->function->name, &clone)
                     : CL_INVALID_KERNEL;
  for (size_t i = 0; !error && i < kernel->function->info.parameter_count; i++) {
    const icd_argument *own = &kernel->arguments[i];
    clone->arguments[i] =
        (icd_argument){own->is_set, own->memory, NULL, own->value ? 0 : own->size};
    error = own->value ? store_value(&clone->arguments[i], own->value, own->size) : CL_SUCCESS;
  }
  if (error)
    icd_clReleaseKernel(clone);
  icd_store(out_error, error);
  return error ? NULL : clone;
}

cl_ulong icd_kernel_local_memory(cl_kernel kernel) {
  cl_ulong bytes = kernel->function->info.local_memory_bytes;
  for (size_t i = 0; i < kernel->function->info.parameter_count; i++)
    if (kernel->function->parameters[i].kind == YOKE_ARG_LOCAL)
      bytes += YK_MIN(kernel->arguments[i].size, UINT32_MAX);
  return bytes;
}

// ---- Queries

cl_int icd_clGetKernelInfo(cl_kernel kernel, cl_kernel_info what, size_t capacity, void *out_bytes,
                           size_t *out_size) {
  icd_reply reply = {capacity, out_bytes, out_size};
  if (!icd_is(kernel, ICD_KERNEL))
    return CL_INVALID_KERNEL;
  switch (what) {
  case CL_KERNEL_FUNCTION_NAME:
    return icd_reply_text(reply, kernel->function->name);
  case CL_KERNEL_NUM_ARGS:
    return ICD_REPLY(reply, cl_uint, (cl_uint)kernel->function->info.parameter_count);
  case CL_KERNEL_REFERENCE_COUNT:
    return ICD_REPLY(reply, cl_uint, icd_references(&kernel->object));
  case CL_KERNEL_CONTEXT:
    return ICD_REPLY(reply, cl_context, kernel->program->context);
  case CL_KERNEL_PROGRAM:
    return ICD_REPLY(reply, cl_program, kernel->program);
  case CL_KERNEL_ATTRIBUTES:
    return icd_reply_text(reply, kernel->function->info.attributes);
  default:
    return CL_INVALID_VALUE;
  }
}

cl_int icd_clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                    cl_kernel_work_group_info what, size_t capacity,
                                    void *out_bytes, size_t *out_size) {
  icd_reply reply = {capacity, out_bytes, out_size};
  if (!icd_is(kernel, ICD_KERNEL))
    return CL_INVALID_KERNEL;
  if (device && !icd_is(device, ICD_DEVICE))
    return CL_INVALID_DEVICE;
  const yoke_kernel_info *info = &kernel->function->info;
  switch (what) {
  case CL_KERNEL_WORK_GROUP_SIZE:
    return ICD_REPLY(reply, size_t,
                     YK_MAX(info->safe_group_size, info->required_size[0] * info->required_size[1] *
                                                       info->required_size[2]));
  case CL_KERNEL_COMPILE_WORK_GROUP_SIZE:
    return icd_reply_bytes(reply, info->required_size, sizeof info->required_size);
  case CL_KERNEL_LOCAL_MEM_SIZE:
    return ICD_REPLY(reply, cl_ulong, icd_kernel_local_memory(kernel));
  case CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE:
    return ICD_REPLY(reply, size_t, info->work_group_multiple);
  case CL_KERNEL_PRIVATE_MEM_SIZE:
    return ICD_REPLY(reply, cl_ulong, info->private_memory_bytes);
  default:
    return CL_INVALID_VALUE;
  }
}

static cl_kernel_arg_address_qualifier space_of(const yoke_parameter *parameter) {
  return parameter->kind == YOKE_ARG_VALUE                 ? CL_KERNEL_ARG_ADDRESS_PRIVATE
         : parameter->kind == YOKE_ARG_LOCAL               ? CL_KERNEL_ARG_ADDRESS_LOCAL
         : parameter->qualifiers & YOKE_QUALIFIER_CONSTANT ? CL_KERNEL_ARG_ADDRESS_CONSTANT
                                                           : CL_KERNEL_ARG_ADDRESS_GLOBAL;
}

static cl_kernel_arg_access_qualifier access_of(const yoke_parameter *parameter) {
  return !parameter->image_type                              ? CL_KERNEL_ARG_ACCESS_NONE
         : parameter->qualifiers & YOKE_QUALIFIER_READ_ONLY  ? CL_KERNEL_ARG_ACCESS_READ_ONLY
         : parameter->qualifiers & YOKE_QUALIFIER_WRITE_ONLY ? CL_KERNEL_ARG_ACCESS_WRITE_ONLY
                                                             : CL_KERNEL_ARG_ACCESS_READ_WRITE;
}

cl_int icd_clGetKernelArgInfo(cl_kernel kernel, cl_uint index, cl_kernel_arg_info what,
                              size_t capacity, void *out_bytes, size_t *out_size) {
  icd_reply reply = {capacity, out_bytes, out_size};
  if (!icd_is(kernel, ICD_KERNEL))
    return CL_INVALID_KERNEL;
  if (index >= kernel->function->info.parameter_count)
    return CL_INVALID_ARG_INDEX;
  cl_program program = kernel->program;
  if (program->source && program->options && !strstr(program->options, "-cl-kernel-arg-info"))
    return CL_KERNEL_ARG_INFO_NOT_AVAILABLE;
  const yoke_parameter *parameter = &kernel->function->parameters[index];
  uint32_t own = parameter->qualifiers;
  switch (what) {
  case CL_KERNEL_ARG_NAME:
    return icd_reply_text(reply, parameter->name);
  case CL_KERNEL_ARG_TYPE_NAME:
    return icd_reply_text(reply, parameter->type);
  case CL_KERNEL_ARG_ADDRESS_QUALIFIER:
    return ICD_REPLY(reply, cl_kernel_arg_address_qualifier, space_of(parameter));
  case CL_KERNEL_ARG_ACCESS_QUALIFIER:
    return ICD_REPLY(reply, cl_kernel_arg_access_qualifier, access_of(parameter));
  case CL_KERNEL_ARG_TYPE_QUALIFIER:
    return ICD_REPLY(reply, cl_kernel_arg_type_qualifier,
                     (own & YOKE_QUALIFIER_CONST ? CL_KERNEL_ARG_TYPE_CONST : 0) |
                         (own & YOKE_QUALIFIER_RESTRICT ? CL_KERNEL_ARG_TYPE_RESTRICT : 0) |
                         (own & YOKE_QUALIFIER_VOLATILE ? CL_KERNEL_ARG_TYPE_VOLATILE : 0));
  default:
    return CL_INVALID_VALUE;
  }
}
