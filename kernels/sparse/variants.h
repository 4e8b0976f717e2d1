// Which program each device runs for a shape, and with what parameters.
#pragma once

#include "kernels/sparse/handle.h"

// The kernel lasts as long as the handle. Some device has a method for the precision.
yoke_status yk_sparse_kernel(yoke_sparse *sparse, yoke_precision precision, yk_stack_shape shape,
                             const yk_stack_kernel **out_kernel);
