// Finds the period with which a stream's jobs repeat. Each is hashed by its kernel, range and
// regions, and by how long ago the stream last used each of its buffers, so that swapped or fresh
// buffers hash alike.
#pragma once

#include "scheduler/engine/state/job.h"

enum {
  YK_PERIOD_RING = 2 * YK_LONGEST_PERIOD
};

// It starts zeroed, but for a serial that no other has.
typedef struct yk_period {
  uint64_t serial;
  uint64_t position;               // Of the latest job, from 1.
  size_t length;                   // The period that is being tried, or 0.
  uint64_t matches;                // How many jobs in a row have been like the one a period before.
  uint64_t context;                // A hash of the last few jobs.
  uint64_t hashes[YK_PERIOD_RING]; // By position.
  uint64_t positions[YK_PERIOD_RING]; // By context: where that was last seen.
} yk_period;

// Takes the stream's next operation, and returns whether it matches.
bool yk_period_add(yk_period *period, const yk_job *job, const yk_node *node);
