// What a driver says about one device. Immutable once made.
#pragma once

#include "base/array.h"
#include "base/table.h"
#include "devices/platform.h"

typedef struct yk_pci_address {
  bool known;
  cl_uint domain, bus, device, function;
} yk_pci_address;

typedef struct yk_device {
  yk_refcount refcount;
  yk_platform *platform;
  cl_device_id id;
  bool is_sub_device;
  char *name, *driver, *extensions;
  yk_key build_identity; // Equal for devices that can run each other's binaries.
  uint32_t capabilities;
  cl_uint compute_units, megahertz, vector_floats, address_bits;
  cl_ulong memory_bytes, allocation_bytes, local_memory_bytes, constant_memory_bytes;
  size_t work_group_size, work_item_sizes[3];
  bool coherent_with_host; // Its accesses to the host's memory need no map or unmap.
  bool has_usm;
  bool has_partial_groups; // In programs of OpenCL C 2.0 and later.
  yk_pci_address pci;
  char pci_text[40];                    // Empty where unknown.
  unsigned char uuid[CL_UUID_SIZE_KHR]; // Zero where unknown.
} yk_device;

typedef YK_ARRAY(yk_device *) yk_devices;

// Fails for a device that is unavailable, has no compiler or is older than OpenCL 1.2.
yoke_status yk_device_create(yk_platform *platform, cl_device_id id, yk_device **out_device);
void yk_device_release(yk_device *device);

// Retains the device.
yoke_status yk_devices_add(yk_devices *devices, yk_device *device);
void yk_devices_clear(yk_devices *devices);

// Appends a sub-device for each count of compute units.
yoke_status yk_device_split(yk_device *device, const size_t *counts, size_t parts,
                            yk_devices *devices);

// Appends a sub-device for each NUMA node, or nothing if the driver cannot make `parts` of them.
yoke_status yk_device_split_by_numa(yk_device *device, size_t parts, yk_devices *devices);

// Whether two platforms' devices are the same card. CPU drivers are never taken for each other.
bool yk_device_is_twin(const yk_device *a, const yk_device *b);
