// A buffer that takes host memory only for the pages that are written. One of yoke's own would be
// pinned, or have huge pages.
#pragma once

#include <yoke.h>

yoke_status yk_lazy_buffer_create(yoke_runtime *runtime, size_t size, const char *name,
                                  yoke_buffer **out_buffer);
