// Opens a rank's runtime on its share of the host's devices.
#pragma once

#include "mpi/group.h"

// Every rank calls it, but it may fail on only some.
yoke_status yk_sharing_open(const yk_group *group, yoke_runtime_options options,
                            yoke_runtime **out_local);
