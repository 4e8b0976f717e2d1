// What the loader sees: the exported entry point, the platforms and their contexts.
#include "tests/driver/internal.h"

#include <string.h>

static cl_int list_platforms(cl_uint room, cl_platform_id *out, cl_uint *out_count) {
  cl_uint count = 0;
  for (; count < DRIVER_MAX_PLATFORMS && platforms[count].described.name; count++)
    if (out && count < room)
      out[count] = &platforms[count];
  if (out_count)
    *out_count = count;
  return count ? CL_SUCCESS : CL_PLATFORM_NOT_FOUND_KHR;
}

static cl_int get_platform_info(cl_platform_id platform, cl_platform_info name, size_t room,
                                void *out, size_t *out_size) {
  HOLD_LOCK;
  cl_int status = strike(DRIVER_clGetPlatformInfo, NULL, NULL, NULL);
  if (status)
    return status;
  switch (name) {
  case CL_PLATFORM_NAME:
    return answer_text(platform->described.name, room, out, out_size);
  case CL_PLATFORM_VENDOR:
  case CL_PLATFORM_ICD_SUFFIX_KHR:
    return answer_text("TEST", room, out, out_size);
  case CL_PLATFORM_VERSION:
    return answer_text("OpenCL 1.2 test driver", room, out, out_size);
  case CL_PLATFORM_PROFILE:
    return answer_text("FULL_PROFILE", room, out, out_size);
  case CL_PLATFORM_EXTENSIONS:
    return answer_text(platform->described.usm ? "cl_khr_icd cl_intel_unified_shared_memory"
                                               : "cl_khr_icd",
                       room, out, out_size);
  default:
    return CL_INVALID_VALUE;
  }
}

static cl_int get_device_ids(cl_platform_id platform, cl_device_type type, cl_uint room,
                             cl_device_id *out, cl_uint *out_count) {
  HOLD_LOCK;
  cl_int status = strike(DRIVER_clGetDeviceIDs, NULL, NULL, NULL);
  if (status || platform->described.broken)
    return status ? status : CL_OUT_OF_RESOURCES;
  cl_uint count = 0;
  for (cl_device_id device = devices; device < devices + DRIVER_MAX_DEVICES; device++) {
    if (!device->described.name || device->parent || !(device->described.type & type) ||
        &platforms[device->described.platform] != platform)
      continue;
    if (out && count < room)
      out[count] = device;
    count++;
  }
  if (out_count)
    *out_count = count;
  return count ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

static void *get_extension(cl_platform_id platform, const char *name) {
  HOLD_LOCK;
  if (strike(DRIVER_clGetExtensionFunctionAddressForPlatform, NULL, NULL, NULL))
    return NULL;
  return memory_extension(platform, name);
}

static cl_context
create_context(const cl_context_properties *properties, cl_uint count, const cl_device_id *members,
               void(CL_CALLBACK *notify)(const char *, const void *, size_t, void *), void *user,
               cl_int *out_status) {
  (void)notify, (void)user;
  HOLD_LOCK;
  if (count != 1)
    return created(NULL, misuse(CL_INVALID_VALUE, "a context has one device here"), out_status);
  cl_int status = admit(DRIVER_clCreateContext, members[0], DRIVER_SUB_DEVICE);
  for (; !status && properties && properties[0]; properties += 2)
    if (properties[0] == CL_CONTEXT_PLATFORM &&
        properties[1] != (cl_context_properties)&platforms[members[0]->described.platform])
      status = misuse(CL_INVALID_PLATFORM, "a context names another platform than its device's");
  if (status)
    return created(NULL, status, out_status);
  return created(object_create(DRIVER_CONTEXT, sizeof(struct _cl_context), &members[0]->base, NULL),
                 CL_SUCCESS, out_status);
}

static cl_int retain_context(cl_context context) {
  HOLD_LOCK;
  return object_retain(DRIVER_clRetainContext, context, DRIVER_CONTEXT);
}

static cl_int release_context(cl_context context) {
  HOLD_LOCK;
  return object_release(DRIVER_clReleaseContext, context, DRIVER_CONTEXT);
}

DRIVER_API void *clGetExtensionFunctionAddress(const char *func_name) {
  if (strcmp(func_name, "clIcdGetPlatformIDsKHR") == 0)
    return (void *)list_platforms;
  return strcmp(func_name, "clGetPlatformInfo") == 0 ? (void *)get_platform_info : NULL;
}

void register_platform(void) {
  dispatch_table.clGetPlatformInfo = get_platform_info;
  dispatch_table.clGetDeviceIDs = get_device_ids;
  dispatch_table.clGetExtensionFunctionAddressForPlatform = get_extension;
  dispatch_table.clCreateContext = create_context;
  dispatch_table.clRetainContext = retain_context;
  dispatch_table.clReleaseContext = release_context;
}
