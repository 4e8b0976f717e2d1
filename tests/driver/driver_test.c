// The driver does what it is told, seen through the real loader and raw OpenCL.
#include "tests/driver/driver.h"

#include <CL/cl_ext.h>
#include <criterion/criterion.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

TestSuite(driver, .timeout = 60);

enum {
  WORDS = 16,
  BYTES = WORDS * sizeof(cl_uint)
};

static const char *source = "kernel void add(global uint *x, uint n) { x[get_global_id(0)] += n; }";

static cl_platform_id platforms[DRIVER_MAX_PLATFORMS];
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_mem buffer;
static cl_program program;
static cl_kernel kernel;
static cl_uint words[WORDS];
static atomic_int callbacks;

static cl_context open_context(size_t platform) {
  cr_assert_eq(clGetPlatformIDs(DRIVER_MAX_PLATFORMS, platforms, NULL), CL_SUCCESS);
  cr_assert_eq(clGetDeviceIDs(platforms[platform], CL_DEVICE_TYPE_ALL, 1, &device, NULL), 0);
  return clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
}

static void open_device(driver_device described) {
  described.name = "card";
  driver_install(&(driver_machine){.platforms = {{.name = "only"}}, .devices = {described}});
  context = open_context(0);
  queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
  buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, words, NULL);
  cr_assert(queue && buffer);
}

static void build(void) {
  cr_assert_eq(clBuildProgram(program, 1, &device, "-cl-kernel-arg-info", NULL, NULL), CL_SUCCESS);
  kernel = clCreateKernel(program, "add", NULL);
  cr_assert_not_null(kernel);
}

static cl_event add(cl_uint amount) {
  if (!program) {
    program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    build();
  }
  cl_event event;
  clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer);
  clSetKernelArg(kernel, 1, sizeof amount, &amount);
  cr_assert_eq(
      clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){WORDS}, NULL, 0, NULL, &event), 0);
  return event;
}

static cl_event mark(void) {
  cl_event event;
  cr_assert_eq(clEnqueueMarkerWithWaitList(queue, 0, NULL, &event), CL_SUCCESS);
  return event;
}

static cl_int read_words(void) {
  return clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES, words, 0, NULL, NULL);
}

static cl_int status_of(cl_event event) {
  cl_int status;
  clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
  return status;
}

static cl_ulong time_of(cl_event event, cl_profiling_info name) {
  cl_ulong time;
  clWaitForEvents(1, &event);
  cr_assert_eq(clGetEventProfilingInfo(event, name, sizeof time, &time, NULL), CL_SUCCESS);
  return time;
}

// Gives the driver the chance to do what it must not.
static void linger(void) {
  usleep(20000);
}

static void CL_CALLBACK count_callback(cl_event event, cl_int status, void *user) {
  (void)event, (void)status, (void)user;
  callbacks++;
}

Test(driver, shows_the_described_machine) {
  driver_install(&(driver_machine){
      .platforms = {{.name = "empty"}, {.name = "broken", .broken = true}, {.name = "good"}},
      .devices = {{.name = "card", .platform = 2, .uuid = 7, .pci_bus = 9}}});
  cr_assert_not_null(open_context(2));
  cl_uint count;
  cr_assert_eq(clGetDeviceIDs(platforms[0], CL_DEVICE_TYPE_ALL, 0, NULL, &count),
               CL_DEVICE_NOT_FOUND);
  cr_assert_eq(clGetDeviceIDs(platforms[1], CL_DEVICE_TYPE_ALL, 0, NULL, &count),
               CL_OUT_OF_RESOURCES);
  char name[16], uuid[CL_UUID_SIZE_KHR];
  cl_device_pci_bus_info_khr address;
  cr_assert_eq(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL), 0);
  cr_assert_eq(clGetDeviceInfo(device, CL_DEVICE_UUID_KHR, sizeof uuid, uuid, NULL), 0);
  cr_assert_eq(clGetDeviceInfo(device, CL_DEVICE_PCI_BUS_INFO_KHR, sizeof address, &address, 0), 0);
  cr_assert(strcmp(name, "card") == 0 && uuid[15] == 7 && address.pci_bus == 9);

  cl_device_id parts[2];
  cl_device_partition_property halves[] = {CL_DEVICE_PARTITION_EQUALLY, 2, 0};
  cr_assert_eq(clCreateSubDevices(device, halves, 2, parts, &count), CL_SUCCESS);
  cr_assert(count == 2 && driver_count().live[DRIVER_SUB_DEVICE] == 2);
}

