#include "devices/share.h"

yoke_device_info yk_device_describe(const yk_device *device) {
  yoke_device_info info = {.struct_size = sizeof info,
                           .name = device->name,
                           .platform = device->platform->name,
                           .driver = device->driver,
                           .quirks = "",
                           .staging = device->has_usm ? "usm" : "mapped",
                           .opencl_device = device->id,
                           .capabilities = device->capabilities,
                           .compute_units = device->compute_units,
                           .vector_floats = device->vector_floats,
                           .numa_node = -1,
                           .memory_bytes = device->memory_bytes,
                           .allocation_bytes = device->allocation_bytes,
                           .local_memory_bytes = device->local_memory_bytes,
                           .constant_memory_bytes = device->constant_memory_bytes,
                           .work_group_size = device->work_group_size,
                           .pci_address = device->pci_text};
  memcpy(info.work_item_sizes, device->work_item_sizes, sizeof info.work_item_sizes);
  return info;
}

static yoke_status take(yk_device *device, size_t units, yk_devices *taken, yk_skipped *skipped) {
  if (!units)
    return yk_skipped_add(skipped, "%s of platform %s: it is not in this process's share",
                          device->name, device->platform->name);
  bool is_split = units < device->compute_units && !device->is_sub_device &&
                  yk_device_split(device, &units, 1, taken) == YOKE_OK;
  return is_split ? YOKE_OK : yk_devices_add(taken, device);
}

yoke_status yk_share(const yoke_runtime_options *options, yk_devices *chosen, yk_skipped *skipped) {
  yoke_device_info infos[YOKE_MAX_DEVICES];
  const yoke_device_info *devices[YOKE_MAX_DEVICES] = {0};
  uint32_t units[YOKE_MAX_DEVICES];
  size_t count = chosen->count;
  for (size_t i = 0; i < count; i++) {
    infos[i] = yk_device_describe(chosen->items[i]);
    devices[i] = &infos[i];
    units[i] = infos[i].compute_units;
  }
  options->share(options->share_user, devices, count, units);
  YK_SCOPED(yk_devices_clear) yk_devices offered = *chosen;
  *chosen = (yk_devices){0};
  for (size_t i = 0; i < count; i++)
    YK_TRY(take(offered.items[i], units[i], chosen, skipped));
  return chosen->count
             ? YOKE_OK
             : YK_FAIL(YOKE_ERROR_NO_DEVICE, "the `share` function took none of the devices");
}
