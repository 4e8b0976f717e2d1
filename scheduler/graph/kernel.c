#include "scheduler/graph/kernel.h"

#include <inttypes.h>

static void destroy(yk_task *task) {
  yk_kernel *kernel = YK_CONTAINER(task, yk_kernel, disposal);
  for (yk_kernel *derived; kernel->head == kernel && (derived = kernel->next_derived);) {
    kernel->next_derived = derived->next_derived;
    destroy(&derived->disposal);
  }
  for (size_t i = 0; i < kernel->machine->count; i++) {
    yk_instance *instance = &kernel->instances[i];
    if (instance->function && yk_kernel_is_callback(kernel))
      yk_dispatcher_dispose(kernel->machine->dispatchers[i], &instance->function->disposal);
    yk_error_clear(&instance->error);
  }
  for (size_t i = 0; i < kernel->variant_count; i++) {
    yk_program_release(kernel->variants[i].program);
    free(kernel->variants[i].function);
  }
  if (!kernel->is_for_pieces)
    yk_kernel_costs_destroy(kernel->costs);
  for (size_t i = 0; i < YK_COUNT(kernel->memos.items); i++)
    free(kernel->memos.items[i]);
  if (kernel->latest)
    kernel->latest->destroy(kernel->latest);
  yk_error_clear(&kernel->bar);
  yk_monitor_destroy(&kernel->monitor);
  free(kernel->variants);
  free(kernel->name);
  free(kernel);
}

void yk_kernel_release(yk_kernel *kernel) {
  if (kernel && yk_release(&kernel->head->refcount))
    yk_workers_submit(&kernel->compiler->builders, &kernel->head->disposal, destroy);
}

yoke_status yk_kernel_derive(yk_kernel *kernel, yk_key derivation, yk_kernel_maker *make,
                             const void *context, yk_kernel **out_kernel) {
  yk_kernel *head = kernel->head;
  yk_lock(&head->monitor);
  yk_kernel *found = head->next_derived;
  while (found && memcmp(&found->derivation, &derivation, sizeof derivation) != 0)
    found = found->next_derived;
  yoke_status status = YOKE_OK;
  if (!found && (status = make(head, context, &found)) == YOKE_OK) {
    found->head = head;
    found->derivation = derivation;
    found->next_derived = head->next_derived;
    head->next_derived = found;
  }
  yk_unlock(&head->monitor);
  if (status == YOKE_OK)
    *out_kernel = found;
  return status;
}

static void copy_sizes(size_t to[3], const size_t from[3]) {
  for (size_t i = 0; i < 3 && (from[0] || from[1] || from[2]); i++)
    to[i] = YK_MAX(from[i], 1);
}

static const char *obstacle_to_cuts(const yk_variant *variant) {
  if (!variant->program)
    return "its kernel is a callback";
  if (variant->fills_units)
    return "its kernel fills the compute units";
  return yk_program_why_uncut(variant->program);
}

static void choose_analysis_time(yk_kernel *kernel, bool is_trusted) {
  bool is_analysed = kernel->compiler->analyser.path;
  const yk_variant *end = kernel->variants + kernel->variant_count;
  for (const yk_variant *own = kernel->variants; own < end; own++)
    is_analysed &= own->program && !own->is_declared && !own->fills_units &&
                   yk_program_source(own->program)->unit_count == 1;
  kernel->analysis_time = !is_analysed ? YK_NEVER_ANALYSED
                          : is_trusted ? YK_ANALYSED_ON_REQUEST
                                       : YK_ANALYSED_IN_BUILD;
  kernel->is_analysed = !is_analysed;
  for (const yk_variant *own = kernel->variants; is_analysed && !is_trusted && own < end; own++)
    yk_program_expect_analysis(own->program);
}

static yoke_status fill(yk_kernel *kernel, const char *name, const yoke_variant *given,
                        size_t count) {
  if (!(kernel->name = strdup(name)) || !(kernel->variants = calloc(count, sizeof(yk_variant))))
    return YK_OUT_OF_MEMORY();
  kernel->variant_count = count;

  for (yk_variant *variant = kernel->variants; count--; variant++, given++) {
    variant->capabilities = given->capabilities;
    variant->fills_units = given->fills_units;
    variant->is_declared = given->is_declared;
    variant->devices = given->devices ? given->devices : UINT64_MAX;
    copy_sizes(variant->block, given->block);
    copy_sizes(variant->local, given->local);
    if (!(variant->function = strdup(given->function ? given->function : name)))
      return YK_OUT_OF_MEMORY();
    if (given->source)
      YK_TRY(yk_program_obtain(kernel->compiler, given->source,
                               given->build_options ? given->build_options : "",
                               &variant->program));
    kernel->why_uncut = kernel->why_uncut ? kernel->why_uncut : obstacle_to_cuts(variant);
  }
  choose_analysis_time(kernel, false);
  return YOKE_OK;
}