Test(driver, runs_kernels_from_source_and_binary_and_counts_objects) {
  open_device((driver_device){0});
  clReleaseEvent(add(3));
  unsigned char storage[512], *binary = storage;
  size_t size;
  clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
  cr_assert_leq(size, sizeof storage);
  clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL);
  cr_assert_eq(clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_NAME, 0, NULL, &(size_t){0}), 0);
  clReleaseKernel(kernel);
  clReleaseProgram(program);
  program = clCreateProgramWithBinary(context, 1, &device, &size, (const unsigned char **)&binary,
                                      NULL, NULL);
  build();
  cr_assert_eq(clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_NAME, 0, NULL, &size),
               CL_KERNEL_ARG_INFO_NOT_AVAILABLE);
  clReleaseEvent(add(4));
  cr_assert(read_words() == CL_SUCCESS && words[0] == 7 && words[WORDS - 1] == 7);

  clReleaseKernel(kernel);
  clReleaseProgram(program);
  clReleaseCommandQueue(queue);
  clReleaseContext(context);
  cr_assert_eq(driver_await_no_objects(0), 2, "the buffer, and the context that it holds");
  clReleaseMemObject(buffer);
  cr_assert_eq(driver_await_no_objects(0), 0);
  cr_assert_eq(driver_count().misuses, 0);
  cr_assert_eq(clReleaseMemObject(buffer), CL_INVALID_MEM_OBJECT);
  cr_assert_eq(driver_count().misuses, 1);
}

Test(driver, fills_and_copies_rectangles) {
  open_device((driver_device){0});
  clEnqueueFillBuffer(queue, buffer, &(cl_uint){5}, 4, 0, 16, 0, NULL, NULL);
  size_t origin[3] = {0}, column[] = {4, 1, 0}, box[] = {4, 3, 1};
  clEnqueueCopyBufferRect(queue, buffer, buffer, origin, column, box, 4, 0, 16, 0, 0, NULL, NULL);
  cr_assert_eq(read_words(), CL_SUCCESS);
  cl_uint expected[] = {5, 5, 5, 5, 0, 5, 0, 0, 0, 5, 0, 0, 0, 5, 0, 0};
  cr_assert_arr_eq(words, expected, BYTES);
  cr_assert_eq(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 1, BYTES, words, 0, NULL, NULL),
               CL_INVALID_VALUE);
}

Test(driver, enforces_limits_at_creation_and_at_enqueue) {
  open_device((driver_device){.allocation_bytes = 100, .usable_bytes = BYTES - 1});
  cl_int status;
  cr_assert_null(clCreateBuffer(context, 0, 101, NULL, &status));
  cr_assert_eq(status, CL_INVALID_BUFFER_SIZE);
  cr_assert_eq(driver_count().devices[0].largest_allocation, 101);
  cr_assert_eq(read_words(), CL_MEM_OBJECT_ALLOCATION_FAILURE);
}

Test(driver, catches_an_extension_function_kept_for_a_recycled_handle) {
  driver_install(&(driver_machine){.platforms = {{"one", .usm = true}, {"two", .usm = true}},
                                   .devices = {{.name = "a"}, {.name = "b", .platform = 1}},
                                   .recycle_handles = true});
  cl_context first = open_context(0);
  clHostMemAllocINTEL_fn allocate =
      clGetExtensionFunctionAddressForPlatform(platforms[0], "clHostMemAllocINTEL");
  clMemBlockingFreeINTEL_fn give_back =
      clGetExtensionFunctionAddressForPlatform(platforms[0], "clMemBlockingFreeINTEL");
  void *memory = allocate(first, NULL, 64, 0, NULL);
  cr_assert(memory && give_back(first, memory) == CL_SUCCESS);
  clReleaseContext(first);
  cr_assert_eq(open_context(1), first);
  cr_assert_null(allocate(first, NULL, 64, 0, NULL));
  cr_assert(driver_count().recycled_contexts == 1 && driver_count().misuses == 1);
}

Test(driver, fails_the_nth_call) {
  open_device((driver_device){0});
  size_t fault = driver_arm((driver_fault){DRIVER_FAIL, DRIVER_clFlush, .skip = 2});
  for (int i = 0; i < 5; i++)
    cr_assert_eq(clFlush(queue), i == 2 ? CL_OUT_OF_RESOURCES : CL_SUCCESS);
  cr_assert(driver_strikes(fault) == 1 && driver_count().moments[DRIVER_clFlush] == 5);
}

