// The one device. It has a handle for each type that a program may ask for, and all are the same in
// everything else.
#pragma once

#include "icd/members.h"

struct _cl_device_id { // NOLINT(clang-diagnostic-reserved-identifier): OpenCL's name.
  icd_object object;
  cl_device_type type;
};

enum {
  ICD_DEVICE_HANDLES = 3
};

// The clock of events' times, on the host and the device alike.
cl_ulong icd_now(void);
