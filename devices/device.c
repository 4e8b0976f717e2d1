#include "devices/device.h"

#include <stdio.h>

#include <hwloc/opencl.h>
#include <string.h>

#define QUERY(device, what, out)                                                                   \
  YK_CL(clGetDeviceInfo, (device)->id, what, sizeof *(out), out, NULL)

static bool offers(const yk_device *device, const char *extension) {
  return yk_has_extension(device->extensions, extension);
}

static yoke_status check_usable(const yk_device *device) {
  cl_bool available, has_compiler;
  char version[1024] = "";
  YK_TRY(QUERY(device, CL_DEVICE_AVAILABLE, &available));
  YK_TRY(QUERY(device, CL_DEVICE_COMPILER_AVAILABLE, &has_compiler));
  YK_TRY(QUERY(device, CL_DEVICE_VERSION, &version));
  if (!available || !has_compiler)
    return YK_FAIL(YOKE_ERROR_NO_DEVICE, "%s %s", device->name,
                   available ? "has no compiler" : "is not available");
  if (strncmp(version, "OpenCL 1.2", strlen("OpenCL 1.2")) < 0)
    return YK_FAIL(YOKE_ERROR_NO_DEVICE, "%s has %s, and yoke needs 1.2", device->name, version);
  return YOKE_OK;
}

static yoke_status read_limits(yk_device *device) {
  size_t item_sizes[16] = {1, 1, 1};
  YK_TRY(QUERY(device, CL_DEVICE_MAX_COMPUTE_UNITS, &device->compute_units));
  YK_TRY(QUERY(device, CL_DEVICE_MAX_CLOCK_FREQUENCY, &device->megahertz));
  YK_TRY(QUERY(device, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, &device->vector_floats));
  YK_TRY(QUERY(device, CL_DEVICE_ADDRESS_BITS, &device->address_bits));
  YK_TRY(QUERY(device, CL_DEVICE_GLOBAL_MEM_SIZE, &device->memory_bytes));
  YK_TRY(QUERY(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, &device->allocation_bytes));
  YK_TRY(QUERY(device, CL_DEVICE_LOCAL_MEM_SIZE, &device->local_memory_bytes));
  YK_TRY(QUERY(device, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, &device->constant_memory_bytes));
  YK_TRY(QUERY(device, CL_DEVICE_MAX_WORK_GROUP_SIZE, &device->work_group_size));
  // ROCm gives the size that it prefers. Older drivers of AMD's lack this query, and need none.
  if (offers(device, "cl_amd_device_attribute_query"))
    clGetDeviceInfo(device->id, CL_DEVICE_MAX_WORK_GROUP_SIZE_AMD, sizeof(size_t),
                    &device->work_group_size, NULL);
  YK_TRY(QUERY(device, CL_DEVICE_MAX_WORK_ITEM_SIZES, &item_sizes));
  memcpy(device->work_item_sizes, item_sizes, sizeof device->work_item_sizes);
  return YOKE_OK;
}

