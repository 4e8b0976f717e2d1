// Programs and kernels. A binary is a tag, the build options and the source, each ended by a zero.
#include "tests/driver/internal.h"

#include <stdlib.h>
#include <string.h>

static const char binary_tag[] = "test driver binary";

static void destroy_program(void *self) {
  cl_program program = self;
  free(program->source);
  free(program->options);
}

static cl_program create_with_source(cl_context context, cl_uint count, const char **strings,
                                     const size_t *lengths, cl_int *out_status) {
  HOLD_LOCK;
  cl_int status = admit(DRIVER_clCreateProgramWithSource, context, DRIVER_CONTEXT);
  if (status)
    return created(NULL, status, out_status);
  size_t total = 0;
  for (cl_uint i = 0; i < count; i++)
    total += lengths && lengths[i] ? lengths[i] : strlen(strings[i]);
  cl_program program =
      object_create(DRIVER_PROGRAM, sizeof *program, &context->base, destroy_program);
  char *end = program->source = zeroed(total + 1);
  for (cl_uint i = 0; i < count; i++)
    end = mempcpy(end, strings[i], lengths && lengths[i] ? lengths[i] : strlen(strings[i]));
  return created(program, CL_SUCCESS, out_status);
}

// The source inside a binary, or NULL if it is none of this driver's.
static const char *binary_source(const char *binary, size_t size) {
  if (size <= sizeof binary_tag || memcmp(binary, binary_tag, sizeof binary_tag) != 0 ||
      binary[size - 1])
    return NULL;
  const char *source = strchr(binary + sizeof binary_tag, 0) + 1;
  return source < binary + size ? source : NULL;
}

static cl_program create_with_binary(cl_context context, cl_uint count, const cl_device_id *members,
                                     const size_t *sizes, const unsigned char **binaries,
                                     cl_int *out_binary_status, cl_int *out_status) {
  HOLD_LOCK;
  cl_int status = admit(DRIVER_clCreateProgramWithBinary, context, DRIVER_CONTEXT);
  if (!status && (count != 1 || members[0] != context->base.device))
    status = misuse(CL_INVALID_DEVICE, "a binary was given for another context's device");
  if (status)
    return created(NULL, status, out_status);
  const char *binary = (const char *)binaries[0], *source = binary_source(binary, sizes[0]);
  if (out_binary_status)
    *out_binary_status = source ? CL_SUCCESS : CL_INVALID_BINARY;
  if (!source)
    return created(NULL, CL_INVALID_BINARY, out_status);
  cl_program program =
      object_create(DRIVER_PROGRAM, sizeof *program, &context->base, destroy_program);
  const char *options = binary + sizeof binary_tag;
  program->options = duplicate(options, strlen(options) + 1);
  program->source = duplicate(source, strlen(source) + 1);
  program->from_binary = true;
  return created(program, CL_SUCCESS, out_status);
}

static cl_int build_program(cl_program program, cl_uint count, const cl_device_id *members,
                            const char *options, void(CL_CALLBACK *notify)(cl_program, void *),
                            void *user) {
  HOLD_LOCK;
  cl_int status = admit(DRIVER_clBuildProgram, program, DRIVER_PROGRAM);
  if (status)
    return status;
  if (count && members[0] != program->base.device)
    return misuse(CL_INVALID_DEVICE, "a program was built for another context's device");
  if (!program->from_binary) {
    free(program->options);
    program->options = options ? duplicate(options, strlen(options) + 1) : zeroed(1);
  }
  pthread_mutex_unlock(&driver_lock);
  status = program->build_status = pocl_build(program->source, program->options, &program->real);
  if (notify)
    notify(program, user);
  pthread_mutex_lock(&driver_lock);
  return status;
}

