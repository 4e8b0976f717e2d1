#include "base/checks.h"
#include "base/process.h"
#include "compiler/footprint/explain.h"
#include "runtime/runtime.h"

enum {
  MAX_SOURCE_BYTES = 64 << 20
};

yoke_status yk_runtime_check_source(const char *source) {
  if (!source)
    return YK_FAIL(YOKE_ERROR_INVALID, "the source is NULL");
  if (strnlen(source, MAX_SOURCE_BYTES + 1) > MAX_SOURCE_BYTES)
    return YK_FAIL(YOKE_ERROR_INVALID, "a source has at most %d bytes", MAX_SOURCE_BYTES);
  return YOKE_OK;
}

static yoke_status read_variants(const yoke_variant *given, size_t count, yoke_variant *variants) {
  for (size_t i = 0; i < count; i++) {
    yoke_variant *variant = &variants[i];
    YK_TRY(YK_READ_SIZED_ITEM(variant, given, i, local));
    YK_TRY(yk_runtime_check_source(variant->source));
    if (variant->reserved)
      return YK_FAIL(YOKE_ERROR_INVALID, "`reserved` is not 0");
    if (variant->fills_units && !(variant->block[0] | variant->block[1] | variant->block[2]))
      return YK_FAIL(YOKE_ERROR_INVALID, "`fills_units` needs a block");
    for (int side = 0; side < 3; side++)
      if (variant->block[side] > YK_MAX_GROUP_SIDE || variant->local[side] > YK_MAX_GROUP_SIDE)
        return YK_FAIL(YOKE_ERROR_INVALID, "a block or work-group is at most %d wide",
                       YK_MAX_GROUP_SIDE);
  }
  return YOKE_OK;
}

yoke_status yk_runtime_hand_out_kernel(yoke_runtime *runtime, const char *name, yoke_status status,
                                       yk_kernel *own, yk_kernel *direct,
                                       yoke_kernel **out_kernel) {
  if (status == YOKE_OK && !(*out_kernel = malloc(sizeof **out_kernel)))
    status = YK_OUT_OF_MEMORY();
  if (status != YOKE_OK) {
    yk_kernel_release(own);
    yk_kernel_release(direct);
    return YK_FAIL(status, "kernel '%s': %s", name, yoke_last_error());
  }
  **out_kernel = (yoke_kernel){.runtime = runtime, .kernel = own, .direct = direct};
  yoke_runtime_retain(runtime);
  return YOKE_OK;
}

static yoke_status begin(const yoke_runtime *runtime, const char *name, yoke_kernel **out_kernel) {
  YK_CLEAR_OUT(out_kernel);
  YK_TRY(yk_process_check());
  return runtime ? yk_check_name(name) : YK_NULL_HANDLE("the runtime");
}

yoke_status yoke_kernel_create_variants(yoke_runtime *runtime, const char *name,
                                        const yoke_variant *variants, size_t variant_count,
                                        yoke_kernel **out_kernel) {
  YK_TRY(begin(runtime, name, out_kernel));
  if (!variants || variant_count == 0 || variant_count > YOKE_MAX_VARIANTS)
    return YK_FAIL(YOKE_ERROR_INVALID, "kernel '%s' needs 1 to %d variants", name,
                   YOKE_MAX_VARIANTS);
  yoke_variant *whole = calloc(variant_count, sizeof *whole);
  yk_kernel *own = NULL;
  yoke_status status = whole ? read_variants(variants, variant_count, whole) : YK_OUT_OF_MEMORY();
  if (status == YOKE_OK)
    status = yk_runtime_create_kernel(runtime, name, whole, variant_count, &own);
  free(whole);
  return yk_runtime_hand_out_kernel(runtime, name, status, own, NULL, out_kernel);
}

yoke_status yoke_kernel_create_opencl(yoke_runtime *runtime, const char *name,
                                      const yoke_opencl_kernel *description,
                                      yoke_kernel **out_kernel) {
  YK_TRY(begin(runtime, name, out_kernel));
  yoke_opencl_kernel whole = {0};
  yk_kernel *own = NULL;
  yoke_status status = YK_READ_SIZED(&whole, description, reserved);
  if (status == YOKE_OK && (!whole.function || whole.reserved))
    status = YK_FAIL(YOKE_ERROR_INVALID, "the function is NULL, or `reserved` is not 0");
  yoke_variant only = {.capabilities = whole.capabilities, .devices = whole.devices};
  if (status == YOKE_OK &&
      (status = yk_runtime_create_kernel(runtime, name, &only, 1, &own)) == YOKE_OK) {
    own->variants->callback = whole.function;
    own->variants->user = whole.user;
  }
  return yk_runtime_hand_out_kernel(runtime, name, status, own, NULL, out_kernel);
}

yoke_status yoke_kernel_create(yoke_runtime *runtime, const char *source, const char *name,
                               const char *build_options, yoke_kernel **out_kernel) {
  yoke_variant only = {
      .struct_size = sizeof only, .source = source, .build_options = build_options};
  return yoke_kernel_create_variants(runtime, name, &only, 1, out_kernel);
}

