// Which of the best member's extensions and language features the device reports: those that need
// nothing of yoke, because they lie in the compiler or in a query that is passed on.
#pragma once

#include "icd/object.h"

// For CL_DEVICE_EXTENSIONS, CL_DEVICE_EXTENSIONS_WITH_VERSION, CL_DEVICE_OPENCL_C_FEATURES,
// CL_DEVICE_OPENCL_C_VERSION and CL_DEVICE_OPENCL_C_ALL_VERSIONS.
cl_int icd_features_reply(cl_device_info what, icd_reply reply);