static cl_int get_program_info(cl_program program, cl_program_info name, size_t room, void *out,
                               size_t *out_size) {
  HOLD_LOCK;
  cl_int status = admit(DRIVER_clGetProgramInfo, program, DRIVER_PROGRAM);
  if (status || !program->real)
    return status ? status : CL_INVALID_PROGRAM_EXECUTABLE;
  size_t options_size = strlen(program->options) + 1, source_size = strlen(program->source) + 1;
  switch (name) {
  case CL_PROGRAM_DEVICES:
    return ANSWER(cl_device_id, program->base.device);
  case CL_PROGRAM_CONTEXT:
    return ANSWER(cl_context, program->base.context);
  case CL_PROGRAM_BINARY_SIZES:
    return ANSWER(size_t, sizeof binary_tag + options_size + source_size);
  case CL_PROGRAM_BINARIES:
    if (out && room >= sizeof(char *)) {
      char *end = mempcpy(*(char **)out, binary_tag, sizeof binary_tag);
      memcpy(mempcpy(end, program->options, options_size), program->source, source_size);
    }
    return answer(NULL, sizeof(char *), 0, NULL, out_size);
  default:
    return pocl()->clGetProgramInfo(program->real, name, room, out, out_size);
  }
}

static cl_int get_build_info(cl_program program, cl_device_id device, cl_program_build_info name,
                             size_t room, void *out, size_t *out_size) {
  (void)device;
  HOLD_LOCK;
  cl_int status = admit(DRIVER_clGetProgramBuildInfo, program, DRIVER_PROGRAM);
  if (status)
    return status;
  if (program->real)
    return pocl()->clGetProgramBuildInfo(program->real, pocl_device(), name, room, out, out_size);
  return name == CL_PROGRAM_BUILD_STATUS ? ANSWER(cl_build_status, CL_BUILD_NONE)
                                         : answer_text("", room, out, out_size);
}

static cl_int retain_program(cl_program program) {
  HOLD_LOCK;
  return object_retain(DRIVER_clRetainProgram, program, DRIVER_PROGRAM);
}

static cl_int release_program(cl_program program) {
  HOLD_LOCK;
  return object_release(DRIVER_clReleaseProgram, program, DRIVER_PROGRAM);
}

static void destroy_kernel(void *self) {
  cl_kernel kernel = self;
  for (cl_uint i = 0; i < kernel->real->argument_count; i++)
    free(kernel->arguments[i].value);
  free(kernel->arguments);
  object_drop(kernel->program);
}

static cl_kernel create_kernel(cl_program program, const char *name, cl_int *out_status) {
  HOLD_LOCK;
  cl_int status = admit(DRIVER_clCreateKernel, program, DRIVER_PROGRAM);
  if (!status && (!program->real || program->build_status))
    status = misuse(CL_INVALID_PROGRAM_EXECUTABLE, "clCreateKernel on a program that is not built");
  if (status)
    return created(NULL, status, out_status);
  real_kernel *real;
  pthread_mutex_unlock(&driver_lock); // PoCL may be busy compiling.
  status = pocl_kernel(program->real, name, &real);
  pthread_mutex_lock(&driver_lock);
  if (status)
    return created(NULL, status, out_status);
  cl_kernel kernel =
      object_create(DRIVER_KERNEL_OBJECT, sizeof *kernel, &program->base, destroy_kernel);
  kernel->real = real;
  kernel->arguments = zeroed(real->argument_count * sizeof *kernel->arguments);
  object_hold(kernel->program = program);
  return created(kernel, CL_SUCCESS, out_status);
}

static cl_int set_kernel_arg(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
  HOLD_LOCK;
  cl_int status = admit(DRIVER_clSetKernelArg, kernel, DRIVER_KERNEL_OBJECT);
  if (status || index >= kernel->real->argument_count)
    return status ? status : CL_INVALID_ARG_INDEX;
  argument given = {.set = true, .size = size};
  cl_kernel_arg_address_qualifier space = kernel->real->spaces[index];
  if (space == CL_KERNEL_ARG_ADDRESS_GLOBAL || space == CL_KERNEL_ARG_ADDRESS_CONSTANT) {
    if (size != sizeof(cl_mem))
      return CL_INVALID_ARG_SIZE;
    given.buffer = value ? *(const cl_mem *)value : NULL;
    uint64_t limit = kernel->base.device->described.constant_bytes;
    if (space == CL_KERNEL_ARG_ADDRESS_CONSTANT && limit && given.buffer &&
        given.buffer->size > limit)
      return misuse(CL_OUT_OF_RESOURCES, "a constant argument has %zu bytes", given.buffer->size);
  } else if ((space == CL_KERNEL_ARG_ADDRESS_LOCAL) != !value) {
    return CL_INVALID_ARG_VALUE;
  } else if (value) {
    given.value = duplicate(value, size);
  }
  free(kernel->arguments[index].value);
  kernel->arguments[index] = given;
  return CL_SUCCESS;
}

