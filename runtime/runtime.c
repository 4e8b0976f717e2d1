#include "runtime/runtime.h"

#include "base/checks.h"
#include "base/process.h"
#include "devices/selector.h"
#include "devices/share.h"
#include "devices/signals.h"
#include "runtime/builtin.h"
#include "scheduler/scheduler.h"

// A device that does not open is passed over, like one that a broken platform never listed.
static yoke_status open_each(yoke_runtime *runtime, const yk_devices *chosen,
                             const yk_topology *topology) {
  yk_error first = {0};
  yoke_status status = YOKE_OK;
  for (size_t i = 0; i < chosen->count && status == YOKE_OK; i++) {
    yk_device *device = chosen->items[i];
    yk_context *context = NULL;
    yoke_status opened = yk_context_create(device, &runtime->settings.options, topology, &context);
    if (opened == YOKE_OK)
      opened = yk_scheduler_add(runtime->scheduler, context);
    yk_context_release(context);
    if (opened == YOKE_OK)
      continue;
    yk_error_keep(&first, yoke_fail(opened, "%s of platform %s: %s", device->name,
                                    device->platform->name, yoke_last_error()));
    yk_log_write(&runtime->log, YOKE_LOG_WARNING, "cannot open %s", yoke_last_error());
    status = yk_skipped_add(&runtime->skipped, "%s", yoke_last_error());
  }
  if (status == YOKE_OK && !runtime->scheduler->station_count)
    status = yoke_fail(first.status, "cannot open %s", yk_error_message(&first));
  yk_error_clear(&first);
  return status;
}

static yoke_status open_devices(yoke_runtime *runtime) {
  yk_devices found = {0}, chosen = {0};
  yk_topology *topology = NULL;
  yoke_status status = yk_discover(&found, &runtime->skipped);
  bool has_cards = false;
  YK_EACH (device, found)
    has_cards |= (*device)->pci.known;
  if (status == YOKE_OK)
    status = yk_topology_create(has_cards, &topology);
  if (status == YOKE_OK)
    status =
        yk_select(runtime->settings.options.devices, &found, topology, &chosen, &runtime->skipped);
  if (status == YOKE_OK && runtime->settings.options.share)
    status = yk_share(&runtime->settings.options, &chosen, &runtime->skipped);
  if (status == YOKE_OK)
    status = open_each(runtime, &chosen, topology);
  yk_topology_destroy(topology);
  yk_devices_clear(&chosen);
  yk_devices_clear(&found);
  return status;
}

static yoke_status start(yoke_runtime *runtime, const yoke_runtime_options *given) {
  const yoke_runtime_options *options = &runtime->settings.options;
  YK_TRY(yk_settings_read(given, &runtime->settings));
  runtime->log.function = options->log;
  runtime->log.user = options->log_user;
  YK_TRY(yk_scheduler_create(options, &runtime->log, &runtime->scheduler));
  yk_signals_guard();
  yoke_status status = open_devices(runtime);
  yk_signals_restore();
  YK_TRY(status);
  YK_TRY(yk_scheduler_start(runtime->scheduler));
  YK_TRY(yk_builtins_create(runtime));
  return yk_report_open(&runtime->report, runtime->scheduler, options->profile_path);
}

static void tear_down(void *argument) {
  yoke_runtime *runtime = argument;
  for (int i = 0; i < YK_BUILTIN_COUNT; i++)
    yk_kernel_release(runtime->builtins[i]);
  if (runtime->scheduler) {
    yk_scheduler_drain(runtime->scheduler);
    yk_report_write(&runtime->report);
    yk_scheduler_destroy(runtime->scheduler);
  }
  yk_report_close(&runtime->report);
  yk_skipped_clear(&runtime->skipped);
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
  return runtime ? runtime->scheduler->station_count : 0;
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
  const yk_station *station = &runtime->scheduler->stations[device];
  const yk_context *context = station->context;
  yoke_device_info info = yk_device_describe(context->device);
  info.quirks = context->quirks.names;
  info.numa_node = context->placement.numa_node;
  info.shares_memory = context->shares_memory;
  info.lost = station->is_lost;
  info.memory_bytes = context->memory_bytes;
  info.allocation_bytes = context->allocation_bytes;
  return YK_WRITE_SIZED(out_info, &info, pci_address);
}

const char *yoke_runtime_skipped(const yoke_runtime *runtime, size_t index) {
  return runtime && index < runtime->skipped.count ? runtime->skipped.items[index] : NULL;
}
