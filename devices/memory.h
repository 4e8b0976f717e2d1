// Memory that a context owns: storage on the device, and pinned memory on the host.
//
// Each has a `disposal` task that frees it. Freeing calls the driver, and queued commands may still
// name the object, so the task goes to the device's dispatcher.
#pragma once

#include "base/thread.h"
#include "devices/image.h"

typedef struct yk_storage {
  yk_task disposal;
  yk_context *context;
  uint64_t serial; // Never reused, unlike an address or a handle.
  size_t size;
  void *host;       // The host memory that it is a view of, or NULL.
  cl_mem handle;    // NULL until the dispatcher first needs it.
  cl_mem pixels;    // The buffer behind a YOKE_IMAGE_1D_BUFFER, or NULL.
  bool is_refused;  // The driver would not create it. The loop reads this after the fault.
  yoke_image image; // Its type is YOKE_IMAGE_NONE for a buffer.
} yk_storage;

// Calls no driver. NULL when out of memory.
yk_storage *yk_storage_create(yk_context *context, size_t size, void *host);

// For the dispatcher's thread.
yoke_status yk_storage_realize(yk_storage *storage);

typedef struct yk_pinned {
  yk_task disposal;
  yk_context *context;
  char *bytes;
  cl_mem handle; // NULL if it came from cl_intel_unified_shared_memory.
} yk_pinned;

yoke_status yk_pinned_create(yk_context *context, size_t size, yk_pinned **out_pinned);