static cl_int get_kernel_info(cl_kernel kernel, cl_kernel_info name, size_t room, void *out,
                              size_t *out_size) {
  HOLD_LOCK;
  cl_int status = admit(DRIVER_clGetKernelInfo, kernel, DRIVER_KERNEL_OBJECT);
  if (status)
    return status;
  if (name == CL_KERNEL_PROGRAM)
    return ANSWER(cl_program, kernel->program);
  if (name == CL_KERNEL_CONTEXT)
    return ANSWER(cl_context, kernel->base.context);
  return pocl()->clGetKernelInfo(kernel->real->handle, name, room, out, out_size);
}

static cl_int get_arg_info(cl_kernel kernel, cl_uint index, cl_kernel_arg_info name, size_t room,
                           void *out, size_t *out_size) {
  HOLD_LOCK;
  cl_int status = admit(DRIVER_clGetKernelArgInfo, kernel, DRIVER_KERNEL_OBJECT);
  if (status)
    return status;
  if (kernel->program->from_binary || !strstr(kernel->program->options, "-cl-kernel-arg-info"))
    return CL_KERNEL_ARG_INFO_NOT_AVAILABLE;
  return pocl()->clGetKernelArgInfo(kernel->real->handle, index, name, room, out, out_size);
}

static cl_int get_work_group_info(cl_kernel kernel, cl_device_id device,
                                  cl_kernel_work_group_info name, size_t room, void *out,
                                  size_t *out_size) {
  (void)device;
  HOLD_LOCK;
  cl_int status = admit(DRIVER_clGetKernelWorkGroupInfo, kernel, DRIVER_KERNEL_OBJECT);
  if (status)
    return status;
  size_t required[3], limit = kernel->base.device->described.kernel_group_size;
  pocl()->clGetKernelWorkGroupInfo(kernel->real->handle, pocl_device(),
                                   CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof required, required,
                                   NULL);
  if (name == CL_KERNEL_WORK_GROUP_SIZE && limit)
    return ANSWER(size_t, required[0] ? required[0] * required[1] * required[2] : limit);
  return pocl()->clGetKernelWorkGroupInfo(kernel->real->handle, pocl_device(), name, room, out,
                                          out_size);
}

static cl_int retain_kernel(cl_kernel kernel) {
  HOLD_LOCK;
  return object_retain(DRIVER_clRetainKernel, kernel, DRIVER_KERNEL_OBJECT);
}

static cl_int release_kernel(cl_kernel kernel) {
  HOLD_LOCK;
  return object_release(DRIVER_clReleaseKernel, kernel, DRIVER_KERNEL_OBJECT);
}

void register_program(void) {
  dispatch_table.clCreateProgramWithSource = create_with_source;
  dispatch_table.clCreateProgramWithBinary = create_with_binary;
  dispatch_table.clBuildProgram = build_program;
  dispatch_table.clGetProgramInfo = get_program_info;
  dispatch_table.clGetProgramBuildInfo = get_build_info;
  dispatch_table.clRetainProgram = retain_program;
  dispatch_table.clReleaseProgram = release_program;
  dispatch_table.clCreateKernel = create_kernel;
  dispatch_table.clSetKernelArg = set_kernel_arg;
  dispatch_table.clGetKernelInfo = get_kernel_info;
  dispatch_table.clGetKernelArgInfo = get_arg_info;
  dispatch_table.clGetKernelWorkGroupInfo = get_work_group_info;
  dispatch_table.clRetainKernel = retain_kernel;
  dispatch_table.clReleaseKernel = release_kernel;
}
