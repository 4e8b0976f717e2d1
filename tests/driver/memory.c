// Buffers and USM host allocations. All are host memory; a device's own starts out as garbage.
#include "tests/driver/internal.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
  ALIGNMENT = 4096,
  FRESH_BYTE = 0xA5,
  LOST_BYTE = 0xDB
};

static cl_mem all_buffers;

static bool on_device(cl_mem buffer) {
  return !(buffer->flags & (CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR));
}

static void destroy_buffer(void *self) {
  cl_mem buffer = self;
  *(buffer->previous ? &buffer->previous->next : &all_buffers) = buffer->next;
  if (buffer->next)
    buffer->next->previous = buffer->previous;
  if (buffer->resident)
    buffer->base.device->used_bytes -= buffer->size;
  if (buffer->real)
    pocl()->clReleaseMemObject(buffer->real);
  if (buffer->flags & CL_MEM_USE_HOST_PTR)
    return;
  for (size_t i = 0; !on_device(buffer) && i < DRIVER_MAX_DEVICES; i++)
    if (queue_uses_host_memory(&devices[i], buffer->bytes, buffer->size))
      misuse(0, "pinned memory was freed under a command that uses it");
  free(buffer->bytes);
}

// The kernel says whether it can put back the byte that it was given.
static bool is_writable(char *address) {
  int ends[2];
  if (pipe(ends) != 0)
    abort();
  bool can_write = write(ends[1], address, 1) == 1 && read(ends[0], address, 1) == 1;
  close(ends[0]);
  close(ends[1]);
  return can_write;
}

static cl_int check_host_memory(cl_context context, char *start, size_t size) {
  for (cl_mem other = all_buffers; other; other = other->next)
    if (other->flags & CL_MEM_USE_HOST_PTR && other->base.context == context &&
        other->base.references && start < other->bytes + other->size && other->bytes < start + size)
      return misuse(CL_INVALID_HOST_PTR, "two buffers of a context overlap in host memory");
  return context->base.device->described.refuses_read_only && !is_writable(start)
             ? CL_OUT_OF_HOST_MEMORY
             : CL_SUCCESS;
}

static cl_mem allocate(driver_moment call, cl_context context, cl_mem_flags flags, size_t size,
                       void *host, cl_int *out_status) {
  cl_int status = admit(call, context, DRIVER_CONTEXT);
  if (status)
    return created(NULL, status, out_status);
  cl_device_id device = context->base.device;
  uint64_t *largest = &counts.devices[device - devices].largest_allocation;
  *largest = size > *largest ? size : *largest;
  if (size == 0 || size > device->described.allocation_bytes)
    status = misuse(CL_INVALID_BUFFER_SIZE, "%s of %zu bytes on %s, whose limit is %" PRIu64,
                    driver_moment_name(call), size, device->described.name,
                    device->described.allocation_bytes);
  else if (!host != !(flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR)))
    status = misuse(CL_INVALID_HOST_PTR, "a buffer's flags and host pointer disagree");
  else if (flags & CL_MEM_USE_HOST_PTR)
    status = check_host_memory(context, host, size);
  void *bytes = host;
  if (!status && !(flags & CL_MEM_USE_HOST_PTR) && posix_memalign(&bytes, ALIGNMENT, size))
    status = CL_OUT_OF_HOST_MEMORY;
  if (status)
    return created(NULL, status, out_status);

  cl_mem buffer = object_create(DRIVER_BUFFER, sizeof *buffer, &context->base, destroy_buffer);
  buffer->flags = flags;
  buffer->size = size;
  buffer->bytes = bytes;
  buffer->next = all_buffers;
  if (all_buffers)
    all_buffers->previous = buffer;
  all_buffers = buffer;
  if (host && host != bytes)
    memcpy(bytes, host, size);
  else if (bytes && on_device(buffer))
    memset(bytes, FRESH_BYTE, size);
  return created(buffer, CL_SUCCESS, out_status);
}

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                            cl_int *out_status) {
  HOLD_LOCK;
  return allocate(DRIVER_clCreateBuffer, context, flags, size, host, out_status);
}

static cl_int retain_buffer(cl_mem buffer) {
  HOLD_LOCK;
  return object_retain(DRIVER_clRetainMemObject, buffer, DRIVER_BUFFER);
}

static cl_int release_buffer(cl_mem buffer) {
  HOLD_LOCK;
  return object_release(DRIVER_clReleaseMemObject, buffer, DRIVER_BUFFER);
}

