// What each of several threads does with one runtime. Every activity checks its own results.
#ifndef TESTS_RACES_ACTIVITIES_H
#define TESTS_RACES_ACTIVITIES_H

#include "tests/races/check.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <yoke_opencl.h>

enum {
  WORDS = 64
};

// What the threads share.
typedef struct stage {
  yoke_runtime *runtime;
  yoke_kernel *step, *broken;
  cl_context context; // For user events. Its device is never lost.
  bool may_lose;      // A device may be lost, and with it the bytes of runs that cannot recover.

  yoke_graph *graph; // Any thread changes and runs it.
  atomic_uint submissions, calls;

  uint32_t contested[WORDS]; // Any thread wraps it and tries to add 1.
  atomic_uint additions, refused_wraps;
} stage;

typedef struct actor {
  stage *stage;
  unsigned random; // For rand_r.
} actor;

// The runtime and `may_lose` are set already.
void stage_open(stage *self, size_t lasting_device);

// Releases the runtime too, and checks what the threads did together.
void stage_close(stage *self);

typedef void activity(actor *self);
extern activity *const activities[];
extern const size_t activity_count;

#endif
