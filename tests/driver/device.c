// Devices and sub-devices. Whatever a test cannot choose is answered by PoCL's device.
#include "tests/driver/internal.h"

#include <stdio.h>
#include <string.h>

static cl_int answer_extensions(const driver_device *described, size_t room, void *out,
                                size_t *out_size) {
  char text[256];
  snprintf(text, sizeof text, "cl_khr_byte_addressable_store cl_khr_fp64%s%s%s",
           described->uuid ? " cl_khr_device_uuid" : "",
           described->is_rocm   ? " cl_amd_device_attribute_query"
           : described->pci_bus ? " cl_khr_pci_bus_info"
                                : "",
           platforms[described->platform].described.usm ? " cl_intel_unified_shared_memory" : "");
  return answer_text(text, room, out, out_size);
}

static cl_int answer_identity(cl_device_id device, cl_device_info name, size_t room, void *out,
                              size_t *out_size) {
  const driver_device *described = &device->described;
  cl_uchar uuid[CL_UUID_SIZE_KHR];
  memset(uuid, described->uuid, sizeof uuid);
  cl_device_pci_bus_info_khr address = {.pci_bus = described->pci_bus};
  if (name == CL_DEVICE_UUID_KHR && described->uuid)
    return answer(uuid, sizeof uuid, room, out, out_size);
  // cl_device_topology_amd, which later headers lack. Type 1 is PCIe.
  struct {
    cl_uint type;
    cl_char unused[17], bus, device, function;
  } place = {.type = 1, .bus = (cl_char)described->pci_bus};
  if (name == CL_DEVICE_TOPOLOGY_AMD && described->is_rocm)
    return answer(&place, sizeof place, room, out, out_size);
  if (name == CL_DEVICE_MAX_WORK_GROUP_SIZE_AMD && described->is_rocm)
    return ANSWER(size_t, 1024);
  if (name == CL_DEVICE_PCI_BUS_INFO_KHR && described->pci_bus && !described->is_rocm)
    return answer(&address, sizeof address, room, out, out_size);
  return CL_INVALID_VALUE;
}

static cl_int get_device_info(cl_device_id device, cl_device_info name, size_t room, void *out,
                              size_t *out_size) {
  static const cl_device_partition_property partitions[] = {CL_DEVICE_PARTITION_EQUALLY,
                                                            CL_DEVICE_PARTITION_BY_COUNTS};
  HOLD_LOCK;
  cl_int status = admit(DRIVER_clGetDeviceInfo, device, DRIVER_SUB_DEVICE);
  if (status)
    return status;
  const driver_device *described = &device->described;
  if (name == CL_DRIVER_VERSION && described->driver_version)
    return answer_text(described->driver_version, room, out, out_size);
  if (name == CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE && described->constant_bytes)
    return ANSWER(cl_ulong, described->constant_bytes);
  if (name == CL_DEVICE_MAX_WORK_GROUP_SIZE && described->is_rocm)
    return ANSWER(size_t, 256);
  switch (name) {
  case CL_DEVICE_NAME:
    return answer_text(described->name, room, out, out_size);
  case CL_DEVICE_VERSION:
    return answer_text(described->has_partial_groups ? "OpenCL 3.0 test driver"
                                                     : "OpenCL 1.2 test driver",
                       room, out, out_size);
  case CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT:
    return described->has_partial_groups ? ANSWER(cl_bool, CL_TRUE) : CL_INVALID_VALUE;
  case CL_DEVICE_EXTENSIONS:
    return answer_extensions(described, room, out, out_size);
  case CL_DEVICE_TOPOLOGY_AMD:
  case CL_DEVICE_MAX_WORK_GROUP_SIZE_AMD:
  case CL_DEVICE_UUID_KHR:
  case CL_DEVICE_PCI_BUS_INFO_KHR:
    return answer_identity(device, name, room, out, out_size);
  case CL_DEVICE_PLATFORM:
    return ANSWER(cl_platform_id, &platforms[described->platform]);
  case CL_DEVICE_PARENT_DEVICE:
    return ANSWER(cl_device_id, device->parent);
  case CL_DEVICE_TYPE:
    return ANSWER(cl_device_type, described->type);
  case CL_DEVICE_AVAILABLE:
    return ANSWER(cl_bool, !device->loss);
  case CL_DEVICE_HOST_UNIFIED_MEMORY:
    return ANSWER(cl_bool, described->unified);
  case CL_DEVICE_GLOBAL_MEM_SIZE:
    return ANSWER(cl_ulong, described->memory_bytes);
  case CL_DEVICE_MAX_MEM_ALLOC_SIZE:
    return ANSWER(cl_ulong, described->allocation_bytes);
  case CL_DEVICE_MAX_COMPUTE_UNITS:
  case CL_DEVICE_PARTITION_MAX_SUB_DEVICES:
    return ANSWER(cl_uint, device->compute_units);
  case CL_DEVICE_PARTITION_PROPERTIES:
    return answer(partitions, sizeof partitions, room, out, out_size);
  case CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL:
    return ANSWER(cl_bitfield, platforms[described->platform].described.usm);
  default:
    return pocl()->clGetDeviceInfo(pocl_device(), name, room, out, out_size);
  }
}

