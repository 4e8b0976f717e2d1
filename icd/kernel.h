// Kernels, and the arguments that have been set on them.
#pragma once

#include "icd/memory.h"
#include "icd/program.h"

typedef struct icd_argument {
  bool is_set;
  cl_mem memory; // May be NULL. It is not retained, as OpenCL requires.
  void *value;
  size_t size; // Of the value, or of the local memory.
} icd_argument;

struct _cl_kernel { // NOLINT(clang-diagnostic-reserved-identifier): OpenCL's name.
  icd_object object;
  cl_program program;
  const icd_function *function;
  icd_argument arguments[];
};

// With that of its arguments.
cl_ulong icd_kernel_local_memory(cl_kernel kernel);
