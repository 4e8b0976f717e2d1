// The source of the kernels that start and merge a reduction's private copies (reduction.cl).
#pragma once

#include "base/text.h"

// For a reduction that has been checked. The source has the kernel yoke_clear, and yoke_combine
// unless the application gives its own. Returns the size of an element.
size_t yk_reduction_write_source(const yoke_reduction *reduction, yk_text *source);
