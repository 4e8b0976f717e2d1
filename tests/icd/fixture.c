#include "tests/icd/fixture.h"

#include <stdio.h>
#include <stdlib.h>

enum {
  MOST = 256
};

cl_device_id device;
cl_context context;
cl_command_queue queue;
char last_message[4096];

static cl_command_queue queues[MOST];
static cl_mem memories[MOST];
static cl_program programs[MOST];
static cl_kernel kernels[MOST], blender, setter;
static cl_event events[MOST];
static size_t queue_count, memory_count, program_count, kernel_count, event_count;

#define KEEP(array, count, object)                                                                 \
  ({                                                                                               \
    cr_assert_lt(count, MOST);                                                                     \
    (array)[(count)++] = (object);                                                                 \
  })

static void hear(const char *message, const void *details, size_t size, void *user) {
  (void)details, (void)size, (void)user;
  snprintf(last_message, sizeof last_message, "%s", message);
}

void open_on(const char *drivers) {
  setenv("YOKE_DRIVERS", drivers, true);
  setenv("OCL_ICD_VENDORS", "icd/libyoke-icd.so", true);
  if (!getenv("YOKE_DEVICES")) {
    setenv("YOKE_DEVICES", "portable/2", true);
    setenv("YOKE_DISCRETE", "1", true);
    setenv("YOKE_POLICY", "round-robin", true);
  }
  CL(clGetDeviceIDs(NULL, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  context = MADE(clCreateContext, NULL, 1, &device, hear, NULL);
  queue = new_queue(0);
}

void open_device(void) {
  open_on("libpocl.so.2");
}

void close_device(void) {
  while (event_count)
    clReleaseEvent(events[--event_count]);
  while (kernel_count)
    clReleaseKernel(kernels[--kernel_count]);
  while (program_count)
    clReleaseProgram(programs[--program_count]);
  while (memory_count)
    clReleaseMemObject(memories[--memory_count]);
  while (queue_count)
    clReleaseCommandQueue(queues[--queue_count]);
  clReleaseContext(context);
}

cl_command_queue new_queue(cl_command_queue_properties flags) {
  return KEEP(queues, queue_count, MADE(clCreateCommandQueue, context, device, flags));
}

cl_mem keep_memory(cl_mem memory) {
  return KEEP(memories, memory_count, memory);
}

cl_program keep_program(cl_program program) {
  return KEEP(programs, program_count, program);
}

cl_event *new_event(void) {
  KEEP(events, event_count, NULL);
  return &events[event_count - 1];
}

cl_event new_user_event(void) {
  return *new_event() = MADE(clCreateUserEvent, context);
}

cl_kernel new_kernel(cl_program program, const char *name) {
  return KEEP(kernels, kernel_count, MADE(clCreateKernel, program, name));
}

cl_kernel kernel_from(const char *source, const char *name) {
  cl_program program = keep_program(MADE(clCreateProgramWithSource, context, 1, &source, NULL));
  CL(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
  return new_kernel(program, name);
}

cl_mem new_numbers(cl_uint first) {
  cl_uint numbers[COUNT];
  for (cl_uint i = 0; i < COUNT; i++)
    numbers[i] = first + i;
  return keep_memory(MADE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, BYTES, numbers));
}

void expect_numbers(cl_mem buffer, cl_uint first, cl_uint step) {
  cl_uint numbers[COUNT];
  CL(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES, numbers, NO_EVENTS));
  for (cl_uint i = 0; i < COUNT; i++)
    cr_assert_eq(numbers[i], first + i * step, "number %u is %u", i, numbers[i]);
}

void blend(cl_command_queue on, cl_mem x, cl_mem y, cl_uint k, cl_event wait, cl_event *out_event) {
  blender = blender ? blender : kernel_from(kernels_source, "blend");
  SET(blender, 0, cl_mem, x);
  SET(blender, 1, cl_mem, y);
  SET(blender, 2, cl_uint, k);
  size_t count = INFO(size_t, clGetMemObjectInfo, x, CL_MEM_SIZE) / sizeof(cl_uint);
  CL(clEnqueueNDRangeKernel(on, blender, 1, NULL, &count, &(size_t){8}, wait != NULL,
                            wait ? &wait : NULL, out_event));
}

void slow_set(cl_command_queue on, cl_mem x, cl_uint value, cl_event *out_event) {
  setter = setter ? setter : kernel_from(kernels_source, "slow_set");
  SET(setter, 0, cl_mem, x);
  SET(setter, 1, cl_uint, value);
  SET(setter, 2, cl_uint, 100000);
  CL(clEnqueueNDRangeKernel(on, setter, 1, NULL, &(size_t){COUNT}, &(size_t){8}, 0, NULL,
                            out_event));
}

cl_int status_of(cl_event event) {
  return INFO(cl_int, clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
}
