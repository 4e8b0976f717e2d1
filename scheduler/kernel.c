#include "scheduler/kernel.h"

#include <inttypes.h>

static void destroy(yk_task *task) {
  yk_kernel *kernel = YK_CONTAINER(task, yk_kernel, disposal);
  for (yk_kernel *relative; kernel->head == kernel && (relative = kernel->next_relative);) {
    kernel->next_relative = relative->next_relative;
    destroy(&relative->disposal);
  }
  for (size_t i = 0; i < kernel->scheduler->station_count; i++) {
    yk_instance *instance = &kernel->instances[i];
    if (instance->has_cost_key)
      yk_curve_store(&instance->curve, kernel->scheduler->options.cache_path, instance->cost_key);
    if (instance->function && yk_kernel_is_callback(kernel))
      yk_dispatcher_dispose(kernel->scheduler->stations[i].dispatcher,
                            &instance->function->disposal);
    yk_error_clear(&instance->error);
  }
  for (size_t i = 0; i < kernel->variant_count; i++) {
    yk_source_release(kernel->variants[i].source);
    free(kernel->variants[i].function);
  }
  yk_error_clear(&kernel->bar);
  free(kernel->variants);
  free(kernel->name);
  free(kernel);
}

void yk_kernel_release(yk_kernel *kernel) {
  if (kernel && yk_release(&kernel->head->refcount))
    yk_workers_submit(&kernel->scheduler->builders, &kernel->head->disposal, destroy);
}

yoke_status yk_kernel_relative(yk_kernel *kernel, yk_key relation, yk_kernel_maker *make,
                               const void *context, yk_kernel **out_kernel) {
  yk_kernel *head = kernel->head;
  uv_mutex_lock(&head->scheduler->relatives_mutex);
  yk_kernel *found = head->next_relative;
  while (found && memcmp(&found->relation, &relation, sizeof relation) != 0)
    found = found->next_relative;
  yoke_status status = YOKE_OK;
  if (!found && (status = make(head, context, &found)) == YOKE_OK) {
    found->head = head;
    found->relation = relation;
    found->next_relative = head->next_relative;
    head->next_relative = found;
  }
  uv_mutex_unlock(&head->scheduler->relatives_mutex);
  if (status == YOKE_OK)
    *out_kernel = found;
  return status;
}

static void copy_sizes(size_t to[3], const size_t from[3]) {
  for (size_t i = 0; i < 3 && (from[0] || from[1] || from[2]); i++)
    to[i] = YK_MAX(from[i], 1);
}

static const char *obstacle_to_cuts(const yk_variant *variant) {
  if (!variant->source)
    return "its kernel is a callback";
  if (variant->fills_units)
    return "its kernel fills the compute units";
  return yk_source_evades_pieces(variant->source)
             ? "its source has built-in functions or inline assembly of its own for its position"
             : NULL;
}

static yoke_status fill(yk_kernel *kernel, const char *name, const yoke_variant *given,
                        size_t count) {
  if (!(kernel->name = strdup(name)) || !(kernel->variants = calloc(count, sizeof(yk_variant))))
    return YK_OUT_OF_MEMORY();
  kernel->variant_count = count;

  for (yk_variant *variant = kernel->variants; count--; variant++, given++) {
    variant->capabilities = given->capabilities;
    variant->fills_units = given->fills_units;
    variant->devices = given->devices ? given->devices : UINT64_MAX;
    copy_sizes(variant->block, given->block);
    copy_sizes(variant->local, given->local);
    if (given->source && !(variant->function = strdup(given->function ? given->function : name)))
      return YK_OUT_OF_MEMORY();
    if (given->source)
      YK_TRY(yk_source_obtain(kernel->scheduler, given->source,
                              given->build_options ? given->build_options : "", &variant->source));
    kernel->why_uncut = kernel->why_uncut ? kernel->why_uncut : obstacle_to_cuts(variant);
  }
  return yk_tally_label(&kernel->scheduler->tally, name, &kernel->label);
}

yoke_status yk_kernel_create(yk_scheduler *scheduler, const char *name,
                             const yoke_variant *variants, size_t variant_count,
                             yk_kernel **out_kernel) {
  yk_kernel *kernel = calloc(1, sizeof *kernel + scheduler->station_count * sizeof(yk_instance));
  if (!kernel)
    return YK_OUT_OF_MEMORY();
  kernel->head = kernel->whole = kernel;
  kernel->scheduler = scheduler;
  kernel->unbuilt = scheduler->station_count;
  for (size_t i = 0; i < scheduler->station_count; i++)
    kernel->instances[i].kernel = kernel;
  yoke_status status = fill(kernel, name, variants, variant_count);
  if (status == YOKE_OK)
    *out_kernel = kernel;
  else
    destroy(&kernel->disposal);
  return status;
}

yoke_status yk_kernel_create_callback(yk_scheduler *scheduler, const char *name,
                                      const yoke_opencl_kernel *description,
                                      yk_kernel **out_kernel) {
  yoke_variant only = {.capabilities = description->capabilities, .devices = description->devices};
  YK_TRY(yk_kernel_create(scheduler, name, &only, 1, out_kernel));
  (*out_kernel)->variants->callback = description->function;
  (*out_kernel)->variants->user = description->user;
  return YOKE_OK;
}

