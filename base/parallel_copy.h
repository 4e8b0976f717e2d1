// Copies on several cores, since one moves fewer bytes than a GPU's link does.
#pragma once

#include "base/workers.h"

// As yk_copy_rows, on up to `threads` threads: the caller's, and those of the pool that come in
// time to help.
void yk_parallel_copy(yk_workers *helpers, size_t threads, void *target, size_t target_pitch,
                      const void *source, size_t source_pitch, size_t row_bytes, size_t rows);
