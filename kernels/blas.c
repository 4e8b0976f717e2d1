#include "kernels/blas.h"

#include <stdlib.h>

static yoke_status check_options(const yoke_blas_options *options) {
  if (options->struct_size != 0 && options->struct_size < sizeof *options)
    return yoke_fail(YOKE_ERROR_INVALID, "yoke_blas_create: struct_size %zu is too small",
                     options->struct_size);
  for (size_t i = sizeof *options; i < options->struct_size; i++)
    if (((const char *)options)[i] != 0)
      return yoke_fail(YOKE_ERROR_INVALID,
                       "yoke_blas_create: the options set a field that this version lacks");
  if ((unsigned)options->family > YOKE_BLAS_PTX)
    return yoke_fail(YOKE_ERROR_INVALID, "yoke_blas_create: %d is not a family",
                     (int)options->family);
  return YOKE_OK;
}

yoke_status yoke_blas_create(yoke_runtime *runtime, const yoke_blas_options *options,
                             yoke_blas **out_blas) {
  static const yoke_blas_options defaults;
  if (!out_blas)
    return yoke_fail(YOKE_ERROR_INVALID, "yoke_blas_create: out_blas is NULL");
  *out_blas = NULL;
  if (!runtime)
    return yoke_fail(YOKE_ERROR_INVALID, "yoke_blas_create: the runtime is NULL (%s)",
                     yoke_last_error());
  if (!options)
    options = &defaults;
  yoke_status status = check_options(options);
  if (status != YOKE_OK)
    return status;

  yoke_blas *blas = calloc(1, sizeof *blas);
  if (!blas)
    return yoke_fail(YOKE_ERROR_MEMORY, "yoke_blas_create: out of memory");
  atomic_init(&blas->references, 1);
  yoke_runtime_retain(runtime);
  blas->runtime = runtime;
  status = yk_suite_init(&blas->f32, runtime, options->family, YOKE_F32);
  if (status == YOKE_OK)
    status = yk_suite_init(&blas->f64, runtime, options->family, YOKE_F64);
  if (status == YOKE_OK && blas->f32.leaders.count == 0)
    status = yoke_fail(YOKE_ERROR_NO_DEVICE, "yoke_blas_create: the family needs %s",
                       options->family == YOKE_BLAS_PTX ? "an NVIDIA GPU"
                                                        : "a CPU device with fused multiply-add");
  if (status == YOKE_OK)
    *out_blas = blas;
  else
    yoke_blas_release(blas);
  return status;
}

void yoke_blas_retain(yoke_blas *blas) {
  if (blas)
    atomic_fetch_add(&blas->references, 1);
}

void yoke_blas_release(yoke_blas *blas) {
  if (!blas || atomic_fetch_sub(&blas->references, 1) != 1)
    return;
  for (size_t routine = 0; routine < YK_ROUTINE_COUNT; routine++) {
    yoke_kernel_release(blas->f32.kernels[routine]);
    yoke_kernel_release(blas->f64.kernels[routine]);
  }
  yoke_runtime_release(blas->runtime);
  free(blas);
}
