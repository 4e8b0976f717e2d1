// Tries out a new context, for what no query tells.
#ifndef YOKE_DEVICES_PROBE_H
#define YOKE_DEVICES_PROBE_H

#include "devices/opencl.h"

#include <stdbool.h>

// The queue of a context that has one device.
typedef struct yk_probed {
  cl_device_id device;
  cl_context context;
  cl_command_queue queue;
  bool is_cpu;
} yk_probed;

// YOKE_PENDING if the queue runs nothing, as a CPU driver's does in a child of fork. It must then
// not be released, which would wait for it.
yoke_status yk_probe_life(const yk_probed *probed);

// CL_MEM_USE_HOST_PTR only allows a driver to work in place. This gives the least alignment, of
// address and size, with which the device does, or 0. It allocates up to YK_PROBE_PAGES pages.
#define YK_PROBE_PAGES 3
yoke_status yk_probe_sharing(const yk_probed *probed, size_t *out_alignment);

#endif