yoke_status yk_kernel_create(yk_compiler *compiler, yk_costs *costs, const char *name,
                             const yoke_variant *variants, size_t variant_count,
                             yk_kernel **out_kernel) {
  size_t count = compiler->machine->count;
  yk_kernel *kernel = calloc(1, sizeof *kernel + count * sizeof(yk_instance));
  if (!kernel)
    return YK_OUT_OF_MEMORY();
  *kernel = (yk_kernel){.head = kernel,
                        .is_for_pieces = !costs,
                        .machine = compiler->machine,
                        .compiler = compiler,
                        .unbuilt = count};
  yk_monitor_init(&kernel->monitor);
  for (size_t i = 0; i < count; i++)
    kernel->instances[i].kernel = kernel;
  yoke_status status = costs && !(kernel->costs = yk_kernel_costs_create(costs))
                           ? YK_OUT_OF_MEMORY()
                           : fill(kernel, name, variants, variant_count);
  if (status == YOKE_OK)
    *out_kernel = kernel;
  else
    destroy(&kernel->disposal);
  return status;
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
  if ((double)local[0] * (double)local[1] * (double)local[2] > (double)function->variant_group_size)
    return YK_FAIL(YOKE_ERROR_NO_DEVICE, "work-groups of %zu x %zu x %zu are over its limit of %zu",
                   local[0], local[1], local[2], function->variant_group_size);
  if (function->local_memory_bytes > device->local_memory_bytes)
    return YK_FAIL(YOKE_ERROR_NO_DEVICE,
                   "the kernel needs %" PRIu64 " bytes of local memory, of %" PRIu64,
                   function->local_memory_bytes, device->local_memory_bytes);
  return YOKE_OK;
}

uint64_t yk_kernel_like_primary(const yk_kernel *kernel) {
  yk_context *const *contexts = kernel->machine->contexts;
  uint64_t devices = 0;
  for (size_t i = 0; i < kernel->machine->count; i++)
    devices |=
        (uint64_t)(memcmp(&contexts[i]->device->build_identity,
                          &contexts[kernel->primary]->device->build_identity, sizeof(yk_key)) == 0)
        << i;
  return devices;
}

static yoke_status check_agreement(const yk_kernel *kernel, const yk_variant *variant,
                                   const yk_function *function, size_t index) {
  if (!kernel->has_primary || yk_kernel_like_primary(kernel) >> index & 1)
    return YOKE_OK;
  yk_function *primary;
  YK_TRY(yk_program_function(variant->program, kernel->primary, variant->function, &primary,
                             &(yk_key){0}));
  if (strcmp(function->text_hash, primary->text_hash) != 0)
    return YK_FAIL(YOKE_ERROR_NO_DEVICE,
                   "its compiler's macros choose other code than the primary device's");
  if (primary->may_need_lockstep && !yk_machine_is_cpu(kernel->machine, kernel->primary))
    return YK_FAIL(YOKE_ERROR_NO_DEVICE,
                   "the kernel has volatile local memory, and may count on the primary device "
                   "running work-items in lockstep");
  return YOKE_OK;
}

static yoke_status adopt(yk_instance *instance, size_t index, const yk_variant *variant) {
  const yk_kernel *kernel = instance->kernel;
  const yk_device *device = kernel->machine->contexts[index]->device;
  if (kernel->machine->is_lost[index])
    return YK_FAIL(YOKE_ERROR_DEVICE, "the device was lost");
  YK_TRY(check_capabilities(variant, device, index));
  if (variant->callback) {
    instance->variant = variant;
    instance->function = yk_function_of_callback(variant->callback, variant->user, device, index);
    return instance->function ? YOKE_OK : YK_OUT_OF_MEMORY();
  }
  yk_function *function;
  yk_key key;
  YK_TRY(yk_program_function(variant->program, index, variant->function, &function, &key));
  YK_TRY(check_limits(variant, function, device));
  YK_TRY(check_agreement(kernel, variant, function, index));
  instance->function = function;
  instance->variant = variant;
  size_t shape[] = {device->compute_units, variant->block[0], variant->block[1], variant->block[2]};
  instance->key = yk_key_add(yk_key_add_text(key, function->name), shape, sizeof shape);
  if (!kernel->is_for_pieces)
    yk_kernel_costs_load(kernel->costs, index, instance->key);
  return YOKE_OK;
}

void yk_kernel_set_program(yk_kernel *kernel, yk_program *program) {
  kernel->variants->program = program;
  kernel->why_uncut = obstacle_to_cuts(kernel->variants);
  choose_analysis_time(kernel, kernel->has_primary);
}

static void find_footprint(yk_instance *instance) {
  if (instance->function)
    instance->footprint = yk_program_footprint(instance->variant->program,
                                               (size_t)(instance - instance->kernel->instances),
                                               instance->variant->function);
}

static bool are_alike(const yk_instance *a, const yk_instance *b) {
  return a->footprint == b->footprint && a->variant == b->variant;
}

