#include "kernels/sparse/handle.h"

#include <stdlib.h>

yoke_status yk_sparse_check_precision(yoke_precision precision) {
  return precision == YOKE_F32 || precision == YOKE_F64
             ? YOKE_OK
             : SPARSE_INVALID("the precision, %d, is not YOKE_F32 or YOKE_F64", (int)precision);
}

yoke_status yk_sparse_name_call(const char *call, yoke_status status) {
  return status == YOKE_OK ? YOKE_OK : yoke_fail(status, "%s: %s", call, yoke_last_error());
}

// llvmpipe is the CPU without fused multiply-add. oclgrind claims to be a GPU too.
yk_method yk_sparse_method(const yoke_sparse *sparse, size_t device, yoke_precision precision) {
  const uint32_t has = sparse->devices[device].capabilities;
  yk_method method = YK_METHOD_GPU;
  if (has & YOKE_DEVICE_CPU)
    method = !(has & (YOKE_DEVICE_FMA | YOKE_DEVICE_GPU)) ? YK_METHOD_EMULATED
             : sparse->family == YOKE_BLAS_GPU            ? YK_METHOD_GPU_CODE_ON_CPU
                                                          : YK_METHOD_CPU;
  const bool is_able = (precision == YOKE_F32 || has & YOKE_DEVICE_FP64) &&
                       (sparse->family != YOKE_BLAS_PTX || has & YOKE_DEVICE_PTX) &&
                       (sparse->family != YOKE_BLAS_CPU || method == YK_METHOD_CPU);
  return is_able ? method : YK_METHOD_NONE;
}

static yoke_status find_devices(yoke_sparse *sparse) {
  bool has_able = false;
  sparse->device_count = yoke_runtime_device_count(sparse->runtime);
  for (size_t i = 0; i < sparse->device_count; i++) {
    sparse->devices[i].struct_size = sizeof sparse->devices[i];
    YK_TRY(yoke_runtime_device(sparse->runtime, i, &sparse->devices[i]));
    has_able |= yk_sparse_method(sparse, i, YOKE_F32) != YK_METHOD_NONE;
  }
  return has_able ? YOKE_OK
                  : yoke_fail(YOKE_ERROR_NO_DEVICE, "no device can run kernels of the family %s",
                              sparse->family == YOKE_BLAS_PTX ? "YOKE_BLAS_PTX" : "YOKE_BLAS_CPU");
}

static yoke_status create(yoke_runtime *runtime, const yoke_sparse_options *given,
                          yoke_sparse **out_sparse) {
  if (!out_sparse)
    return SPARSE_INVALID("out_sparse is NULL");
  *out_sparse = NULL;
  if (!runtime)
    return SPARSE_NULL("the runtime");
  yoke_sparse_options options;
  YK_TRY(YK_READ_SIZED(&options, given, reserved));
  if (options.reserved)
    return SPARSE_INVALID("the options' reserved field is not 0");
  if ((unsigned)options.family > YOKE_BLAS_PTX)
    return SPARSE_INVALID("%d is not a family", (int)options.family);

  yoke_sparse *sparse = malloc(sizeof *sparse);
  if (!sparse)
    return YK_OUT_OF_MEMORY();
  *sparse = (yoke_sparse){.references = 1, .runtime = runtime, .family = options.family};
  yoke_runtime_retain(runtime);
  uv_mutex_init(&sparse->mutex);
  const yoke_status status = find_devices(sparse);
  if (status != YOKE_OK)
    yoke_sparse_release(sparse);
  else
    *out_sparse = sparse;
  return status;
}

yoke_status yoke_sparse_create(yoke_runtime *runtime, const yoke_sparse_options *options,
                               yoke_sparse **out_sparse) {
  return yk_sparse_name_call(__func__, create(runtime, options, out_sparse));
}

void yoke_sparse_retain(yoke_sparse *sparse) {
  if (sparse)
    atomic_fetch_add(&sparse->references, 1);
}

void yoke_sparse_release(yoke_sparse *sparse) {
  if (!sparse || atomic_fetch_sub(&sparse->references, 1) != 1)
    return;
  for (yk_stack_kernel *kernel = sparse->kernels, *next; kernel; kernel = next) {
    next = kernel->next;
    yoke_kernel_release(kernel->kernel);
    free(kernel);
  }
  uv_mutex_destroy(&sparse->mutex);
  yoke_runtime_release(sparse->runtime);
  free(sparse);
}
