// Times a problem on all ranks, and under --scaling on each rank alone.
#ifndef YOKE_BENCH_RANKS_COMPARISON_H
#define YOKE_BENCH_RANKS_COMPARISON_H

#include "bench/harness/comparison.h"
#include "bench/ranks/world.h"

typedef struct ranks_comparison {
  const void *problem;
  bench_opener *open;       // Every rank calls it, and then each function of its runner.
  bench_opener *open_alone; // For the whole problem on one rank, with no MPI.
  size_t tile, alone_tile, whole_tile;
  const char *rate_name; // The report's field for `work` / seconds / 1e9.
  double work;
} ranks_comparison;

yoke_status ranks_compare(world *ranks, const ranks_comparison *comparison);

#endif