// Under the monitor.
static void end_analysis(yk_kernel *kernel) {
  bool is_known = true;
  for (size_t i = 0; i < kernel->machine->count; i++) {
    const yk_instance *own = &kernel->instances[i], *first = kernel->instances;
    if (!own->function)
      continue;
    is_known &= own->footprint && !own->footprint->failure &&
                own->footprint->parameter_count == own->function->formal_count;
    while (!are_alike(first, own))
      first++;
    kernel->representatives |= (uint64_t)(first == own) << i;
  }
  kernel->representatives = is_known ? kernel->representatives : 0;
  kernel->is_analysed = true;
}

static void analyse(yk_task *task) {
  yk_kernel *kernel = YK_CONTAINER(task, yk_kernel, analysis);
  for (size_t i = 0; i < kernel->machine->count; i++)
    find_footprint(&kernel->instances[i]);
  yk_lock(&kernel->monitor);
  end_analysis(kernel);
  yk_wake_all(&kernel->monitor);
  yk_post(kernel->compiler->loop, NULL, NULL);
  yk_unlock(&kernel->monitor);
  yk_kernel_release(kernel);
}

bool yk_kernel_request_analysis(yk_kernel *kernel) {
  if (!kernel->is_analysed && !atomic_exchange(&kernel->is_analysis_requested, true)) {
    yk_kernel_retain(kernel);
    yk_workers_submit(&kernel->compiler->builders, &kernel->analysis, analyse);
  }
  return kernel->is_analysed;
}

void yk_kernel_await_analysis(yk_kernel *kernel) {
  yk_kernel_request_analysis(kernel);
  yk_lock(&kernel->monitor);
  while (!kernel->is_analysed)
    yk_wait(&kernel->monitor, YK_NEVER);
  yk_unlock(&kernel->monitor);
}

static void build_instance(yk_task *task) {
  yk_instance *instance = YK_CONTAINER(task, yk_instance, build);
  yk_kernel *kernel = instance->kernel;
  size_t index = (size_t)(instance - kernel->instances);
  for (size_t i = 0; i < kernel->variant_count && !instance->function; i++) {
    yoke_status status = adopt(instance, index, &kernel->variants[i]);
    if (status != YOKE_OK && status != YOKE_ERROR_NO_DEVICE)
      yk_log_write(kernel->machine->log, YOKE_LOG_WARNING, "kernel '%s' (variant %zu) on %s: %s",
                   kernel->name, i, yk_device_name(kernel->machine, (int)index).text,
                   yoke_last_error());
    // A compiler's log tells more than that some other variant was not meant for the device.
    if (status == YOKE_OK || instance->error.status == YOKE_ERROR_NO_DEVICE)
      yk_error_clear(&instance->error);
    yk_error_keep(&instance->error, status);
  }
  bool analyses = kernel->analysis_time == YK_ANALYSED_IN_BUILD;
  if (analyses)
    find_footprint(instance);
  yk_lock(&kernel->monitor);
  if (analyses && kernel->unbuilt == 1)
    end_analysis(kernel);
  if (--kernel->unbuilt == 0) {
    yk_wake_all(&kernel->monitor);
    yk_post(kernel->compiler->loop, NULL, NULL);
  }
  yk_unlock(&kernel->monitor);
  yk_kernel_release(kernel);
}

bool yk_kernel_request(yk_kernel *kernel) {
  if (kernel->unbuilt && !atomic_exchange(&kernel->is_requested, true))
    for (size_t i = 0; i < kernel->machine->count; i++) {
      yk_kernel_retain(kernel);
      yk_workers_submit(&kernel->compiler->builders, &kernel->instances[i].build, build_instance);
    }
  return kernel->unbuilt == 0;
}

void yk_kernel_await(yk_kernel *kernel) {
  yk_kernel_request(kernel);
  yk_lock(&kernel->monitor);
  while (kernel->unbuilt)
    yk_wait(&kernel->monitor, YK_NEVER);
  yk_unlock(&kernel->monitor);
}

yoke_status yk_kernel_check(const yk_kernel *kernel) {
  size_t count = kernel->machine->count;
  for (size_t i = 0; i < count; i++)
    if (kernel->instances[i].function)
      return YOKE_OK;
  yk_text text = {0};
  yoke_status status = YOKE_ERROR_NO_DEVICE;
  yk_text_add(&text, "no device can run kernel '%s':", kernel->name);
  for (size_t i = 0; i < count; i++) {
    const yk_error *error = &kernel->instances[i].error;
    yk_text_add(&text, "\n%s: %s", yk_device_name(kernel->machine, (int)i).text,
                yk_error_message(error));
    if (status == YOKE_ERROR_NO_DEVICE || error->status == YOKE_ERROR_BUILD)
      status = error->status;
  }
  return yk_text_fail(&text, status);
}

bool yk_kernel_touches_alike(const yk_kernel *kernel, size_t parameter, const char *a,
                             const char *b, size_t size) {
  for (uint64_t left = kernel->is_analysed ? kernel->representatives : 0; left; left &= left - 1)
    YK_EACH (scalar, kernel->instances[__builtin_ctzll(left)].footprint->scalars)
      if (scalar->parameter == parameter && scalar->offset + scalar->size <= size &&
          memcmp(a + scalar->offset, b + scalar->offset, scalar->size) != 0)
        return false;
  return true;
}
