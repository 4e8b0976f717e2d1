#include "devices/platform.h"

#include "devices/quirks.h"
#include "devices/signals.h"

#include <string.h>

void yk_tidy_name(char *name) {
  const char *from = name + strspn(name, " ");
  size_t length = 0;
  for (; *from; from++)
    name[length++] = (char)(*from >= ' ' && *from <= '~' ? *from : '?');
  while (length && name[length - 1] == ' ')
    length--;
  name[length] = '\0';
}

static void look_up(cl_platform_id id, const char *name, void *out_function) {
  void *address = clGetExtensionFunctionAddressForPlatform(id, name);
  memcpy(out_function, &address, sizeof address);
}

yoke_status yk_platform_create(cl_platform_id id, yk_platform **out_platform) {
  yk_platform *platform = calloc(1, sizeof *platform);
  if (!platform)
    return YK_OUT_OF_MEMORY();
  platform->id = id;
  yoke_status status = YK_CL_TEXT(&platform->name, clGetPlatformInfo, id, CL_PLATFORM_NAME);
  if (status != YOKE_OK) {
    yk_platform_release(platform);
    return status;
  }
  yk_tidy_name(platform->name);
  // An installable driver's objects start with a pointer to its table of functions.
  yk_signals_add_driver(*(void **)id, yk_quirks_traps_division(platform->name));
  look_up(id, "clHostMemAllocINTEL", &platform->functions.host_allocate);
  look_up(id, "clMemBlockingFreeINTEL", &platform->functions.blocking_free);
  *out_platform = platform;
  return YOKE_OK;
}

void yk_platform_release(yk_platform *platform) {
  if (!platform || !yk_release(&platform->refcount))
    return;
  free(platform->name);
  free(platform);
}
