// The ranks that run a workload together.
#ifndef YOKE_BENCH_RANKS_WORLD_H
#define YOKE_BENCH_RANKS_WORLD_H

#include "bench/harness/harness.h"

#include <yoke_mpi.h>

typedef struct world {
  bench_session session; // Its runtime is this rank's own. Only rank 0's report is printed.
  yoke_mpi_runtime *runtime;
  int rank, size;
  int local_size; // The ranks on this host, this one included.
} world;

static inline world *world_of(bench_session *session) {
  return (world *)session;
}

// Every rank makes these calls. A rank that waits in them leaves its cores idle.

// Gives every rank the first one's failure, if there is one.
yoke_status world_agree(const world *self, yoke_status status);
void world_reduce(double *values, size_t count, MPI_Op operation);
bool world_has_gpu(const world *self);

// Appends to rank 0's array the items of the other ranks'.
void world_gather(const world *self, json_t *array);

#endif
