#include "runtime/runtime.h"

#include <yoke_opencl.h>

cl_context yoke_runtime_opencl_context(const yoke_runtime *runtime, size_t device) {
  return device < yoke_runtime_device_count(runtime)
             ? runtime->scheduler->stations[device].context->handle
             : NULL;
}
