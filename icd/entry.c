// What a loader sees of the library: two functions, and the table that every object points to.
#include "icd/object.h"

__attribute__((constructor)) static void fill_table(void) {
#define ICD_ENTER(name) icd_dispatch.name = icd_##name;
  ICD_FUNCTIONS(ICD_ENTER)
}

// In the driver's other files, that name is the loader's.
YOKE_API void *icd_find_function(const char *name) __asm__("clGetExtensionFunctionAddress");

void *icd_find_function(const char *name) {
  return icd_clGetExtensionFunctionAddress(name);
}

YOKE_API cl_int clIcdGetPlatformIDsKHR(cl_uint num_entries, cl_platform_id *platforms,
                                       cl_uint *num_platforms) {
  return icd_clGetPlatformIDs(num_entries, platforms, num_platforms);
}
