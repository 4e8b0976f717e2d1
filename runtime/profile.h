// The profile handle: the devices' tallies, merged.
#ifndef YOKE_RUNTIME_PROFILE_H
#define YOKE_RUNTIME_PROFILE_H

#include "scheduler/state.h"

struct yoke_profile {
  yk_refcount refcount;
  yk_tally tally;
  char *device_names[YOKE_MAX_DEVICES + 1]; // As in the tally, the host follows the last device.
  YK_ARRAY(yoke_kernel_totals) kernels;
  double seconds; // Since the runtime was created.
};

// Calls no driver.
yoke_status yk_profile_create(yk_scheduler *scheduler, yoke_profile **out_profile);

#endif
