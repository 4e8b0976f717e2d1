#include "devices/context.h"

#include "devices/probe.h"

#include <inttypes.h>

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
  for (int queue = 0; queue < YK_QUEUE_COUNT && error == CL_SUCCESS; queue++)
    context->queues[queue] = queue && context->quirks.active & YK_QUIRK_ONE_QUEUE
                                 ? context->queues[0]
                                 : clCreateCommandQueue(context->handle, id, properties, &error);
  return yk_opencl_check("clCreateCommandQueue", error);
}

static yoke_status open_context(yk_context *context, bool discrete) {
  const yk_device *device = context->device;
  cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                        (cl_context_properties)device->platform->id, 0};
  cl_int error;
  context->handle = clCreateContext(properties, 1, &device->id, NULL, NULL, &error);
  YK_TRY(yk_opencl_check("clCreateContext", error));
  YK_TRY(create_queues(context));
  yk_probed probed = {device->id, context->handle, context->service,
                      device->capabilities & YOKE_DEVICE_CPU};
  yoke_status status = probed.is_cpu ? yk_probe_life(&probed) : YOKE_OK;
  if (status == YOKE_PENDING) {
    context->service = NULL;
    return YOKE_ERROR_DEVICE;
  }
  if (status == YOKE_OK && !discrete && device->coherent_with_host &&
      !(context->quirks.active & YK_QUIRK_PRIVATE_MEMORY) &&
      context->allocation_bytes >= YK_PROBE_PAGES * (size_t)getpagesize())
    status = yk_probe_sharing(&probed, &context->view_alignment);
  context->shares_memory = context->view_alignment;
  return status;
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
  for (int queue = YK_QUEUE_COUNT - 1; queue >= 0; queue--)
    if (context->queues[queue] && (!queue || context->queues[queue] != context->queues[0]))
      clReleaseCommandQueue(context->queues[queue]);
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
