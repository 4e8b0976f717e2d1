// A runtime's options, completed from the environment and the defaults. Nothing else reads yoke's
// variables.
#pragma once

#include <yoke.h>

typedef struct yk_settings {
  // No field is left at its _DEFAULT. `cache_path` is NULL when the cache is off.
  yoke_runtime_options options;
  char *cache_path;
} yk_settings;

// `devices` and `profile_path` still point to the caller's strings, or the environment's.
yoke_status yk_settings_read(const yoke_runtime_options *given, yk_settings *out_settings);
void yk_settings_destroy(yk_settings *settings);
