#include "kernels/blas.h"

#include "base/checks.h"
#include "kernels/tuning.h"

#include <stdlib.h>

static yoke_status read_options(const yoke_blas_options *given, yoke_blas_options *options) {
  if (YK_READ_SIZED(options, given, reserved) != YOKE_OK)
    return yoke_fail(YOKE_ERROR_INVALID, "yoke_blas_create: %s", yoke_last_error());
  if (options->reserved)
    return yoke_fail(YOKE_ERROR_INVALID, "yoke_blas_create: `reserved` is not 0");
  if ((unsigned)options->family > YOKE_BLAS_PTX)
    return yoke_fail(YOKE_ERROR_INVALID, "yoke_blas_create: %d is not a family",
                     (int)options->family);
  return YOKE_OK;
}

// The built-in shapes stay behind a tuned one, in case that no longer builds.
static void choose_shapes(yk_kernel_set *kernel_set, yoke_runtime *runtime,
                          const yk_blas_device *device) {
  const yk_shape *tuned = yk_tuning_load(runtime, device);
  if (tuned)
    kernel_set->choices[kernel_set->choice_count++] = (yk_choice){device->index, tuned};
  const yk_shape_list shapes = yk_shapes_for(device);
  for (size_t i = 0; i < shapes.built_in_count; i++)
    if (shapes.items[i] != tuned)
      kernel_set->choices[kernel_set->choice_count++] = (yk_choice){device->index, shapes.items[i]};
}

static yoke_status open_kernel_set(yoke_blas *blas, yoke_precision precision) {
  yk_kernel_set *kernel_set = &blas->kernel_sets[precision - 1];
  const size_t count = yoke_runtime_device_count(blas->runtime);
  yk_blas_device devices[YOKE_MAX_DEVICES];
  for (size_t i = 0; i < count; i++) {
    const yoke_status status =
        yk_blas_device_describe(blas->runtime, i, blas->family, precision, &devices[i]);
    if (status != YOKE_OK)
      return status;
    if (devices[i].kind != YK_KIND_UNABLE)
      choose_shapes(kernel_set, blas->runtime, &devices[i]);
  }
  return yk_kernel_set_init(kernel_set, blas->runtime, devices, count);
}

yoke_status yoke_blas_create(yoke_runtime *runtime, const yoke_blas_options *options,
                             yoke_blas **out_blas) {
  if (!out_blas)
    return yoke_fail(YOKE_ERROR_INVALID, "yoke_blas_create: out_blas is NULL");
  *out_blas = NULL;
  if (!runtime)
    return yoke_fail(YOKE_ERROR_INVALID, "yoke_blas_create: the runtime is NULL (%s)",
                     yoke_last_error());
  yoke_blas_options whole;
  yoke_status status = read_options(options, &whole);
  if (status != YOKE_OK)
    return status;

  yoke_blas *blas = calloc(1, sizeof *blas);
  if (!blas)
    return yk_blas_out_of_memory();
  atomic_init(&blas->references, 1);
  yoke_runtime_retain(runtime);
  blas->runtime = runtime;
  blas->family = whole.family;
  for (yoke_precision precision = 1; precision <= YK_PRECISION_COUNT && status == YOKE_OK;
       precision++)
    status = open_kernel_set(blas, precision);
  if (status == YOKE_OK && yk_blas_kernel_set(blas, YOKE_F32)->fastest.count == 0)
    status = yoke_fail(YOKE_ERROR_NO_DEVICE, "yoke_blas_create: the family needs %s",
                       whole.family == YOKE_BLAS_PTX ? "an NVIDIA GPU"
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
  for (size_t i = 0; i < YK_PRECISION_COUNT; i++)
    yk_kernel_set_destroy(&blas->kernel_sets[i]);
  yoke_runtime_release(blas->runtime);
  free(blas);
}

const char *yoke_blas_parameters(yoke_blas *blas, size_t device, yoke_precision precision) {
  if (!blas || !yoke_precision_bytes(precision))
    return NULL;
  const yk_kernel_set *kernel_set = yk_blas_kernel_set(blas, precision);
  yoke_kernel_info info = {.struct_size = sizeof info};
  return yoke_kernel_query(kernel_set->kernels[YK_GEMM_B_TRANSPOSED], device, &info) == YOKE_OK
             ? kernel_set->choices[info.variant].shape->name
             : NULL;
}
