// Command queues. Each is a stream, whose one rule gives what an in-order queue would, and so also
// what an out-of-order one may.
#pragma once

#include "icd/context.h"

struct _cl_command_queue { // NOLINT(clang-diagnostic-reserved-identifier): OpenCL's name.
  icd_object object;
  cl_context context;
  cl_device_id device;
  cl_command_queue_properties flags;
  cl_queue_properties properties[3];
  size_t property_count;
  pthread_mutex_t mutex; // Keeps a command's operations and its marker together, and guards:
  yoke_stream *stream;
  cl_event unmarked;       // See icd_event_defer. It is not retained.
  uint64_t printed_beside; // The serial of a buffer that the last launch to print wrote, or 0.
  // The context's mutex guards the rest, but `held` may be read without.
  atomic_size_t held;
  size_t held_barriers; // Of those, the ones that every later command waits for.
  size_t passed;        // While they are gone through: the ones so far that stay.
};
