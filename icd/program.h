// Programs. The best member's compiler answers for the device.
#pragma once

#include "base/table.h"
#include "icd/context.h"

#include <yoke_program.h>

// One of a program's kernels, as the best member has it. All cl_kernels of that name share it.
typedef struct icd_function {
  const char *name;
  yoke_kernel *kernel;
  yoke_kernel_info info;
  yoke_parameter *parameters;
} icd_function;

struct _cl_program { // NOLINT(clang-diagnostic-reserved-identifier): OpenCL's name.
  icd_object object;
  cl_context context;
  char *source;          // NULL for one from a binary or a link.
  pthread_mutex_t mutex; // Guards the rest. It is not held during a build.
  cl_build_status status;
  cl_program_binary_type type;
  char *options, *log;
  yoke_program *own;
  yoke_program_info info; // Of a built executable.
  yk_table functions;     // By name, as they are asked for.
  size_t kernel_count;    // Of cl_kernels. While there are any, it cannot be built again.
};

// NULL when out of memory.
cl_program icd_program_create(cl_context context);

// Replaces what it was built into, and takes over the reference.
void icd_program_replace(cl_program program, yoke_program *own, cl_program_binary_type type);

// Finds the function, and counts a kernel of it until icd_program_detach.
cl_int icd_program_attach(cl_program program, const char *name, const icd_function **out_function);
void icd_program_detach(cl_program program);

// Checks a list of devices that may be empty.
cl_int icd_check_devices(cl_uint count, const cl_device_id *devices);