// The compute units of each part, and how many parts there are: 0 if they do not fit.
static cl_uint partition(cl_uint units, const cl_device_partition_property *properties,
                         cl_uint *out_units) {
  bool equally = properties[0] == CL_DEVICE_PARTITION_EQUALLY;
  if (!equally && properties[0] != CL_DEVICE_PARTITION_BY_COUNTS)
    return 0;
  for (cl_uint count = 0;; count++) {
    cl_uint wanted = (cl_uint)properties[equally ? 1 : 1 + count];
    if (wanted == 0 || wanted > units)
      return equally || wanted == 0 ? count : 0;
    out_units[count] = wanted;
    units -= wanted;
  }
}

static cl_int create_sub_devices(cl_device_id device,
                                 const cl_device_partition_property *properties, cl_uint room,
                                 cl_device_id *out, cl_uint *out_count) {
  HOLD_LOCK;
  cl_int status = admit(DRIVER_clCreateSubDevices, device, DRIVER_SUB_DEVICE);
  if (status)
    return status;
  cl_uint units[DRIVER_MAX_DEVICES], count = partition(device->compute_units, properties, units);
  cl_device_id unused[DRIVER_MAX_DEVICES];
  cl_uint unused_count = 0;
  for (cl_device_id place = devices; place < devices + DRIVER_MAX_DEVICES; place++)
    if (!place->base.references && !place->base.holds)
      unused[unused_count++] = place;
  if (count == 0 || count > unused_count)
    return CL_DEVICE_PARTITION_FAILED;
  if (out && room < count)
    return misuse(CL_INVALID_VALUE, "%u sub-devices do not fit a list of %u", count, room);
  for (cl_uint i = 0; out && i < count; i++) {
    out[i] = unused[i];
    out[i]->base.references = 1;
    out[i]->described = device->described;
    out[i]->parent = device;
    out[i]->compute_units = units[i];
    counts.live[DRIVER_SUB_DEVICE]++;
  }
  if (out_count)
    *out_count = count;
  return CL_SUCCESS;
}

static cl_int retain_device(cl_device_id device) {
  HOLD_LOCK;
  return device->parent ? object_retain(DRIVER_clRetainDevice, device, DRIVER_SUB_DEVICE)
                        : admit(DRIVER_clRetainDevice, device, DRIVER_SUB_DEVICE);
}

static cl_int release_device(cl_device_id device) {
  HOLD_LOCK;
  return device->parent ? object_release(DRIVER_clReleaseDevice, device, DRIVER_SUB_DEVICE)
                        : admit(DRIVER_clReleaseDevice, device, DRIVER_SUB_DEVICE);
}

void register_device(void) {
  dispatch_table.clGetDeviceInfo = get_device_info;
  dispatch_table.clCreateSubDevices = create_sub_devices;
  dispatch_table.clRetainDevice = retain_device;
  dispatch_table.clReleaseDevice = release_device;
}
