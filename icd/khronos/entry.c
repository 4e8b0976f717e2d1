// The driver as Khronos's loader gets it, from OCL_ICD_FILENAMES.
//
// ocl-icd gets the driver itself from OCL_ICD_VENDORS. Its later releases read both variables, and
// would list the platform twice. They pass over a library in which they find no clGetPlatformInfo,
// so this one neither offers that function nor links to anything that has it.
#include <dlfcn.h>
#include <string.h>

void *clGetExtensionFunctionAddress(const char *name);

void *clGetExtensionFunctionAddress(const char *name) {
  void *driver =
      strcmp(name, "clIcdGetPlatformIDsKHR") == 0 ? dlopen("libyoke-icd.so", RTLD_LAZY) : NULL;
  return driver ? dlsym(driver, name) : NULL;
}
