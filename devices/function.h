// One kernel of a built program: what it takes, its limits, and the arguments it holds now.
#pragma once

#include "devices/memory.h"

#include <yoke_opencl.h>

// An argument in a command. The bytes of a value follow it, padded to a multiple of 8.
typedef struct yk_binding {
  yk_storage *storage; // Of a pointer; NULL gives the kernel a null pointer.
  int64_t number;      // A pointer's offset, or the size of a value or of local memory.
} yk_binding;

static inline size_t yk_padded(size_t size) {
  return (size + 7) & ~(size_t)7;
}

static inline const yk_binding *yk_binding_next(const yk_binding *binding, bool is_value) {
  return (const yk_binding *)((const char *)(binding + 1) +
                              (is_value ? yk_padded((size_t)binding->number) : 0));
}

typedef struct yk_formal {
  yoke_arg_kind kind;
  const char *name, *type;
  // The OpenCL C scalar type, such as "float", that a value or a pointee is made of. It is a
  // literal, or NULL for structs, void and what is not known.
  const char *scalar;
  size_t size;         // Of a value, or 0 if the driver would not say.
  uint32_t qualifiers; // yoke_qualifier bits.
  yoke_image_type image_type;
  size_t alignment; // That a buffer needs; a power of two.

  // What the cl_kernel holds, so that it is not set again. Only the dispatcher uses these.
  bool is_set;
  uint64_t storage_serial;
  int64_t number;
  unsigned char value[64];
} yk_formal;

typedef struct yk_function {
  yk_item item;
  yk_task disposal;
  char *name;
  const char *attributes; // May be NULL.
  const yk_context *context;
  cl_kernel handle;
  // Unless it is NULL, the first launch calls this to make the handle, which may block.
  yoke_status (*open)(struct yk_function *function);
  bool is_direct;             // The handle is not an entry kernel, and so takes no offsets.
  struct yk_function *callee; // NULL, or the direct function that serves when no offset is needed.
  bool prints, may_need_lockstep;
  const char *text_hash; // Of its program, as the preprocessor left it.
  bool has_partial_groups;
  cl_sampler *samplers; // NULL, or by their bits. They are made as they are needed.
  // In place of a handle and formals: the application's own calls, and its number for the device.
  yoke_opencl_function *callback;
  void *user; // For that, or for `open`.
  size_t device;
  size_t required[3]; // reqd_work_group_size, or zeros.
  size_t work_group_size;
  size_t work_group_multiple;
  size_t reported_group_size;  // Which bounds a size that yoke chooses.
  size_t variant_group_size;   // Which bounds the size that a variant fixes.
  cl_ulong local_memory_bytes; // Without its arguments'.
  cl_ulong private_memory_bytes;
  size_t formal_count;
  yk_formal formals[];
} yk_function;

void yk_function_destroy(yk_function *function);

// The function's `disposal` frees it, as in memory.h. NULL when out of memory.
yk_function *yk_function_of_callback(yoke_opencl_function *callback, void *user,
                                     const yk_device *device, size_t index);

// The function itself or its callee.
yk_function *yk_function_for(yk_function *function, const yk_binding *bindings);

// Sets the arguments that differ from the last launch's. For the dispatcher's thread.
yoke_status yk_function_bind(yk_function *function, const yk_binding *bindings);
