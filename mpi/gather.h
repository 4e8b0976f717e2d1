// Brings the ranks' profiles together, on one clock.
#pragma once

#include "mpi/group.h"

// Collective. Only rank 0 gets a profile.
yoke_status yk_gather_profile(const yk_group *group, yoke_runtime *local,
                              yoke_profile **out_profile);
