// Workload `devices`: what the runtime found.
#include "bench/harness/report.h"

#include <string.h>

static json_t *list_capabilities(uint32_t capabilities) {
  static const struct {
    yoke_capability bit;
    const char *name;
  } names[] = {{YOKE_DEVICE_CPU, "cpu"},   {YOKE_DEVICE_GPU, "gpu"}, {YOKE_DEVICE_FP64, "fp64"},
               {YOKE_DEVICE_FP16, "fp16"}, {YOKE_DEVICE_FMA, "fma"}, {YOKE_DEVICE_PTX, "ptx"}};
  json_t *list = json_array();
  for (size_t i = 0; i < BENCH_COUNT(names); i++)
    if (capabilities & names[i].bit)
      json_array_append_new(list, json_string(names[i].name));
  return list;
}

static json_t *list_quirks(const char *quirks) {
  json_t *list = json_array();
  while (*(quirks += strspn(quirks, ", "))) {
    size_t length = strcspn(quirks, ",");
    json_array_append_new(list, json_stringn(quirks, length));
    quirks += length;
  }
  return list;
}

static void describe(json_t *device, const yoke_device_info *info) {
  bench_set_text(device, "driver", info->driver);
  json_object_set_new(device, "capabilities", list_capabilities(info->capabilities));
  bench_set_count(device, "compute_units", info->compute_units);
  bench_set_count(device, "vector_floats", info->vector_floats);
  bench_set_count(device, "work_group_size", info->work_group_size);
  bench_set_count(device, "memory_bytes", info->memory_bytes);
  bench_set_count(device, "allocation_bytes", info->allocation_bytes);
  bench_set_count(device, "local_memory_bytes", info->local_memory_bytes);
  json_object_set_new(device, "shares_memory", json_boolean(info->shares_memory));
  bench_set_text(device, "staging", info->staging);
  json_object_set_new(device, "numa_node",
                      info->numa_node < 0 ? json_null() : json_integer(info->numa_node));
  json_object_set_new(device, "quirks", list_quirks(info->quirks));
}

static yoke_status run_devices(bench_session *session) {
  size_t index;
  json_t *device, *skipped = json_array();
  json_array_foreach (json_object_get(session->report, "devices"), index, device) {
    yoke_device_info info = bench_device(session, index);
    describe(device, &info);
  }
  const char *reason;
  for (size_t i = 0; (reason = yoke_runtime_skipped(session->runtime, i)); i++)
    json_array_append_new(skipped, bench_text(reason));
  json_object_set_new(session->report, "skipped", skipped);
  return YOKE_OK;
}

const bench_workload bench_devices_workload = {
    .name = "devices",
    .summary = "Lists the devices with their limits and quirks, and what was skipped.",
    .kind = BENCH_DEVICES,
    .run = run_devices,
};
