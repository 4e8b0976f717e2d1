#include "devices/context.h"

#include "base/tuning.h"

#include <inttypes.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
  MAX_CONTEXTS = 4096,
  PROBE_PAGES = 3
};

static atomic_bool taken_seats[MAX_CONTEXTS];

// YOKE_PENDING if the queue runs nothing, as a CPU driver's does in a child of fork. It must then
// not be released, which would wait for it.
static yoke_status probe_life(const yk_context *context) {
  cl_event event;
  cl_int state = CL_QUEUED;
  YK_TRY(YK_CL(clEnqueueMarkerWithWaitList, context->service, 0, NULL, &event));
  yoke_status status = YK_CL(clFlush, context->service);
  uint64_t deadline = yk_deadline_after(YK_PROBE_SECONDS);
  for (unsigned nap = 0; status == YOKE_OK && state > CL_COMPLETE; nap += 10) {
    usleep(nap);
    status = uv_hrtime() < deadline
                 ? YK_CL(clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state,
                         &state, NULL)
                 : YK_FAIL(YOKE_PENDING,
                           "it ran nothing in %g s, as happens in a child of fork whose parent has "
                           "used OpenCL",
                           YK_PROBE_SECONDS);
  }
  clReleaseEvent(event);
  return status == YOKE_OK ? yk_opencl_check("a first command", state) : status;
}

// A driver may make a copy command on the host's processor, which says nothing of a GPU. For a CPU
// it spares a build.
static cl_int create_copier(const yk_context *context, cl_kernel *out_kernel) {
  const char *source = "kernel void copy(global uchar *bytes) { bytes[1] = bytes[0]; }";
  cl_int error;
  cl_program program = clCreateProgramWithSource(context->handle, 1, &source, NULL, &error);
  if (error == CL_SUCCESS)
    error = clBuildProgram(program, 1, &context->device->id, NULL, NULL, NULL);
  if (error == CL_SUCCESS)
    *out_kernel = clCreateKernel(program, "copy", &error);
  if (program)
    clReleaseProgram(program);
  return error;
}

static cl_int copy_a_byte(const yk_context *context, cl_kernel copier, cl_mem memory) {
  size_t one = 1;
  cl_int error =
      copier ? clSetKernelArg(copier, 0, sizeof(cl_mem), &memory)
             : clEnqueueCopyBuffer(context->service, memory, memory, 0, 1, 1, 0, NULL, NULL);
  if (copier && error == CL_SUCCESS)
    error = clEnqueueNDRangeKernel(context->service, copier, 1, NULL, &one, &one, 0, NULL, NULL);
  if (error == CL_SUCCESS && (error = clFinish(context->service)) != CL_SUCCESS)
    clFinish(context->service); // The copy must not outlive the page.
  return error;
}

// The second round shows that the device sees what the host writes after its first use.
static cl_int try_sharing(const yk_context *context, cl_kernel copier, unsigned char *bytes,
                          size_t size, bool *out_shares) {
  cl_int error;
  cl_mem memory = clCreateBuffer(context->handle, CL_MEM_USE_HOST_PTR, size, bytes, &error);
  *out_shares = error == CL_SUCCESS;
  for (unsigned char round = 1; round <= 2 && *out_shares; round++) {
    bytes[0] = round;
    error = copy_a_byte(context, copier, memory);
    *out_shares = error == CL_SUCCESS && bytes[1] == round;
  }
  if (memory)
    clReleaseMemObject(memory);
  return error;
}

// CL_MEM_USE_HOST_PTR only allows a driver to work in place. This finds the least alignment, of
// address and size, with which the device does. Each try is at an odd multiple of its alignment,
// and has an odd number of them.
static yoke_status probe_sharing(yk_context *context, bool is_cpu) {
  size_t page = (size_t)getpagesize(), alignments[] = {1, 128, page};
  size_t size = (PROBE_PAGES + 1) * page;
  unsigned char *bytes =
      mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (bytes == MAP_FAILED)
    return YK_OUT_OF_MEMORY();
  cl_kernel copier = NULL;
  cl_int error = is_cpu ? CL_SUCCESS : create_copier(context, &copier);
  for (size_t i = 0; i < YK_COUNT(alignments) && !context->shares_memory && (is_cpu || copier);
       i++) {
    error = try_sharing(context, copier, bytes + alignments[i], PROBE_PAGES * alignments[i],
                        &context->shares_memory);
    context->view_alignment = context->shares_memory ? alignments[i] : 0;
  }
  if (copier)
    clReleaseKernel(copier);
  munmap(bytes, size);
  return yk_opencl_check("a test of shared memory", error);
}

static cl_device_id root_of(cl_device_id id) {
  cl_device_id parent = NULL;
  clGetDeviceInfo(id, CL_DEVICE_PARENT_DEVICE, sizeof(cl_device_id), &parent, NULL);
  return parent ? root_of(parent) : id;
}

static yoke_status create_queues(yk_context *context) {
  cl_device_id id = context->device->id;
  cl_command_queue_properties properties = context->has_timestamps ? CL_QUEUE_PROFILING_ENABLE : 0;
  cl_int error;
  context->service = clCreateCommandQueue(context->handle, id, 0, &error);
  for (int queue = 0; queue < YK_QUEUE_COUNT && error == CL_SUCCESS; queue++)
    context->queues[queue] = queue && context->quirks.active & YK_QUIRK_ONE_QUEUE
                                 ? context->queues[0]
                                 : clCreateCommandQueue(context->handle, id, properties, &error);
  if (error == CL_SUCCESS && context->quirks.active & YK_QUIRK_UNTIMED_QUEUE && properties &&
      context->chains_queues)
    context->untimed = clCreateCommandQueue(context->handle, id, 0, &error);
  if (error == CL_SUCCESS && context->quirks.active & YK_QUIRK_ROOT_IMAGES &&
      context->device->is_sub_device)
    context->root = clCreateCommandQueue(context->handle, root_of(id), properties, &error);
  return yk_opencl_check("clCreateCommandQueue", error);
}

