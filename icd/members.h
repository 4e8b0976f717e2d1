// The process's one runtime. Its devices are the members of the device that programs see.
#pragma once

#include "icd/object.h"

typedef struct icd_members {
  yoke_runtime *runtime; // It lasts until the process ends, and writes the profile then.
  // The member whose name, features and limits the device has. A kernel that another cannot run is
  // not placed there, so the others cost the program nothing.
  size_t best;
  yoke_device_info info;
  cl_device_type type;
  cl_uint compute_units;   // Of the members of its model.
  cl_ulong largest_buffer; // That any driver allows, before yoke's own limits.
  size_t origin_alignment; // Of a sub-buffer, in bytes.
  yoke_buffer *nothing;    // Its empty region is a null pointer to a kernel.
  atomic_bool has_failed;
} icd_members;

// Opens the runtime at the first call. False if there is none; the cause has then been printed.
bool icd_members_open(void);

// Valid once that has succeeded, as it has wherever there is a device's handle.
extern icd_members icd_machine;

// Asks the best member's driver. The answer is 0 if it has none.
cl_ulong icd_best_number(cl_device_info what);
