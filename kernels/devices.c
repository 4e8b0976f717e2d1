#include "kernels/devices.h"

#include "kernels/matrix.h"

static yk_blas_kind kind_of(const yk_blas_device *device, yoke_blas_family family) {
  const uint32_t capabilities = device->info.capabilities;
  const bool is_cpu = capabilities & YOKE_DEVICE_CPU;
  const bool takes_vectors = is_cpu && !device->emulates_gpu;
  if ((device->precision == YOKE_F64 && !(capabilities & YOKE_DEVICE_FP64)) ||
      (family == YOKE_BLAS_PTX && !device->uses_ptx) || (family == YOKE_BLAS_CPU && !takes_vectors))
    return YK_KIND_UNABLE;
  if (takes_vectors && family != YOKE_BLAS_GPU)
    return YK_KIND_CPU;
  return is_cpu ? YK_KIND_GPU_CODE_ON_CPU : YK_KIND_GPU;
}

yoke_status yk_blas_device_describe(const yoke_runtime *runtime, size_t index,
                                    yoke_blas_family family, yoke_precision precision,
                                    yk_blas_device *out_device) {
  yk_blas_device device = {index, {.struct_size = sizeof device.info}, .precision = precision};
  const yoke_status status = yoke_runtime_device(runtime, index, &device.info);
  const uint32_t capabilities = device.info.capabilities;
  device.uses_ptx = (capabilities & YOKE_DEVICE_PTX) && family != YOKE_BLAS_GPU;
  device.emulates_gpu =
      (capabilities & (YOKE_DEVICE_CPU | YOKE_DEVICE_GPU | YOKE_DEVICE_FMA)) == YOKE_DEVICE_CPU;
  device.kind = kind_of(&device, family);
  *out_device = device;
  return status;
}

yk_fastest_devices yk_fastest_among(const yk_blas_device *devices, size_t count) {
  yk_blas_kind fastest_kind = YK_KIND_GPU_CODE_ON_CPU;
  for (size_t i = 0; i < count; i++)
    if (devices[i].kind > fastest_kind)
      fastest_kind = devices[i].kind;
  yk_fastest_devices fastest = {.are_gpus = fastest_kind == YK_KIND_GPU,
                                .memory_bytes = UINT64_MAX,
                                .span_bytes = UINT64_MAX};
  for (size_t i = 0; i < count; i++) {
    if (devices[i].kind != fastest_kind) {
      fastest.have_slower |= devices[i].kind != YK_KIND_UNABLE;
      continue;
    }
    const yoke_device_info *info = &devices[i].info;
    fastest.first = fastest.count++ ? fastest.first : i;
    fastest.need_copies |= !info->shares_memory;
    fastest.memory_bytes = yk_smaller(fastest.memory_bytes, info->memory_bytes);
    // A node's three matrices must fit together.
    fastest.span_bytes =
        yk_smaller(fastest.span_bytes, yk_smaller(info->allocation_bytes, info->memory_bytes / 3));
  }
  return fastest;
}
