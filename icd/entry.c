// What a loader sees of the library: two functions, and the table that every object points to.
#include "icd/object.h"

__attribute__((constructor)) static void fill_table(void) {
#define ICD_ENTER(name) icd_dispatch.name = icd_##name;
  ICD_FUNCTIONS(ICD_ENTER)
}

YOKE_API void *clGetExtensionFunctionAddress(const char *func_name) {
  return icd_clGetExtensionFunctionAddress(func_name);
}

YOKE_API cl_int clIcdGetPlatformIDsKHR(cl_uint num_entries, cl_platform_id *platforms,
                                       cl_uint *num_platforms) {
  return icd_clGetPlatformIDs(num_entries, platforms, num_platforms);
}
