// A source built for one context, with an entry kernel for each of its kernels.
#ifndef YOKE_DEVICES_PROGRAM_H
#define YOKE_DEVICES_PROGRAM_H

#include "base/thread.h"
#include "devices/function.h"

typedef struct yk_program {
  yk_task disposal; // Frees it and its functions, as in memory.h.
  yk_context *context;
  cl_program handle;
  json_t *signatures;
  yk_key key;   // Of the source, its headers, the options, the device and the driver.
  bool has_key; // False if the headers are not known, so that the key proves nothing.
  bool was_cached;
  yk_list functions;
} yk_program;

// Blocks. A failed build's message is the compiler's log. `cache_folder` may be NULL.
yoke_status yk_program_build(yk_context *context, const char *source, const char *options,
                             const char *cache_folder, yk_program **out_program);

// The function lasts as long as the program. Calls for one program must not overlap.
yoke_status yk_program_function(yk_program *program, const char *name, yk_function **out_function);

#endif
