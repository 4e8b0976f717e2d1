// The regions that an access with an affine offset covers.
#pragma once

#include "base/region.h"
#include "compiler/footprint/affine.h"

// Rows that lie closer than this are not worth keeping apart.
enum {
  YK_LEAST_PITCH = 256
};

// Both are cut off at these bytes, which may leave a short row before the rest and one after.
typedef struct yk_access_shape {
  size_t count;
  yoke_region regions[3];
} yk_access_shape;

// At least the bytes that it touches anywhere in the space.
yk_access_shape yk_shape_outer(const yk_space *space, const yk_form *offset, yk_wide size,
                               size_t start, size_t end);

// At most the bytes that it touches, for a regular access. It uses up the space.
yk_access_shape yk_shape_inner(yk_space *space, yk_form offset, yk_wide size, size_t start,
                               size_t end);