void memory_scramble(cl_device_id device) {
  for (cl_mem buffer = all_buffers; buffer; buffer = buffer->next)
    if (buffer->base.device == device && on_device(buffer))
      memset(buffer->bytes, LOST_BYTE, buffer->size);
}

cl_int memory_make_resident(cl_mem buffer) {
  if (!buffer || buffer->resident || !on_device(buffer))
    return CL_SUCCESS;
  cl_device_id device = buffer->base.device;
  uint64_t usable = device->described.usable_bytes;
  if (device->used_bytes + buffer->size > (usable ? usable : device->described.memory_bytes)) {
    counts.devices[device - devices].refused_enqueues++;
    return CL_MEM_OBJECT_ALLOCATION_FAILURE;
  }
  device->used_bytes += buffer->size;
  buffer->resident = true;
  return CL_SUCCESS;
}

static cl_mem usm_around(const char *address) {
  cl_mem buffer = all_buffers;
  while (buffer && !(buffer->usm && (uintptr_t)address - (uintptr_t)buffer->bytes < buffer->size))
    buffer = buffer->next;
  return buffer;
}

bool memory_is_usm(const char *address) {
  return usm_around(address) != NULL;
}

// A real driver would take another platform's context for one of its own, and crash.
static cl_int check_platform(size_t platform, cl_context context) {
  if (object_valid(context, DRIVER_CONTEXT) && context->base.device->described.platform != platform)
    return misuse(CL_INVALID_CONTEXT, "an extension function of %s got another platform's context",
                  platforms[platform].described.name);
  return CL_SUCCESS;
}

static void *usm_allocate(size_t platform, cl_context context, size_t size, cl_int *out_status) {
  HOLD_LOCK;
  cl_int status = check_platform(platform, context);
  if (status)
    return created(NULL, status, out_status);
  cl_mem buffer =
      allocate(DRIVER_clHostMemAllocINTEL, context, CL_MEM_ALLOC_HOST_PTR, size, NULL, out_status);
  if (!buffer)
    return NULL;
  buffer->usm = true;
  return buffer->bytes;
}

static cl_int usm_free(size_t platform, cl_context context, void *address) {
  HOLD_LOCK;
  cl_int status = check_platform(platform, context);
  if (status || !address)
    return status;
  cl_mem buffer = usm_around(address);
  if (!buffer || buffer->bytes != address || buffer->base.context != context)
    return misuse(CL_INVALID_VALUE, "clMemBlockingFreeINTEL of what the context did not allocate");
  while (queue_uses_host_memory(context->base.device, buffer->bytes, buffer->size))
    pthread_cond_wait(&context->base.device->progress, &driver_lock);
  return object_release(DRIVER_clMemBlockingFreeINTEL, buffer, DRIVER_BUFFER);
}

// Each platform has entry points of its own, as if it were a library of its own.
#define USM_ENTRY_POINTS(platform)                                                                 \
  static void *usm_allocate_##platform(cl_context context, const cl_ulong *properties,             \
                                       size_t size, cl_uint alignment, cl_int *out_status) {       \
    (void)properties, (void)alignment;                                                             \
    return usm_allocate(platform, context, size, out_status);                                      \
  }                                                                                                \
  static cl_int usm_free_##platform(cl_context context, void *address) {                           \
    return usm_free(platform, context, address);                                                   \
  }
USM_ENTRY_POINTS(0)
USM_ENTRY_POINTS(1)
USM_ENTRY_POINTS(2)
USM_ENTRY_POINTS(3)

void *memory_extension(cl_platform_id platform, const char *name) {
  static const struct {
    clHostMemAllocINTEL_fn allocate;
    clMemBlockingFreeINTEL_fn free;
  } entries[DRIVER_MAX_PLATFORMS] = {{usm_allocate_0, usm_free_0},
                                     {usm_allocate_1, usm_free_1},
                                     {usm_allocate_2, usm_free_2},
                                     {usm_allocate_3, usm_free_3}};
  if (platform->described.usm && strcmp(name, "clHostMemAllocINTEL") == 0)
    return (void *)entries[platform - platforms].allocate;
  if (platform->described.usm && strcmp(name, "clMemBlockingFreeINTEL") == 0)
    return (void *)entries[platform - platforms].free;
  return NULL;
}

void register_memory(void) {
  dispatch_table.clCreateBuffer = create_buffer;
  dispatch_table.clRetainMemObject = retain_buffer;
  dispatch_table.clReleaseMemObject = release_buffer;
}
