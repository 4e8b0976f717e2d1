// profile/ keeps what happened, and writes it out. It defines the public yoke_profile functions.
//
// A runtime adds to its counters (counters.h) as operations retire. A profile is a private copy of
// those, or of several processes' merged, which any thread may read and export (export.h).
#pragma once

#include "devices/machine.h"
#include "profile/counters.h"

struct yoke_profile {
  yk_refcount refcount;
  yk_counters counters; // The profile owns the names in its totals.
  YK_ARRAY(yoke_kernel_totals) kernels;
};

// Calls no driver.
yoke_status yk_profile_create(yk_counters *counters, const yk_machine *machine,
                              yoke_profile **out_profile);

// Takes a profile whose counters were filled with this status. It hands it out, or else releases
// it.
yoke_status yk_profile_complete(yoke_profile *profile, yoke_status status,
                                yoke_profile **out_profile);
