// Contexts. They all share the one runtime, and so hold little.
#pragma once

#include "base/list.h"
#include "icd/device.h"

#include <pthread.h>

typedef void icd_error_callback(const char *message, const void *details, size_t size, void *user);

struct _cl_context { // NOLINT(clang-diagnostic-reserved-identifier): OpenCL's name.
  icd_object object;
  cl_device_id devices[ICD_DEVICE_HANDLES]; // As given. Any other handle of the device serves too.
  cl_uint device_count;
  cl_context_properties properties[5];
  size_t property_count;
  icd_error_callback *notify;
  void *user;
  icd_destructor *_Atomic destructors;
  pthread_mutex_t mutex;   // Guards `held`, and the events that have not been resolved.
  pthread_cond_t resolved; // An event has been.
  yk_list held;            // The commands that a user event holds up, oldest first.
};

// OpenCL's error for a status of yoke's. For a failure, this thread's message goes to the context's
// callback.
cl_int icd_report(cl_context context, yoke_status status);

// The same error, without calling the program.
cl_int icd_error_for(yoke_status status);

// The same for a misuse that OpenCL's error alone would not explain. It returns `error`.
cl_int icd_explain(cl_context context, cl_int error);
