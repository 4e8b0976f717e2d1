// The problems that workloads and peers solve: reading or generating one, and checking a result.
//
// Random data is the same in every run. A check runs on the host and shares no
// code with what it checks. A bad file is refused with a message that names the cause. Nothing here
// knows who solves a problem. This header has the arrays of either precision that they all use.
#ifndef YOKE_BENCH_INPUTS_INPUTS_H
#define YOKE_BENCH_INPUTS_INPUTS_H

#include "bench/harness/harness.h"

#include <float.h>

// Uniform in [-1, 1), exact in single precision, and the same for the same arguments.
double bench_random(uint64_t seed, uint64_t index);

// NULL when out of memory.
void *bench_random_array(uint64_t seed, size_t count, size_t element_size);

static inline double bench_load(const void *array, size_t element_size, size_t index) {
  return element_size == sizeof(float) ? ((const float *)array)[index]
                                       : ((const double *)array)[index];
}

static inline void bench_store(void *array, size_t element_size, size_t index, double value) {
  if (element_size == sizeof(float))
    ((float *)array)[index] = (float)value;
  else
    ((double *)array)[index] = value;
}

static inline double bench_epsilon(size_t element_size) {
  return element_size == sizeof(float) ? FLT_EPSILON : DBL_EPSILON;
}

#endif
