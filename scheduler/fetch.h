// Issues the transfers that make a region valid in a place. For the loop.
#ifndef YOKE_SCHEDULER_FETCH_H
#define YOKE_SCHEDULER_FETCH_H

#include "scheduler/operation.h"

// Bytes that a place lacks, and where they are.
typedef struct yk_shortage {
  yoke_region region;
  yk_replica *source;
  const yk_operation *filler; // Of the source, or NULL if it is there already.
} yk_shortage;

// Only stale bytes move, and lost ones are left out. False when out of memory.
bool yk_fetch(yk_job *job, yoke_node node, yk_data *data, yoke_region region, yk_replica *target);

#endif