static yoke_status read_capabilities(yk_device *device) {
  cl_device_type type;
  cl_device_fp_config single;
  cl_bool unified;
  YK_TRY(QUERY(device, CL_DEVICE_TYPE, &type));
  YK_TRY(QUERY(device, CL_DEVICE_SINGLE_FP_CONFIG, &single));
  YK_TRY(QUERY(device, CL_DEVICE_HOST_UNIFIED_MEMORY, &unified));
  device->capabilities = (type & CL_DEVICE_TYPE_CPU ? YOKE_DEVICE_CPU : 0) |
                         (type & CL_DEVICE_TYPE_GPU ? YOKE_DEVICE_GPU : 0) |
                         (offers(device, "cl_khr_fp64") ? YOKE_DEVICE_FP64 : 0) |
                         (offers(device, "cl_khr_fp16") ? YOKE_DEVICE_FP16 : 0) |
                         (single & CL_FP_FMA ? YOKE_DEVICE_FMA : 0) |
                         (offers(device, "cl_nv_compiler_options") ? YOKE_DEVICE_PTX : 0);
  // An integrated GPU reports unified memory even if its caches need flushing. Fine-grained shared
  // memory shows that they do not. Before OpenCL 2.0 the query fails, which means none.
  cl_device_svm_capabilities shared = 0;
  if (unified && !(type & CL_DEVICE_TYPE_CPU))
    clGetDeviceInfo(device->id, CL_DEVICE_SVM_CAPABILITIES, sizeof shared, &shared, NULL);
  device->coherent_with_host =
      unified && (type & CL_DEVICE_TYPE_CPU || shared & CL_DEVICE_SVM_FINE_GRAIN_BUFFER);
  // OpenCL 2 requires them, and 3.0 added the query.
  char version[1024] = "";
  cl_bool is_non_uniform = CL_FALSE;
  YK_TRY(QUERY(device, CL_DEVICE_VERSION, &version));
  if (version[strlen("OpenCL ")] >= '3')
    clGetDeviceInfo(device->id, CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT, sizeof is_non_uniform,
                    &is_non_uniform, NULL);
  device->has_partial_groups = is_non_uniform || version[strlen("OpenCL ")] == '2';
  const yk_extension_functions *functions = &device->platform->functions;
  device->has_usm = offers(device, "cl_intel_unified_shared_memory") && functions->host_allocate &&
                    functions->blocking_free;
  return YOKE_OK;
}

static yoke_status read_location(yk_device *device) {
  if (offers(device, "cl_khr_device_uuid"))
    YK_TRY(QUERY(device, CL_DEVICE_UUID_KHR, &device->uuid));
  if (offers(device, "cl_khr_pci_bus_info")) {
    cl_device_pci_bus_info_khr info;
    YK_TRY(QUERY(device, CL_DEVICE_PCI_BUS_INFO_KHR, &info));
    device->pci =
        (yk_pci_address){true, info.pci_domain, info.pci_bus, info.pci_device, info.pci_function};
  } else if (offers(device, "cl_nv_device_attribute_query") ||
             offers(device, "cl_amd_device_attribute_query")) {
    yk_pci_address *pci = &device->pci;
    pci->known = hwloc_opencl_get_device_pci_busid(device->id, &pci->domain, &pci->bus,
                                                   &pci->device, &pci->function) == 0;
  }
  if (device->pci.known)
    snprintf(device->pci_text, sizeof device->pci_text, "%04x:%02x:%02x.%x", device->pci.domain,
             device->pci.bus, device->pci.device, device->pci.function);
  return YOKE_OK;
}

static yoke_status describe(yk_device *device) {
  YK_TRY(YK_CL_TEXT(&device->name, clGetDeviceInfo, device->id, CL_DEVICE_NAME));
  YK_TRY(YK_CL_TEXT(&device->driver, clGetDeviceInfo, device->id, CL_DRIVER_VERSION));
  YK_TRY(YK_CL_TEXT(&device->extensions, clGetDeviceInfo, device->id, CL_DEVICE_EXTENSIONS));
  yk_tidy_name(device->name);
  yk_tidy_name(device->driver);
  const char *identity[] = {device->platform->name, device->name, device->driver,
                            device->extensions};
  for (size_t i = 0; i < YK_COUNT(identity); i++)
    device->build_identity = yk_key_add_text(device->build_identity, identity[i]);
  YK_TRY(check_usable(device));
  YK_TRY(read_limits(device));
  YK_TRY(read_capabilities(device));
  return read_location(device);
}

yoke_status yk_device_create(yk_platform *platform, cl_device_id id, yk_device **out_device) {
  yk_device *device = calloc(1, sizeof *device);
  if (!device)
    return YK_OUT_OF_MEMORY();
  yk_retain(&platform->refcount);
  device->platform = platform;
  device->id = id;
  yoke_status status = describe(device);
  if (status == YOKE_OK)
    *out_device = device;
  else
    yk_device_release(device);
  return status;
}