Test(driver, a_failed_command_fails_the_rest_of_its_queue) {
  open_device((driver_device){.callbacks = DRIVER_CALLBACKS_ON_SUCCESS});
  driver_arm((driver_fault){DRIVER_FAIL, DRIVER_ANY_COMMAND, .skip = 1, .status = -9999});
  cl_event events[] = {mark(), mark(), mark()};
  clSetEventCallback(events[1], CL_COMPLETE, count_callback, NULL);
  cr_assert_eq(clWaitForEvents(3, events), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  cr_assert(!status_of(events[0]) && status_of(events[1]) == -9999 &&
            status_of(events[2]) == -9999);
  linger();
  cr_assert_eq(callbacks, 0);
}

Test(driver, a_named_kernel_kills_its_device_and_its_memory) {
  open_device((driver_device){0});
  size_t other = driver_arm((driver_fault){DRIVER_LOSE, DRIVER_KERNEL, .kernel = "other"});
  driver_arm((driver_fault){DRIVER_LOSE, DRIVER_KERNEL, .kernel = "add"});
  cl_uint *mapped =
      clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, BYTES, 0, NULL, NULL, NULL);
  cl_event event = add(0);
  clFinish(queue);
  cr_assert(status_of(event) == CL_DEVICE_NOT_AVAILABLE && read_words() == CL_DEVICE_NOT_AVAILABLE);
  cr_assert(mapped[0] != 0 && driver_strikes(other) == 0);
}

Test(driver, starts_nothing_before_a_flush_or_while_stalled) {
  open_device((driver_device){0});
  cl_event event = mark();
  linger();
  cr_assert_eq(status_of(event), CL_QUEUED);
  driver_arm((driver_fault){.effect = DRIVER_STALL, .moment = DRIVER_clFlush});
  clFlush(queue);
  linger();
  cr_assert_eq(status_of(event), CL_QUEUED);
  driver_wake();
  cr_assert_eq(clWaitForEvents(1, &event), CL_SUCCESS);
}

static void *flush_and_count(void *unused) {
  clFlush(queue);
  callbacks++;
  return unused;
}

Test(driver, blocks_a_call_until_woken) {
  open_device((driver_device){0});
  size_t fault = driver_arm((driver_fault){.effect = DRIVER_BLOCK, .moment = DRIVER_clFlush});
  pthread_t thread;
  pthread_create(&thread, NULL, flush_and_count, NULL);
  do
    linger();
  while (!driver_strikes(fault));
  cr_assert_eq(callbacks, 0);
  driver_wake();
  pthread_join(thread, NULL);
  cr_assert_eq(callbacks, 1);
}

Test(driver, an_unset_user_event_stalls_its_whole_queue) {
  open_device((driver_device){0});
  cl_event gate = clCreateUserEvent(context, NULL);
  clEnqueueMarkerWithWaitList(queue, 1, &gate, NULL);
  cl_event unrelated = mark();
  clFlush(queue);
  linger();
  cr_assert(status_of(unrelated) == CL_QUEUED && driver_count().wait_lists == 1);
  clSetUserEventStatus(gate, CL_COMPLETE);
  cr_assert_eq(clWaitForEvents(1, &unrelated), CL_SUCCESS);
}

Test(driver, calls_back_inside_the_registering_call) {
  open_device((driver_device){.callbacks = DRIVER_CALLBACKS_INSIDE});
  clSetEventCallback(mark(), CL_COMPLETE, count_callback, NULL);
  cr_assert_eq(callbacks, 1);
}

Test(driver, holds_late_callbacks_until_woken) {
  open_device((driver_device){.callbacks = DRIVER_CALLBACKS_LATE});
  clSetEventCallback(mark(), CL_COMPLETE, count_callback, NULL);
  clFinish(queue);
  linger();
  cr_assert_eq(callbacks, 0);
  driver_wake();
  while (!callbacks)
    linger();
}

Test(driver, a_modelled_clock_reports_delays_at_its_rate) {
  open_device((driver_device){.clock = DRIVER_CLOCK_MODELLED, .clock_rate = 2});
  driver_arm((driver_fault){DRIVER_DELAY, DRIVER_ANY_COMMAND, .nanoseconds = 499000});
  cl_event event = mark();
  cr_assert_eq(time_of(event, CL_PROFILING_COMMAND_END) -
                   time_of(event, CL_PROFILING_COMMAND_START),
               1000000);
}

Test(driver, a_constant_clock_stands_still) {
  open_device((driver_device){.clock = DRIVER_CLOCK_CONSTANT});
  cr_assert_eq(time_of(mark(), CL_PROFILING_COMMAND_END), 3);
  cr_assert_eq(time_of(mark(), CL_PROFILING_COMMAND_START), 2);
}

Test(driver, displaces_signal_handlers) {
  open_device((driver_device){0});
  signal(SIGUSR2, SIG_IGN);
  driver_arm((driver_fault){.effect = DRIVER_DISPLACE_SIGNALS});
  clFlush(queue);
  cr_assert_neq(signal(SIGUSR2, SIG_DFL), SIG_IGN);
}
