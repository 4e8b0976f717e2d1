// A source built for one context.
#pragma once

#include "base/thread.h"
#include "compiler/driver.h"
#include "compiler/function.h"

typedef struct yk_build {
  yk_task disposal; // Frees it and its functions, as in memory.h.
  yk_executable executable;
  bool is_direct; // It has no entry kernels, which saves the second of two builds.
  bool has_partial_groups;
  json_t *signatures;
  char *log;  // Of the build that gave the signatures, or NULL if they came from the cache.
  yk_key key; // Of the source, the options, the device, the driver and the code that generates.
  bool was_cached;
  char own_option[32]; // It differs between contexts, and so is kept out of the cache.
  // Unless it is empty, the executable is made from this by the first launch, and only the holder
  // of the device's queues may touch it.
  yk_source deferred;
  yk_list functions;
} yk_build;

typedef enum yk_build_form {
  YK_BUILD_WITH_ENTRIES,
  YK_BUILD_DIRECT,
  // Direct, for a program that was saved. Its application expects it to load as fast as a binary,
  // and may never launch from it. So where the cache has only its text, the driver gets that late.
  YK_BUILD_RESTORED
} yk_build_form;

// The source is final: see text/includes.h. Blocks, and fails as yk_executable_build does.
// `cache_folder` may be NULL. Between its two builds it tells `listener` the signatures' outcomes.
typedef void yk_build_listener(void *user, const yk_context *context, const char *outcomes);
yoke_status yk_build_create(yk_context *context, const yk_source *source, yk_build_form form,
                            const char *cache_folder, yk_build_listener *listener, void *user,
                            yk_build **out_build);

// The function lasts as long as the program. Calls for one program must not overlap.
yoke_status yk_build_function(yk_build *build, const char *name, yk_function **out_function);
