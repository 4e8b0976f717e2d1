// The shape that tuning chose for a device, in the runtime's cache.
#pragma once

#include "kernels/shapes.h"

// NULL if none is stored, or one that this release does not offer the device.
const yk_shape *yk_tuning_load(yoke_runtime *runtime, const yk_blas_device *device);

// `shape` is NULL for the built-in ones.
yoke_status yk_tuning_store(yoke_runtime *runtime, const yk_blas_device *device,
                            const yk_shape *shape);
