// What a runtime's devices can do with matrices of one precision.
#pragma once

#include <stdbool.h>
#include <yoke_blas.h>

// In rising order of speed.
typedef enum yk_blas_kind {
  YK_KIND_UNABLE,
  YK_KIND_GPU_CODE_ON_CPU,
  YK_KIND_CPU,
  YK_KIND_GPU
} yk_blas_kind;

typedef struct yk_blas_device {
  size_t index;
  yoke_device_info info;
  yoke_precision precision;
  yk_blas_kind kind;
  bool uses_ptx;
  // A CPU driver without fused multiply-add, such as llvmpipe, vectorizes across work-items and
  // cuts long loops short, so the CPU kernels are not for it. oclgrind, which claims to be both
  // kinds, takes either family as it is.
  bool emulates_gpu;
} yk_blas_device;

yoke_status yk_blas_device_describe(const yoke_runtime *runtime, size_t index,
                                    yoke_blas_family family, yoke_precision precision,
                                    yk_blas_device *out_device);

// The devices of the fastest kind present. Nodes are sized for these, since a slower kind adds too
// little to be worth slowing them for.
typedef struct yk_fastest_devices {
  size_t count;
  size_t first;     // Its place in the list.
  bool have_slower; // There are able devices of a slower kind.
  bool are_gpus;
  bool need_copies;      // One of them has a memory of its own.
  uint64_t memory_bytes; // The least that one has.
  uint64_t span_bytes;   // The longest range of a buffer that each can take as one argument.
} yk_fastest_devices;

yk_fastest_devices yk_fastest_among(const yk_blas_device *devices, size_t count);
