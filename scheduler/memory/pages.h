// The host pages of released buffers, kept for new buffers of the same size. Array libraries
// allocate for every result, and a fault on each fresh page can take longer than their kernels.
#pragma once

#include "scheduler/memory/data.h"

// From any thread. The pages are zeroed. NULL if none of that size are kept.
char *yk_pages_take(yk_spare_pages *spares, size_t size);

// For mapped pages that nothing uses any more. The oldest make room for them.
void yk_pages_keep(yk_spare_pages *spares, char *bytes, size_t size);
void yk_pages_drop(yk_spare_pages *spares);
