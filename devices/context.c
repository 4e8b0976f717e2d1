#include "devices/context.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
  MAX_CONTEXTS = 4096
};

static atomic_bool taken_seats[MAX_CONTEXTS];

static yoke_status create_queues(yk_context *context) {
  cl_device_id id = context->device->id;
  cl_command_queue_properties properties = context->has_timestamps ? CL_QUEUE_PROFILING_ENABLE : 0;
  cl_int error;
  context->service = clCreateCommandQueue(context->handle, id, 0, &error);
  for (int lane = 0; lane < YK_LANE_COUNT && error == CL_SUCCESS; lane++)
    context->queues[lane] = lane && context->quirks.active & YK_QUIRK_ONE_QUEUE
                                ? context->queues[0]
                                : clCreateCommandQueue(context->handle, id, properties, &error);
  return yk_opencl_check("clCreateCommandQueue", error);
}

// CL_MEM_USE_HOST_PTR only allows a driver to work in place. This sees whether it does, both ways.
static cl_int try_sharing(yk_context *context, unsigned char *bytes, size_t size) {
  cl_int error;
  cl_mem memory = clCreateBuffer(context->handle, CL_MEM_USE_HOST_PTR, size, bytes, &error);
  context->shares_memory = true;
  for (unsigned char round = 1; round <= 2 && error == CL_SUCCESS; round++) {
    bytes[0] = round;
    bytes[size / 2] = 0;
    error = clEnqueueCopyBuffer(context->service, memory, memory, 0, size / 2, 1, 0, NULL, NULL);
    if (error == CL_SUCCESS && (error = clFinish(context->service)) != CL_SUCCESS)
      clFinish(context->service); // The copy must not outlive the page.
    context->shares_memory &= bytes[size / 2] == round;
  }
  if (memory)
    clReleaseMemObject(memory);
  return error;
}

// Finds the least alignment with which it does. Each try is at an odd multiple, and of an odd
// number.
static yoke_status probe_sharing(yk_context *context) {
  size_t page = (size_t)sysconf(_SC_PAGESIZE), alignments[] = {1, 128, page};
  if (context->allocation_bytes < 3 * page)
    return YOKE_OK;
  unsigned char *bytes =
      mmap(NULL, 4 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (bytes == MAP_FAILED)
    return YK_OUT_OF_MEMORY();
  cl_int error = CL_SUCCESS;
  for (size_t i = 0; i < YK_COUNT(alignments) && (error || !context->shares_memory); i++) {
    context->view_alignment = alignments[i];
    error = try_sharing(context, bytes + alignments[i], 3 * alignments[i]);
  }
  munmap(bytes, 4 * page);
  return yk_opencl_check("a test of shared memory", error);
}

static yoke_status open_context(yk_context *context, bool discrete) {
  const yk_device *device = context->device;
  cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                        (cl_context_properties)device->platform->id, 0};
  cl_int error;
  context->handle = clCreateContext(properties, 1, &device->id, NULL, NULL, &error);
  YK_TRY(yk_opencl_check("clCreateContext", error));
  YK_TRY(create_queues(context));
  if (discrete || !device->coherent_with_host || context->quirks.active & YK_QUIRK_PRIVATE_MEMORY)
    return YOKE_OK;
  return probe_sharing(context);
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
  context->quirks = yk_quirks_for(device->platform->name, options->quirks);
  context->placement = yk_topology_place(topology, device->pci);
  context->has_timestamps =
      options->timing != YOKE_TIMING_OFF && !(context->quirks.active & YK_QUIRK_HOST_CLOCK);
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

void yk_context_release(yk_context *context) {
  if (!context || !yk_release(&context->refcount))
    return;
  for (int lane = YK_LANE_COUNT - 1; lane >= 0; lane--)
    if (context->queues[lane] && (!lane || context->queues[lane] != context->queues[0]))
      clReleaseCommandQueue(context->queues[lane]);
  if (context->service)
    clReleaseCommandQueue(context->service);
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
