// The problem of workload `cholesky`.
#ifndef YOKE_BENCH_INPUTS_CHOLESKY_H
#define YOKE_BENCH_INPUTS_CHOLESKY_H

#include "bench/inputs/dense.h"
#include "bench/inputs/spd.h"

typedef struct bench_cholesky {
  bench_dense dense;
  bench_spd matrix;
} bench_cholesky;

#endif