// The form that costs less to build.
static yk_kernel *form_to_ask(const yoke_kernel *kernel, size_t device) {
  yk_kernel *own = kernel->direct ? kernel->direct : kernel->kernel;
  bool is_early =
      own->early && device != YOKE_ANY_DEVICE && own->early->variants->devices >> device & 1;
  return is_early ? own->early : own;
}

yoke_status yoke_kernel_build(yoke_kernel *kernel) {
  if (!kernel)
    return YK_NULL_HANDLE("the kernel");
  YK_TRY(yk_process_check());
  yk_kernel *own = form_to_ask(kernel, YOKE_ANY_DEVICE);
  yk_kernel_await(own);
  return yk_kernel_check(own);
}

static yoke_status await_instance(yoke_kernel *kernel, size_t device) {
  if (!kernel)
    return YK_NULL_HANDLE("the kernel");
  YK_TRY(yk_process_check());
  YK_TRY(yk_runtime_check_device(kernel->runtime, device));
  yk_kernel *own = form_to_ask(kernel, device);
  yk_kernel_await(own);
  const yk_instance *instance = &own->instances[device];
  if (!instance->function)
    return yoke_fail(instance->error.status, "%s cannot run kernel '%s': %s",
                     yk_device_name(own->machine, (int)device).text, own->name,
                     yk_error_message(&instance->error));
  return YOKE_OK;
}

yoke_status yoke_kernel_query(yoke_kernel *kernel, size_t device, yoke_kernel_info *out_info) {
  YK_TRY(await_instance(kernel, device));
  const yk_kernel *own = form_to_ask(kernel, device);
  const yk_instance *instance = &own->instances[device];
  yoke_kernel_info info = {.variant = (size_t)(instance->variant - own->variants),
                           .work_group_size = instance->function->work_group_size,
                           .work_group_multiple = instance->function->work_group_multiple,
                           .local_memory_bytes = instance->function->local_memory_bytes,
                           .parameter_count = instance->function->formal_count,
                           .private_memory_bytes = instance->function->private_memory_bytes,
                           .attributes =
                               instance->function->attributes ? instance->function->attributes : "",
                           .has_partial_groups = instance->function->has_partial_groups,
                           .prints = instance->function->prints,
                           .safe_group_size = instance->function->reported_group_size};
  memcpy(info.required_size,
         instance->variant->local[0] ? instance->variant->local : instance->function->required,
         sizeof info.required_size);
  return YK_WRITE_SIZED(out_info, &info, local_memory_bytes);
}

yoke_status yoke_kernel_parameter(yoke_kernel *kernel, size_t device, size_t index,
                                  yoke_parameter *out_parameter) {
  YK_TRY(await_instance(kernel, device));
  const yk_function *function = form_to_ask(kernel, device)->instances[device].function;
  if (index >= function->formal_count)
    return YK_FAIL(YOKE_ERROR_INVALID, "there is no parameter %zu: kernel '%s' has %zu", index,
                   kernel->kernel->name, function->formal_count);
  const yk_formal *formal = &function->formals[index];
  yoke_parameter parameter = {.name = formal->name,
                              .type = formal->type,
                              .scalar = formal->scalar,
                              .kind = formal->kind,
                              .size = formal->size,
                              .qualifiers = formal->qualifiers,
                              .image_type = formal->image_type};
  return YK_WRITE_SIZED(out_parameter, &parameter, reserved);
}

void yoke_kernel_retain(yoke_kernel *kernel) {
  if (kernel)
    yk_retain(&kernel->refcount);
}

void yoke_kernel_release(yoke_kernel *kernel) {
  if (!kernel || yk_process_is_forked() || !yk_release(&kernel->refcount))
    return;
  yoke_runtime *runtime = kernel->runtime;
  yk_kernel_release(kernel->kernel);
  yk_kernel_release(kernel->direct);
  free(kernel);
  yoke_runtime_release(runtime);
}

yoke_status yoke_kernel_explain(yoke_kernel *kernel, size_t device, char *out_text, size_t capacity,
                                size_t *out_size) {
  if (!out_size)
    return YK_FAIL(YOKE_ERROR_INVALID, "`out_size` is NULL");
  *out_size = 0;
  YK_TRY(await_instance(kernel, device));
  yk_kernel *own = form_to_ask(kernel, device);
  yk_kernel_await_analysis(own);
  const yk_footprint *footprint = own->instances[device].footprint;
  YK_SCOPED_FREE yk_text text = {0};
  if (footprint)
    yk_footprint_explain(footprint, &text);
  else
    yk_text_add(&text, "  Nothing is inferred, since %s.\n",
                own->compiler->analyser.path ? "its accesses are only declared"
                : kernel->runtime->settings.options.inference == YOKE_INFERENCE_OFF
                    ? "inference is off"
                    : "yoke-analyser is not installed");
  if (own->why_uncut)
    yk_text_add(&text, "  Its launches stay whole, since %s.\n", own->why_uncut);
  if (text.failed)
    return YK_OUT_OF_MEMORY();
  *out_size = text.bytes.count + 1;
  if (out_text && capacity >= *out_size)
    memcpy(out_text, yk_text_string(&text), *out_size);
  return YOKE_OK;
}
