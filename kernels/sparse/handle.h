// The handle: a runtime's devices, and the kernels that have been asked for.
#pragma once

#include "base/array.h"
#include "base/checks.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <uv.h>
#include <yoke_sparse.h>

#define SPARSE_PIECES(size, piece) (((size) + (piece)-1) / (piece))

#define SPARSE_INVALID(...) YK_FAIL(YOKE_ERROR_INVALID, __VA_ARGS__)

// A NULL handle usually follows from the failure before it.
#define SPARSE_NULL(what) SPARSE_INVALID("%s is NULL (%s)", what, yoke_last_error())

// What a kernel is built for: products of exactly these sizes, or of any up to them.
typedef struct yk_stack_shape {
  uint8_t m, n, k;
  bool is_exact;
} yk_stack_shape;

// A launch's global size is this for each run. Every variant's work-group size divides it.
enum {
  YK_RUN_RANGE = 768
};

// Constant once it is in the handle's list.
typedef struct yk_stack_kernel {
  struct yk_stack_kernel *next;
  yoke_precision precision;
  yk_stack_shape shape;
  yoke_kernel *kernel;
  uint32_t longest_run; // The most products for one block of C in one launch.
} yk_stack_kernel;

// How a device is used, in rising order of speed.
typedef enum yk_method {
  YK_METHOD_NONE,
  YK_METHOD_EMULATED, // The GPU kernel on a driver that cuts long loops short.
  YK_METHOD_GPU_CODE_ON_CPU,
  YK_METHOD_CPU,
  YK_METHOD_GPU
} yk_method;

struct yoke_sparse {
  atomic_size_t references;
  yoke_runtime *runtime;
  yoke_blas_family family;
  yoke_device_info devices[YOKE_MAX_DEVICES];
  size_t device_count;
  uv_mutex_t mutex; // For `kernels`.
  yk_stack_kernel *kernels;
};

static inline size_t yk_element_bytes(yoke_precision precision) {
  return precision == YOKE_F64 ? sizeof(double) : sizeof(float);
}

yoke_status yk_sparse_check_precision(yoke_precision precision);

// Puts the call's name before the message of a failure.
yoke_status yk_sparse_name_call(const char *call, yoke_status status);

yk_method yk_sparse_method(const yoke_sparse *sparse, size_t device, yoke_precision precision);
