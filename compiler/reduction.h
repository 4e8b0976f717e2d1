// The source of the kernels that start and merge a reduction's private copies (reduction.cl).
#pragma once

#include "base/text.h"
#include "compiler/footprint/expression.h"

// For a reduction that has been checked. The source has the kernel yoke_clear, and yoke_combine
// unless the application gives its own. Returns the size of an element.
size_t yk_reduction_write_source(const yoke_reduction *reduction, yk_text *source);

// The same for accesses like this one, of `size` bytes each. Those of a store keep what it stored.
void yk_reduction_write_inferred(const yk_kernel_access *access, size_t size, yk_text *source);
