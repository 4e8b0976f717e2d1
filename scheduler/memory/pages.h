// The host pages of buffers. Those of a released one may be kept for a new one of the same size,
// since array libraries allocate for every result, and faults can take longer than their kernels.
#pragma once

#include "scheduler/memory/data.h"

// Fresh zeros, which start `offset` bytes into a page. NULL when out of memory.
char *yk_pages_map(size_t size, size_t offset);
void yk_pages_unmap(char *bytes, size_t size);

// From any thread. The pages are zeroed. NULL if none of that size are kept.
char *yk_pages_take(yk_spare_pages *spares, size_t size);

// For mapped pages that nothing uses any more. The oldest make room for them.
void yk_pages_keep(yk_spare_pages *spares, char *bytes, size_t size);
void yk_pages_drop(yk_spare_pages *spares);
