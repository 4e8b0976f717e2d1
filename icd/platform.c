#include "icd/platform.h"

struct _cl_platform_id icd_platform = {{.dispatch = &icd_dispatch, .kind = ICD_PLATFORM}};

cl_int icd_clGetPlatformIDs(cl_uint capacity, cl_platform_id *out_platforms, cl_uint *out_count) {
  if (out_platforms ? !capacity : !out_count)
    return CL_INVALID_VALUE;
  if (out_platforms)
    *out_platforms = &icd_platform;
  if (out_count)
    *out_count = 1;
  return CL_SUCCESS;
}

cl_int icd_clGetPlatformInfo(cl_platform_id platform, cl_platform_info what, size_t capacity,
                             void *out_bytes, size_t *out_size) {
  static const cl_name_version extension = {CL_MAKE_VERSION(1, 0, 0), "cl_khr_icd"};
  icd_reply reply = {capacity, out_bytes, out_size};
  if (platform && platform != &icd_platform)
    return CL_INVALID_PLATFORM;
  switch (what) {
  case CL_PLATFORM_PROFILE:
    return icd_reply_text(reply, "FULL_PROFILE");
  case CL_PLATFORM_VERSION:
    return icd_reply_text(reply, ICD_VERSION);
  case CL_PLATFORM_NUMERIC_VERSION:
    return ICD_REPLY(reply, cl_version, CL_MAKE_VERSION(3, 0, 0));
  case CL_PLATFORM_NAME:
  case CL_PLATFORM_VENDOR:
    return icd_reply_text(reply, "yoke");
  case CL_PLATFORM_ICD_SUFFIX_KHR:
    return icd_reply_text(reply, "YOKE");
  case CL_PLATFORM_EXTENSIONS:
    return icd_reply_text(reply, extension.name);
  case CL_PLATFORM_EXTENSIONS_WITH_VERSION:
    return icd_reply_bytes(reply, &extension, sizeof extension);
  case CL_PLATFORM_HOST_TIMER_RESOLUTION:
    return ICD_REPLY(reply, cl_ulong, 1);
  default:
    return CL_INVALID_VALUE;
  }
}

// ocl-icd asks for the second too, and would otherwise find its own.
void *icd_clGetExtensionFunctionAddress(const char *name) {
  if (name && strcmp(name, "clIcdGetPlatformIDsKHR") == 0)
    return (void *)icd_clGetPlatformIDs;
  return name && strcmp(name, "clGetPlatformInfo") == 0 ? (void *)icd_clGetPlatformInfo : NULL;
}

void *icd_clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *name) {
  return platform == &icd_platform ? icd_clGetExtensionFunctionAddress(name) : NULL;
}

cl_int icd_clUnloadCompiler(void) {
  return CL_SUCCESS;
}

cl_int icd_clUnloadPlatformCompiler(cl_platform_id platform) {
  return platform == &icd_platform ? CL_SUCCESS : CL_INVALID_PLATFORM;
}
