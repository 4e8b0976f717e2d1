// The kernels of first.cl and second.cl on a stream, in a runtime that writes a summary.
#ifndef YOKE_TESTS_FUSION_FIXTURE_H
#define YOKE_TESTS_FUSION_FIXTURE_H

#include "tests/split/fixture.h"

#include <stdatomic.h>

typedef enum which {
  PRODUCT,
  FIRST_SHAPED,
  SHIFTED,
  MIRRORED,
  STRIDED,
  QUADS,
  ELEMENTWISE,
  SUM,
  SECOND_SHAPED,
  BITS,
  TOTALS,
  TABLED,
  KERNEL_COUNT
} which;

enum {
  FLOATS = 4 * GROUP
};

extern yoke_stream *stream;
extern atomic_size_t built, dropped; // Fused kernels, by the log.

void begin_fusing(yoke_runtime_options options);

// Ends the runtime, and returns its summary until the next call.
const char *end_fusing(void);

// Its floats have all their bits in use.
yoke_buffer *new_floats(const char *name, size_t count);

typedef struct step {
  yoke_arg args[4];
  yoke_launch launch;
  int n;
  float k;
} step;

// It points into `out`.
const yoke_launch *describe(step *out, which kernel, size_t items, yoke_arg target, yoke_arg source,
                            size_t n);

// Over all of two buffers of FLOATS.
void launch(which kernel, yoke_buffer *target, yoke_buffer *source);

#define ANY(buffer) yoke_whole(buffer, YOKE_READ_WRITE)

#endif
