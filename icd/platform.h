// The one platform.
#pragma once

#include "icd/object.h"

#define ICD_VERSION "OpenCL 3.0 yoke " YOKE_VERSION

struct _cl_platform_id { // NOLINT(clang-diagnostic-reserved-identifier): OpenCL's name.
  icd_object object;
};

extern struct _cl_platform_id icd_platform;