static yoke_status open_context(yk_context *context, bool discrete) {
  const yk_device *device = context->device;
  cl_int error;
  // The device implies its platform, which ocl-icd would refuse if it has not loaded the driver.
  context->handle = clCreateContext(NULL, 1, &device->id, NULL, NULL, &error);
  YK_TRY(yk_opencl_check("clCreateContext", error));
  YK_TRY(create_queues(context));
  bool is_cpu = device->capabilities & YOKE_DEVICE_CPU;
  yoke_status status = is_cpu ? probe_life(context) : YOKE_OK;
  if (status == YOKE_PENDING) {
    context->service = NULL;
    return YOKE_ERROR_DEVICE;
  }
  bool may_share = !discrete && device->coherent_with_host &&
                   !(context->quirks.active & YK_QUIRK_PRIVATE_MEMORY) &&
                   context->allocation_bytes >= PROBE_PAGES * (size_t)getpagesize();
  return status == YOKE_OK && may_share ? probe_sharing(context, is_cpu) : status;
}

static uint64_t limited(uint64_t bytes, uint64_t limit) {
  return limit && limit < bytes ? limit : bytes;
}

yoke_status yk_context_create(yk_device *device, const yoke_runtime_options *options,
                              const yk_topology *topology, yk_context **out_context) {
  yk_context *context = calloc(1, sizeof *context);
  if (!context)
    return YK_OUT_OF_MEMORY();
  while (atomic_exchange(&taken_seats[context->seat], true))
    if (++context->seat == MAX_CONTEXTS) {
      free(context);
      return YK_FAIL(YOKE_ERROR_MEMORY, "a process can have at most %d contexts open",
                     MAX_CONTEXTS);
    }
  yk_retain(&device->refcount);
  context->device = device;
  context->quirks = yk_quirks_for(device->platform->name, device->driver, options->quirks);
  context->affinity = yk_topology_place(topology, device->pci);
  context->has_timestamps =
      options->timing != YOKE_TIMING_OFF && !(context->quirks.active & YK_QUIRK_HOST_CLOCK);
  context->runs_in_calls = yk_quirks_runs_in_calls(device->platform->name, device->name);
  context->chains_queues =
      options->chaining != YOKE_CHAINING_HOST && !(context->quirks.active & YK_QUIRK_HOST_WAITS);
  context->memory_bytes = limited(device->memory_bytes, options->memory_limit);
  context->allocation_bytes =
      limited(limited(device->allocation_bytes, options->allocation_limit), context->memory_bytes);
  context->pinned_bytes = device->capabilities & YOKE_DEVICE_CPU
                              ? context->allocation_bytes
                              : limited(device->allocation_bytes, options->allocation_limit);
  yoke_status status = open_context(context, options->discrete);
  if (status == YOKE_OK)
    *out_context = context;
  else
    yk_context_release(context);
  return status;
}

yk_context *yk_context_retain(yk_context *context) {
  yk_retain(&context->refcount);
  return context;
}

// Each event retains its queue.
static bool has_events(cl_command_queue queue) {
  cl_uint count = 1;
  clGetCommandQueueInfo(queue, CL_QUEUE_REFERENCE_COUNT, sizeof count, &count, NULL);
  return count > 1;
}

// See YK_QUIRK_LATE_RELEASES.
static void release_queue(const yk_context *context, cl_command_queue queue, uint64_t deadline) {
  if (!queue)
    return;
  while (context->quirks.active & YK_QUIRK_LATE_RELEASES && context->device->is_sub_device &&
         has_events(queue)) {
    if (uv_hrtime() > deadline) {
      clRetainDevice(context->device->id);
      break;
    }
    uv_sleep(1);
  }
  clReleaseCommandQueue(queue);
}

void yk_context_release(yk_context *context) {
  if (!context || !yk_release(&context->refcount))
    return;
  uint64_t deadline = uv_hrtime() + YK_RELEASE_PATIENCE;
  for (int queue = YK_QUEUE_COUNT - 1; queue >= 0; queue--)
    if (!queue || context->queues[queue] != context->queues[0])
      release_queue(context, context->queues[queue], deadline);
  release_queue(context, context->untimed, deadline);
  release_queue(context, context->root, deadline);
  release_queue(context, context->service, deadline);
  if (context->handle)
    clReleaseContext(context->handle);
  yk_device_release(context->device);
  taken_seats[context->seat] = false;
  free(context);
}

yoke_status yk_context_admit(yk_context *context, size_t size, uint64_t limit) {
  if (size > limit)
    return YK_FAIL(YOKE_ERROR_MEMORY, "%zu bytes are over the allocation limit of %" PRIu64, size,
                   limit);
  uint64_t largest = context->largest_allocation;
  while (size > largest &&
         !atomic_compare_exchange_weak(&context->largest_allocation, &largest, size)) {
  }
  return YOKE_OK;
}

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

void yk_context_enter(const yk_context *context) {
  if (context->quirks.active & YK_QUIRK_ONE_AT_A_TIME)
    pthread_mutex_lock(&turn);
}

void yk_context_leave(const yk_context *context) {
  if (context->quirks.active & YK_QUIRK_ONE_AT_A_TIME)
    pthread_mutex_unlock(&turn);
}
