// A source built for one context, with an entry kernel for each of its kernels.
#pragma once

#include "base/thread.h"
#include "compiler/function.h"

typedef struct yk_build {
  yk_task disposal; // Frees it and its functions, as in memory.h.
  yk_context *context;
  cl_program handle;
  json_t *signatures;
  yk_key key; // Of the source, the options, the device, the driver and the code that generates.
  bool was_cached;
  yk_list functions;
} yk_build;

// The source and the options are final: see text/includes.h.
// Blocks. A failed build's message is the compiler's log. `cache_folder` may be NULL.
yoke_status yk_build_create(yk_context *context, const char *source, const char *options,
                            const char *cache_folder, yk_build **out_build);

// The function lasts as long as the program. Calls for one program must not overlap.
yoke_status yk_build_function(yk_build *build, const char *name, yk_function **out_function);
