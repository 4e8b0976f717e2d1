// One device's OpenCL context and queues. yk_context_create is the only way to get one, and
// whatever holds an OpenCL object of the context also holds a reference to it.
#pragma once

#include "devices/quirks.h"
#include "devices/topology.h"

// Each is an in-order queue.
typedef enum yk_queue_kind {
  YK_QUEUE_COMPUTE,
  YK_QUEUE_UPLOAD,
  YK_QUEUE_DOWNLOAD,
  YK_QUEUE_COUNT
} yk_queue_kind;

typedef struct yk_context {
  yk_refcount refcount;
  yk_device *device;
  cl_context handle;
  cl_command_queue queues[YK_QUEUE_COUNT];
  cl_command_queue untimed; // NULL, or a compute queue without profiling. The two take turns.
  cl_command_queue service; // For maps, which must not wait behind work.
  cl_command_queue root;    // For YK_QUIRK_ROOT_IMAGES, or NULL.
  yk_quirks quirks;
  yk_affinity affinity;
  unsigned seat; // The lowest number that no other open context of the process had.
  bool has_timestamps;
  bool chains_queues;
  bool runs_in_calls; // So only its own thread may use its queues.
  bool shares_memory;
  size_t view_alignment; // If it does: what the address and size of that memory are multiples of.
  uint64_t
      pinned_bytes; // The most at once. It is the host's memory, so a limit on a GPU's has no say.
  uint64_t memory_bytes, allocation_bytes; // After the runtime's limits.
  _Atomic uint64_t largest_allocation;
} yk_context;

// `options` has its defaults filled in.
yoke_status yk_context_create(yk_device *device, const yoke_runtime_options *options,
                              const yk_topology *topology, yk_context **out_context);
yk_context *yk_context_retain(yk_context *context);
void yk_context_release(yk_context *context);

// Around builds and commands, for a driver whose threads must take turns. For others they do
// nothing.
void yk_context_enter(const yk_context *context);
void yk_context_leave(const yk_context *context);

// Every allocation is announced here first, and refused if it is over `limit`.
yoke_status yk_context_admit(yk_context *context, size_t size, uint64_t limit);
