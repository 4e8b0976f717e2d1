// Runs the analyser (compiler/analyser/) on a source, or takes its result from the cache.
#pragma once

#include "base/status.h"

#include <jansson.h>

typedef struct yk_analyser {
  char *path;               // NULL if there is none.
  const char *cache_folder; // NULL if the cache is off.
} yk_analyser;

// The first that is there, of one beside this library or program, one in ../bin from there, and one
// on the PATH. The caller frees it. NULL if there is none.
char *yk_analyser_find(void);

// A final source, as one device's compiler reads it.
typedef struct yk_reading {
  const char *source, *options;
  const char *outcomes; // See yk_preprocessor_write_decided.
  unsigned address_bits;
} yk_reading;

// It blocks. If the analyser fails, the result says why. NULL when out of memory.
json_t *yk_analyser_run(const yk_analyser *analyser, yk_reading reading);
