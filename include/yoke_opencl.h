// Kernels that are the application's own OpenCL calls, or a library's such as CLBlast. To chain
// runs with the application's cl_events, see yoke_run_options.
#ifndef YOKE_OPENCL_H
#define YOKE_OPENCL_H

#include "yoke.h"

#include <CL/cl.h>

#ifdef __cplusplus
extern "C" {
#endif

// A device's context, in which to create user events. It lasts as long as the runtime. NULL if
// there is no such device.
YOKE_API cl_context yoke_runtime_opencl_context(const yoke_runtime *runtime, size_t device);

typedef struct yoke_opencl_arg {
  cl_mem memory; // Of a buffer argument, or NULL if its region is empty.
  // Where in `memory` a kernel's pointer would point. It is negative only with YOKE_LAYOUT_BUFFER.
  int64_t offset;
  const void *value; // Of a value argument, aligned to 8 bytes.
  size_t size;
} yoke_opencl_arg;

// It lasts for the call.
typedef struct yoke_opencl_call {
  size_t struct_size; // Set by yoke.
  size_t device;
  cl_device_id opencl_device;
  cl_context context;
  cl_command_queue queue;  // In order.
  const yoke_range *range; // The launch's, without its `work`.
  const yoke_opencl_arg *args;
  size_t arg_count;
} yoke_opencl_call;

// Enqueues the node's commands on the queue, and need not flush or wait for them. They may touch
// only the arguments' regions of yoke's memory objects. It runs on the device's thread, which does
// nothing else meanwhile, and beside calls for other devices. Of yoke it may call only yoke_fail.
//
// Return YOKE_OK; or YOKE_ERROR_NO_DEVICE, with nothing enqueued, to have another device tried; or
// fail the node with `yoke_fail(YOKE_ERROR_HOST, ...)`.
typedef yoke_status yoke_opencl_function(void *user, const yoke_opencl_call *call);

typedef struct yoke_opencl_kernel {
  size_t struct_size;
  yoke_opencl_function *function;
  void *user;            // It must last until the kernel's runs have ended.
  uint64_t devices;      // A bit for each device that may run it; 0 means all.
  uint32_t capabilities; // The yoke_capability bits that a device must have.
  uint32_t reserved;     // 0.
} yoke_opencl_kernel;

// The kernel is launched, timed and placed like any other, but takes no local memory and is not
// split. A launch's range says how much work it is, and must not be empty for it to run.
YOKE_API yoke_status yoke_kernel_create_opencl(yoke_runtime *runtime, const char *name,
                                               const yoke_opencl_kernel *description,
                                               yoke_kernel **out_kernel);

// ---- Passing sizes -----------------------------------------------------------------------------

// See the end of yoke.h.
#ifndef YOKE_UNSIZED
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
YOKE_SIZED(yoke_kernel_create_opencl,
           (yoke_runtime * runtime, const char *name, const yoke_opencl_kernel *description,
            yoke_kernel **out_kernel),
           (runtime, name, description, out_kernel),
           YOKE_SIZED_INPUT(yoke_opencl_kernel, description))

#define yoke_kernel_create_opencl yoke_kernel_create_opencl_sized
#pragma GCC diagnostic pop
#endif

#ifdef __cplusplus
}
#endif
#endif
