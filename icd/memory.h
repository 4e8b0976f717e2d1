// Memory objects. Each is a buffer of yoke's, or a stretch of its parent's.
#pragma once

#include "icd/box.h"
#include "icd/queue.h"

#include <yoke_image.h>

#define ICD_KERNEL_ACCESS (CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY)
#define ICD_HOST_ACCESS (CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS)
#define ICD_HOST_POINTER (CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR)

typedef struct icd_mapping {
  char *address;
  icd_box box, host_box; // In the object, and from the address.
  bool is_written;
} icd_mapping;

struct _cl_mem { // NOLINT(clang-diagnostic-reserved-identifier): OpenCL's name.
  icd_object object;
  cl_context context;
  uint64_t serial; // No other object has had it.
  cl_mem_object_type type;
  cl_mem_flags flags;
  bool has_properties;
  size_t size;
  cl_mem parent; // Of a sub-buffer, or of an image over a buffer.
  cl_mem root;   // That owns the buffer: itself, or its last parent.
  yoke_buffer *buffer;
  size_t origin;      // In the buffer.
  char *host_pointer; // With CL_MEM_USE_HOST_PTR.
  icd_destructor *_Atomic destructors;
  YK_ARRAY(icd_mapping) mappings; // The context's mutex guards them.

  // For a root:
  atomic_bool is_fresh;   // Nothing has used it, so its contents are undefined.
  bool is_wrapped;        // The buffer is the host pointer's memory, and not a copy of it.
  bool is_unwritable;     // The host pointer is to read-only pages.
  atomic_bool is_claimed; // See icd_memory_claim.

  // For an image:
  yoke_image image;
  size_t pixel;
  size_t row_pitch, slice_pitch; // Of the host pointer, or else of the pixels.
  yoke_buffer *twin; // For one over a buffer: the image that kernels get, copied at each launch.
};

// Checks flags that were given with a host pointer, or for a child of `parent`, and completes them.
cl_int icd_memory_read_flags(cl_mem_flags *flags, const void *host_pointer, cl_mem parent);

// An object with no buffer yet, unless it has a parent. NULL when out of memory.
cl_mem icd_memory_create(cl_context context, cl_mem_flags flags, size_t size, cl_mem parent,
                         size_t offset);

// Options for its buffer.
yoke_buffer_options icd_memory_options(cl_mem memory);

// Copies a new root's first contents into `box` of its buffer.
yoke_status icd_memory_initialize(cl_mem memory, icd_box box, const char *bytes, icd_box from);

// Says that the program is to see a root's memory. A buffer that it later makes over that memory
// then gets a copy, since yoke lets no two buffers write to the same.
void icd_memory_claim(cl_mem root);

// The buffer, for a command that is being submitted.
static inline yoke_buffer *icd_memory_use(cl_mem memory) {
  atomic_store_explicit(&memory->root->is_fresh, false, memory_order_relaxed);
  return memory->buffer;
}

// Checks the first two arguments of a command.
cl_int icd_check_memory(cl_command_queue queue, cl_mem memory);
cl_int icd_check_buffer(cl_command_queue queue, cl_mem buffer);
cl_int icd_check_image(cl_command_queue queue, cl_mem image);

// CL_INVALID_OPERATION if its flags forbid that.
cl_int icd_check_host_access(cl_mem memory, bool reads, bool writes);
