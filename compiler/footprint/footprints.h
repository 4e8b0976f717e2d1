// A program's footprints, which devices share if they read its source alike.
#pragma once

#include "base/table.h"
#include "compiler/footprint/analyser.h"
#include "compiler/footprint/footprint.h"

#include <uv.h>

typedef struct yk_footprints {
  uv_mutex_t mutex;
  yk_table results, kernels;
} yk_footprints;

void yk_footprints_init(yk_footprints *self);
void yk_footprints_destroy(yk_footprints *self);

// Analyses the source unless that has been done. NULL for a NULL kernel, and when out of memory.
const yk_footprint *yk_footprints_find(yk_footprints *self, const yk_analyser *analyser,
                                       yk_reading reading, const char *kernel);
