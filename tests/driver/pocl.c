// Compiles and runs kernels on PoCL, one at a time. PoCL is loaded at its first use, so that it
// displaces signal handlers inside an OpenCL call, as it does when it is the driver.
#include "tests/driver/internal.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct build {
  char *source;
  char *options;
  cl_program program;
  cl_int status;
  struct build *next;
} build;

static pthread_once_t load_once = PTHREAD_ONCE_INIT;
static pthread_mutex_t pocl_lock = PTHREAD_MUTEX_INITIALIZER;
static const cl_icd_dispatch *table;
static cl_device_id real_device;
static cl_context real_context;
static cl_command_queue real_queue;
static build *builds;
static real_kernel *kernels;

static void require(bool condition, const char *step) {
  if (condition)
    return;
  fprintf(stderr, "test driver: PoCL (pocl-opencl-icd) is needed, and %s failed\n", step);
  abort();
}

static void load(void) {
  void *library = dlopen("libpocl.so.2", RTLD_NOW | RTLD_LOCAL);
  require(library, "loading libpocl.so.2");
  void *(*find)(const char *) = dlsym(library, "clGetExtensionFunctionAddress");
  clIcdGetPlatformIDsKHR_fn list = find ? find("clIcdGetPlatformIDsKHR") : NULL;
  cl_platform_id platform = NULL;
  require(list && !list(1, &platform, NULL), "listing its platform");
  table = platform->dispatch;
  require(!table->clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &real_device, NULL),
          "listing its device");
  real_context = table->clCreateContext(NULL, 1, &real_device, NULL, NULL, NULL);
  real_queue = table->clCreateCommandQueue(real_context, real_device, 0, NULL);
  require(real_queue, "creating a queue");
}

const cl_icd_dispatch *pocl(void) {
  pthread_once(&load_once, load);
  return table;
}

cl_device_id pocl_device(void) {
  pthread_once(&load_once, load);
  return real_device;
}

static build *add_build(const char *source, const char *options) {
  build *added = zeroed(sizeof *added);
  added->source = duplicate(source, strlen(source) + 1);
  added->options = duplicate(options, strlen(options) + 1);
  added->next = builds;
  size_t room = strlen(options) + sizeof " -cl-kernel-arg-info";
  char *all_options = zeroed(room);
  snprintf(all_options, room, "%s -cl-kernel-arg-info", options);
  pthread_once(&load_once, load);
  added->program = table->clCreateProgramWithSource(real_context, 1, &source, NULL, NULL);
  require(added->program, "creating a program");
  added->status = table->clBuildProgram(added->program, 1, &real_device, all_options, NULL, NULL);
  free(all_options);
  return builds = added;
}

cl_int pocl_build(const char *source, const char *options, cl_program *out_program) {
  pthread_mutex_lock(&pocl_lock);
  build *found = builds;
  while (found && (strcmp(found->source, source) != 0 || strcmp(found->options, options) != 0))
    found = found->next;
  if (!found)
    found = add_build(source, options);
  pthread_mutex_unlock(&pocl_lock);
  *out_program = found->program;
  return found->status;
}

static real_kernel *add_kernel(cl_program program, const char *name, cl_int *out_status) {
  cl_kernel handle = table->clCreateKernel(program, name, out_status);
  if (!handle)
    return NULL;
  real_kernel *added = zeroed(sizeof *added);
  *added = (real_kernel){program, handle, duplicate(name, strlen(name) + 1), 0, NULL, kernels};
  table->clGetKernelInfo(handle, CL_KERNEL_NUM_ARGS, sizeof(cl_uint), &added->argument_count, NULL);
  added->spaces = zeroed(added->argument_count * sizeof *added->spaces);
  for (cl_uint i = 0; i < added->argument_count; i++)
    require(!table->clGetKernelArgInfo(handle, i, CL_KERNEL_ARG_ADDRESS_QUALIFIER,
                                       sizeof *added->spaces, &added->spaces[i], NULL),
            "describing an argument");
  return kernels = added;
}

cl_int pocl_kernel(cl_program program, const char *name, real_kernel **out_kernel) {
  cl_int status = CL_SUCCESS;
  pthread_mutex_lock(&pocl_lock);
  real_kernel *found = kernels;
  while (found && (found->program != program || strcmp(found->name, name) != 0))
    found = found->next;
  *out_kernel = found ? found : add_kernel(program, name, &status);
  pthread_mutex_unlock(&pocl_lock);
  return status;
}

static cl_int set_argument(cl_kernel kernel, cl_uint index, const argument *given) {
  cl_mem buffer = given->buffer;
  if (!buffer)
    return table->clSetKernelArg(kernel, index, given->size, given->value);
  // PoCL's CPU devices work in the host memory itself, so nothing needs mapping.
  size_t alignment = buffer->base.device->described.view_alignment;
  bool is_copied = buffer->flags & CL_MEM_USE_HOST_PTR && alignment &&
                   ((uintptr_t)buffer->bytes % alignment || buffer->size % alignment);
  if (!buffer->real)
    buffer->real =
        table->clCreateBuffer(real_context, is_copied ? CL_MEM_COPY_HOST_PTR : CL_MEM_USE_HOST_PTR,
                              buffer->size, buffer->bytes, NULL);
  require(buffer->real, "creating a buffer");
  return table->clSetKernelArg(kernel, index, sizeof(cl_mem), &buffer->real);
}

cl_int pocl_launch(const command *launch) {
  cl_int status = CL_SUCCESS;
  cl_kernel kernel = launch->kernel->handle;
  pthread_mutex_lock(&pocl_lock);
  for (cl_uint i = 0; !status && i < launch->kernel->argument_count; i++)
    status = set_argument(kernel, i, &launch->arguments[i]);
  if (!status)
    status = table->clEnqueueNDRangeKernel(real_queue, kernel, launch->dimensions, launch->offset,
                                           launch->global, launch->local[0] ? launch->local : NULL,
                                           0, NULL, NULL);
  if (!status)
    status = table->clFinish(real_queue);
  pthread_mutex_unlock(&pocl_lock);
  return status;
}