void yk_device_release(yk_device *device) {
  if (!device || !yk_release(&device->refcount))
    return;
  if (device->is_sub_device)
    clReleaseDevice(device->id);
  yk_platform_release(device->platform);
  free(device->name);
  free(device->driver);
  free(device->extensions);
  free(device);
}

yoke_status yk_devices_add(yk_devices *devices, yk_device *device) {
  if (!YK_PUSH(*devices, device))
    return YK_OUT_OF_MEMORY();
  yk_retain(&device->refcount);
  return YOKE_OK;
}

void yk_devices_clear(yk_devices *devices) {
  YK_EACH (device, *devices)
    yk_device_release(*device);
  free(devices->items);
  *devices = (yk_devices){0};
}

// Some drivers crash in clCreateSubDevices instead of refusing, so they are asked first.
static bool can_partition(const yk_device *device, cl_device_partition_property scheme) {
  cl_device_partition_property schemes[16] = {0};
  clGetDeviceInfo(device->id, CL_DEVICE_PARTITION_PROPERTIES, sizeof schemes, schemes, NULL);
  for (size_t i = 0; i < YK_COUNT(schemes); i++)
    if (schemes[i] == scheme)
      return true;
  return false;
}

static yoke_status partition(yk_device *device, const cl_device_partition_property *scheme,
                             size_t parts, yk_devices *devices) {
  cl_device_id ids[YOKE_MAX_DEVICES];
  if (!YK_RESERVE(*devices, devices->count + parts))
    return YK_OUT_OF_MEMORY();
  YK_TRY(YK_CL(clCreateSubDevices, device->id, scheme, (cl_uint)parts, ids, NULL));
  yoke_status status = YOKE_OK;
  for (size_t i = 0; i < parts; i++) {
    yk_device *part = NULL;
    if (status == YOKE_OK)
      status = yk_device_create(device->platform, ids[i], &part);
    if (part) {
      part->is_sub_device = true;
      devices->items[devices->count++] = part;
    } else {
      clReleaseDevice(ids[i]);
    }
  }
  return status;
}

yoke_status yk_device_split(yk_device *device, const size_t *counts, size_t parts,
                            yk_devices *devices) {
  if (!can_partition(device, CL_DEVICE_PARTITION_BY_COUNTS))
    return YK_FAIL(YOKE_ERROR_NO_DEVICE, "%s (%s) cannot be split into sub-devices", device->name,
                   device->platform->name);
  cl_device_partition_property scheme[YOKE_MAX_DEVICES + 3] = {CL_DEVICE_PARTITION_BY_COUNTS};
  size_t total = 0;
  for (size_t i = 0; i < parts; i++) {
    scheme[i + 1] = (cl_device_partition_property)counts[i];
    total += counts[i];
  }
  if (total > device->compute_units)
    return YK_FAIL(YOKE_ERROR_NO_DEVICE, "the split needs %zu compute units, and %s has %u", total,
                   device->name, device->compute_units);
  return partition(device, scheme, parts, devices);
}

yoke_status yk_device_split_by_numa(yk_device *device, size_t parts, yk_devices *devices) {
  const cl_device_partition_property scheme[] = {CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN,
                                                 CL_DEVICE_AFFINITY_DOMAIN_NUMA, 0};
  cl_uint count = 0;
  if (can_partition(device, scheme[0]))
    clCreateSubDevices(device->id, scheme, 0, NULL, &count);
  return count == parts ? partition(device, scheme, parts, devices) : YOKE_OK;
}

bool yk_device_is_twin(const yk_device *a, const yk_device *b) {
  static const unsigned char unknown[CL_UUID_SIZE_KHR];
  if (a->platform == b->platform || (a->capabilities | b->capabilities) & YOKE_DEVICE_CPU)
    return false;
  if (a->pci.known && b->pci.known)
    return a->pci.domain == b->pci.domain && a->pci.bus == b->pci.bus &&
           a->pci.device == b->pci.device && a->pci.function == b->pci.function;
  return memcmp(a->uuid, unknown, sizeof unknown) != 0 &&
         memcmp(a->uuid, b->uuid, sizeof unknown) == 0;
}