static yoke_status check_capabilities(const yk_variant *variant, const yk_device *device,
                                      size_t index) {
  static const char *const needs[] = {"a CPU",
                                      "a GPU",
                                      "double precision",
                                      "half precision",
                                      "fused multiply-add",
                                      "NVIDIA's compiler"};
  uint32_t missing = variant->capabilities & ~device->capabilities;
  size_t first = missing ? (size_t)__builtin_ctz(missing) : 0;
  if (missing)
    return YK_FAIL(YOKE_ERROR_NO_DEVICE, "the kernel needs %s",
                   first < YK_COUNT(needs) ? needs[first] : "a capability that yoke does not know");
  return variant->devices >> index & 1
             ? YOKE_OK
             : YK_FAIL(YOKE_ERROR_NO_DEVICE, "the kernel has no variant for this device");
}

static yoke_status check_limits(const yk_variant *variant, const yk_function *function,
                                const yk_device *device) {
  const size_t *local = variant->local[0] ? variant->local : function->required;
  if ((double)local[0] * (double)local[1] * (double)local[2] > (double)function->work_group_size)
    return YK_FAIL(YOKE_ERROR_NO_DEVICE, "work-groups of %zu x %zu x %zu are over its limit of %zu",
                   local[0], local[1], local[2], function->work_group_size);
  if (function->local_memory_bytes > device->local_memory_bytes)
    return YK_FAIL(YOKE_ERROR_NO_DEVICE,
                   "the kernel needs %" PRIu64 " bytes of local memory, of %" PRIu64,
                   function->local_memory_bytes, device->local_memory_bytes);
  return YOKE_OK;
}

static yoke_status adopt(yk_instance *instance, size_t index, const yk_variant *variant) {
  const yk_scheduler *scheduler = instance->kernel->scheduler;
  const yk_station *station = &scheduler->stations[index];
  const yk_device *device = station->context->device;
  if (station->is_lost)
    return YK_FAIL(YOKE_ERROR_DEVICE, "the device was lost");
  YK_TRY(check_capabilities(variant, device, index));
  if (variant->callback) {
    instance->variant = variant;
    instance->function = yk_function_of_callback(variant->callback, variant->user, device, index);
    return instance->function ? YOKE_OK : YK_OUT_OF_MEMORY();
  }
  const yk_program *program;
  yk_function *function;
  YK_TRY(yk_source_function(variant->source, index, variant->function, &program, &function));
  YK_TRY(check_limits(variant, function, device));
  instance->function = function;
  instance->variant = variant;
  size_t shape[] = {device->compute_units, variant->block[0], variant->block[1], variant->block[2]};
  instance->cost_key =
      yk_key_add(yk_key_add_text(program->key, function->name), shape, sizeof shape);
  instance->has_cost_key = !yk_kernel_is_for_pieces(instance->kernel);
  if (instance->has_cost_key)
    yk_curve_load(&instance->curve, scheduler->options.cache_path, instance->cost_key);
  return YOKE_OK;
}

static void build_instance(yk_task *task) {
  yk_instance *instance = YK_CONTAINER(task, yk_instance, build);
  yk_kernel *kernel = instance->kernel;
  yk_scheduler *scheduler = kernel->scheduler;
  size_t index = (size_t)(instance - kernel->instances);
  for (size_t i = 0; i < kernel->variant_count && !instance->function; i++) {
    yoke_status status = adopt(instance, index, &kernel->variants[i]);
    if (status != YOKE_OK && status != YOKE_ERROR_NO_DEVICE)
      yk_log_write(scheduler->log, YOKE_LOG_WARNING, "kernel '%s' (variant %zu) on %s: %s",
                   kernel->name, i, yk_station_name(scheduler, (int)index).text, yoke_last_error());
    // A compiler's log tells more than that some other variant was not meant for the device.
    if (status == YOKE_OK || instance->error.status == YOKE_ERROR_NO_DEVICE)
      yk_error_clear(&instance->error);
    yk_error_keep(&instance->error, status);
  }
  yk_lock(&scheduler->monitor);
  if (--kernel->unbuilt == 0) {
    scheduler->has_builds = true;
    yk_wake_all(&scheduler->monitor);
    yk_post_locked(scheduler, NULL, NULL);
  }
  yk_unlock(&scheduler->monitor);
  yk_kernel_release(kernel);
}

bool yk_kernel_request(yk_kernel *kernel) {
  if (kernel->unbuilt && !atomic_exchange(&kernel->is_requested, true))
    for (size_t i = 0; i < kernel->scheduler->station_count; i++) {
      yk_kernel_retain(kernel);
      yk_workers_submit(&kernel->scheduler->builders, &kernel->instances[i].build, build_instance);
    }
  return kernel->unbuilt == 0;
}

void yk_kernel_await(yk_kernel *kernel) {
  yk_kernel_request(kernel);
  yk_lock(&kernel->scheduler->monitor);
  while (kernel->unbuilt)
    yk_wait(&kernel->scheduler->monitor, YK_NEVER);
  yk_unlock(&kernel->scheduler->monitor);
}

yoke_status yk_kernel_check(const yk_kernel *kernel) {
  size_t count = kernel->scheduler->station_count;
  for (size_t i = 0; i < count; i++)
    if (kernel->instances[i].function)
      return YOKE_OK;
  yk_text text = {0};
  yoke_status status = YOKE_ERROR_NO_DEVICE;
  yk_text_add(&text, "no device can run kernel '%s':", kernel->name);
  for (size_t i = 0; i < count; i++) {
    const yk_error *error = &kernel->instances[i].error;
    yk_text_add(&text, "\n%s: %s", yk_station_name(kernel->scheduler, (int)i).text,
                yk_error_message(error));
    if (status == YOKE_ERROR_NO_DEVICE || error->status == YOKE_ERROR_BUILD)
      status = error->status;
  }
  return yk_text_fail(&text, status);
}
