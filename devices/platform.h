// An OpenCL platform and its extension functions. The table is filled once and is reached only
// through a device of that platform, never through a handle that a driver could reuse.
#pragma once

#include "base/refcount.h"
#include "devices/opencl.h"

// NULL where the platform lacks the function.
typedef struct yk_extension_functions {
  void *(CL_API_CALL *host_allocate)(cl_context, const cl_ulong *properties, size_t size,
                                     cl_uint alignment, cl_int *out_error);
  cl_int(CL_API_CALL *blocking_free)(cl_context, void *);
} yk_extension_functions;

typedef struct yk_platform {
  yk_refcount refcount;
  cl_platform_id id;
  char *name;
  yk_extension_functions functions;
} yk_platform;

yoke_status yk_platform_create(cl_platform_id id, yk_platform **out_platform);
void yk_platform_release(yk_platform *platform);

// Makes a driver's name fit for any report: printable ASCII, with no space at either end.
void yk_tidy_name(char *name);
