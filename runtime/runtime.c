#include "runtime/runtime.h"

#include "base/checks.h"
#include "base/process.h"
#include "devices/share.h"
#include "profile/profile.h"

#include <stdlib.h>
#include <yoke_opencl.h>

extern const char yk_builtin_source[];

yoke_status yk_runtime_create_kernel(yoke_runtime *runtime, const char *name,
                                     const yoke_variant *variants, size_t count,
                                     yk_kernel **out_kernel) {
  uint16_t label;
  YK_TRY(yk_counters_label(&runtime->counters, name, &label));
  YK_TRY(yk_kernel_create(&runtime->compiler, runtime->costs, name, variants, count, out_kernel));
  (*out_kernel)->label = label;
  return YOKE_OK;
}

// They are built only if a graph uses them.
static yoke_status create_builtins(yoke_runtime *runtime) {
  static const char *const names[YK_BUILTIN_COUNT][2] = {{"copy", "yoke_copy"},
                                                         {"fill", "yoke_fill"}};
  for (int i = 0; i < YK_BUILTIN_COUNT; i++) {
    // The block is that of builtin.cl. PoCL would print that it had warnings.
    yoke_variant variants[2] = {{.source = yk_builtin_source,
                                 .function = names[i][1],
                                 .build_options = "-w",
                                 .block = {64}}};
    variants[1] = variants[0]; // For devices with smaller work-groups.
    variants[0].local[0] = 64; // One size for all, since PoCL compiles a kernel anew for each.
    YK_TRY(yk_runtime_create_kernel(runtime, names[i][0], variants, 2, &runtime->builtins[i]));
  }
  return YOKE_OK;
}

static yoke_status start(yoke_runtime *runtime, const yoke_runtime_options *given) {
  const yoke_runtime_options *options = &runtime->settings.options;
  yk_machine *machine = &runtime->machine;
  YK_TRY(yk_settings_read(given, &runtime->settings));
  runtime->log.function = options->log;
  runtime->log.user = options->log_user;
  YK_TRY(yk_loop_open(&runtime->loop));
  YK_TRY(yk_counters_init(&runtime->counters, options->timing, YOKE_MAX_DEVICES + 1));
  YK_TRY(yk_machine_open(machine, options, &runtime->loop, &runtime->log));
  runtime->counters.device_count = machine->count;
  YK_TRY(yk_compiler_start(&runtime->compiler, machine, &runtime->loop, options->cache_path));
  if (options->inference == YOKE_INFERENCE_ON)
    YK_TRY(yk_compiler_find_analyser(&runtime->compiler, options->analyser));
  if (!(runtime->costs = yk_costs_create(machine, options->cache_path)))
    return YK_OUT_OF_MEMORY();
  yk_memory_start(&runtime->memory, machine, &runtime->loop, &runtime->counters);
  YK_TRY(yk_engine_start(options, &runtime->compiler, runtime->costs, &runtime->memory,
                         &runtime->engine));
  YK_TRY(create_builtins(runtime));
  return yk_report_open(&runtime->report, runtime->engine, &runtime->memory, options->profile_path);
}

static void tear_down(void *argument) {
  yoke_runtime *runtime = argument;
  for (int i = 0; i < YK_BUILTIN_COUNT; i++)
    yk_kernel_release(runtime->builtins[i]);
  if (runtime->engine)
    yk_engine_drain(runtime->engine);
  yk_report_write(&runtime->report);
  yk_engine_stop(runtime->engine);
  yk_compiler_stop(&runtime->compiler);
  yk_memory_stop(&runtime->memory);
  yk_costs_destroy(runtime->costs);
  yk_machine_close(&runtime->machine);
  yk_loop_close(&runtime->loop);
  yk_engine_destroy(runtime->engine);
  yk_counters_destroy(&runtime->counters);
  yk_report_close(&runtime->report);
  yk_settings_destroy(&runtime->settings);
  uv_mutex_destroy(&runtime->log.mutex);
  free(runtime);
}

yoke_status yoke_runtime_create(const yoke_runtime_options *options, yoke_runtime **out_runtime) {
  YK_CLEAR_OUT(out_runtime);
  YK_TRY(yk_process_check());
  yk_process_watch_thread();
  yoke_runtime *runtime = calloc(1, sizeof *runtime);
  if (!runtime)
    return YK_OUT_OF_MEMORY();
  uv_mutex_init(&runtime->log.mutex);
  yk_error error = {0};
  yk_error_keep(&error, start(runtime, options));
  if (error.status)
    tear_down(runtime);
  else
    *out_runtime = runtime;
  return yk_error_take(&error);
}

void yoke_runtime_retain(yoke_runtime *runtime) {
  if (runtime)
    yk_retain(&runtime->refcount);
}

void yoke_runtime_release(yoke_runtime *runtime) {
  if (!runtime || yk_process_is_forked() || !yk_release(&runtime->refcount))
    return;
  yk_report_expect_close(&runtime->report);
  uv_thread_t thread;
  // One of yoke's own threads cannot wait for itself. Failing a thread, the exit hook still
  // reports.
  if (!yk_workers_current())
    tear_down(runtime);
  else if (yk_thread_start(&thread, "yoke-teardown", tear_down, runtime) == YOKE_OK)
    pthread_detach(thread);
}

size_t yoke_runtime_device_count(const yoke_runtime *runtime) {
  return runtime ? runtime->machine.count : 0;
}

yoke_status yk_runtime_check_device(const yoke_runtime *runtime, size_t device) {
  size_t count = yoke_runtime_device_count(runtime);
  return device < count ? YOKE_OK
                        : YK_FAIL(YOKE_ERROR_INVALID, "there is no device %zu: the runtime has %zu",
                                  device, count);
}

yoke_status yoke_runtime_device(const yoke_runtime *runtime, size_t device,
                                yoke_device_info *out_info) {
  if (!runtime)
    return YK_NULL_HANDLE("the runtime");
  YK_TRY(yk_runtime_check_device(runtime, device));
  const yk_context *context = runtime->machine.contexts[device];
  yoke_device_info info = yk_device_describe(context->device);
  info.quirks = context->quirks.names;
  info.numa_node = context->affinity.numa_node;
  info.shares_memory = context->shares_memory;
  info.lost = runtime->machine.is_lost[device];
  info.memory_bytes = context->memory_bytes;
  info.allocation_bytes = context->allocation_bytes;
  return YK_WRITE_SIZED(out_info, &info, pci_address);
}

const char *yoke_runtime_skipped(const yoke_runtime *runtime, size_t index) {
  return runtime && index < runtime->machine.skipped.count ? runtime->machine.skipped.items[index]
                                                           : NULL;
}

cl_context yoke_runtime_opencl_context(const yoke_runtime *runtime, size_t device) {
  return device < yoke_runtime_device_count(runtime) ? runtime->machine.contexts[device]->handle
                                                     : NULL;
}

yoke_status yoke_runtime_profile(yoke_runtime *runtime, yoke_profile **out_profile) {
  YK_CLEAR_OUT(out_profile);
  YK_TRY(yk_process_check());
  return runtime ? yk_profile_create(&runtime->counters, &runtime->machine, out_profile)
                 : YK_NULL_HANDLE("the runtime");
}
