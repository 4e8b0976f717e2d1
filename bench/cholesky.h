// The problem of workload `cholesky`, for its peers.
#ifndef YOKE_BENCH_CHOLESKY_H
#define YOKE_BENCH_CHOLESKY_H

#include "bench/dense.h"
#include "bench/spd.h"

typedef struct bench_cholesky {
  bench_dense dense;
  bench_spd matrix;
} bench_cholesky;

bench_opener bench_open_lapack_cholesky, bench_open_starpu_cholesky;

#endif
