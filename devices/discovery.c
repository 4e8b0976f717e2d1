#include "devices/discovery.h"

#include "base/file.h"
#include "base/text.h"
#include "devices/quirks.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <uv.h>

enum {
  MAX_PLATFORMS = 64,
  MAX_PLATFORM_DEVICES = 256
};

yoke_status yk_skipped_add(yk_skipped *skipped, const char *format, ...) {
  char *reason;
  va_list arguments;
  va_start(arguments, format);
  bool is_written =
      YK_RESERVE(*skipped, skipped->count + 1) && vasprintf(&reason, format, arguments) >= 0;
  va_end(arguments);
  return is_written && YK_PUSH(*skipped, reason) ? YOKE_OK : YK_OUT_OF_MEMORY();
}

void yk_skipped_clear(yk_skipped *skipped) {
  YK_EACH (reason, *skipped)
    free(*reason);
  free(skipped->items);
  *skipped = (yk_skipped){0};
}

static yoke_status explain_empty(const yk_platform *platform, yk_skipped *skipped) {
  char path[PATH_MAX];
  int error = yk_quirks_cache_folder(platform->name, path) ? yk_file_make_folders(path) : 0;
  if (!error)
    return yk_skipped_add(skipped, "platform %s: it has no devices", platform->name);
  return yk_skipped_add(
      skipped,
      "platform %s: it has no devices, since it cannot make its cache %s: %s. Set "
      "POCL_CACHE_DIR to a folder that can be written",
      platform->name, path, uv_strerror(uv_translate_sys_error(error)));
}

static yoke_status add_devices(yk_platform *platform, yk_devices *devices, yk_skipped *skipped) {
  cl_device_id ids[MAX_PLATFORM_DEVICES];
  cl_uint count = 0;
  cl_int error = clGetDeviceIDs(platform->id, CL_DEVICE_TYPE_ALL, YK_COUNT(ids), ids, &count);
  if (error == CL_DEVICE_NOT_FOUND || (error == CL_SUCCESS && count == 0))
    return explain_empty(platform, skipped);
  if (yk_opencl_check("clGetDeviceIDs", error) != YOKE_OK)
    return yk_skipped_add(skipped, "platform %s: %s", platform->name, yoke_last_error());
  for (cl_uint i = 0; i < YK_MIN(count, YK_COUNT(ids)); i++) {
    yk_device *device = NULL;
    yoke_status status = yk_device_create(platform, ids[i], &device) == YOKE_OK
                             ? yk_devices_add(devices, device)
                             : yk_skipped_add(skipped, "device %u of platform %s: %s", i,
                                              platform->name, yoke_last_error());
    yk_device_release(device);
    YK_TRY(status);
  }
  return YOKE_OK;
}

static yoke_status fail_with_advice(const yk_skipped *skipped) {
  yk_text text = {0};
  yk_text_add(&text,
              "no OpenCL %s was found. Install your GPU's OpenCL driver, or PoCL to run on the CPU "
              "(on Debian: apt-get install pocl-opencl-icd)",
              skipped->count ? "device" : "platform");
  YK_EACH (reason, *skipped)
    yk_text_add(&text, "\n  skipped %s", *reason);
  return yk_text_fail(&text, YOKE_ERROR_NO_DEVICE);
}

// yoke's own driver is one of them when it has been installed like any other.
static yoke_status add_platforms(const cl_platform_id *ids, cl_uint count, yk_devices *devices,
                                 yk_skipped *skipped) {
  for (cl_uint i = 0; i < YK_MIN(count, MAX_PLATFORMS); i++) {
    yk_platform *platform = NULL;
    yoke_status status = yk_platform_create(ids[i], &platform) != YOKE_OK
                             ? yk_skipped_add(skipped, "platform %u: %s", i, yoke_last_error())
                         : strcmp(platform->name, "yoke") == 0
                             ? yk_skipped_add(skipped, "platform yoke: it is yoke's own")
                             : add_devices(platform, devices, skipped);
    yk_platform_release(platform);
    YK_TRY(status);
  }
  return YOKE_OK;
}

static yoke_status add_listed(clIcdGetPlatformIDsKHR_fn list, yk_devices *devices,
                              yk_skipped *skipped) {
  cl_platform_id ids[MAX_PLATFORMS];
  cl_uint count = 0;
  cl_int error = list(YK_COUNT(ids), ids, &count);
  if (error == CL_PLATFORM_NOT_FOUND_KHR)
    return YOKE_OK;
  YK_TRY(yk_opencl_check("clGetPlatformIDs", error));
  return add_platforms(ids, count, devices, skipped);
}

// As a loader does. The loader's functions then serve its objects, which carry their own table.
// The library is never closed, since drivers leave threads and exit handlers behind.
static yoke_status add_driver(const char *name, yk_devices *devices, yk_skipped *skipped) {
  void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
  if (!library)
    return yk_skipped_add(skipped, "driver %s", dlerror());
  void *(*look_up)(const char *);
  clIcdGetPlatformIDsKHR_fn list = NULL;
  *(void **)&look_up = dlsym(library, "clGetExtensionFunctionAddress");
  if (look_up)
    *(void **)&list = look_up("clIcdGetPlatformIDsKHR");
  dlclose(library);
  yoke_status status = list ? add_listed(list, devices, skipped)
                            : YK_FAIL(YOKE_ERROR_DEVICE, "it is not an installable OpenCL driver");
  return status == YOKE_ERROR_DEVICE
             ? yk_skipped_add(skipped, "driver %s: %s", name, yoke_last_error())
             : status;
}

yoke_status yk_discover(const char *drivers, yk_devices *devices, yk_skipped *skipped) {
  YK_SCOPED_FREE yk_text names = {0};
  if (drivers)
    yk_text_add(&names, "%s", drivers);
  if (names.failed)
    return YK_OUT_OF_MEMORY();
  if (!drivers)
    YK_TRY(add_listed(clGetPlatformIDs, devices, skipped));
  for (char *rest = names.bytes.items, *name; (name = strsep(&rest, ":"));)
    if (*name)
      YK_TRY(add_driver(name, devices, skipped));
  return devices->count ? YOKE_OK : fail_with_advice(skipped);
}
