// Launches of one work-item that a program makes one by one, in rounds, waiting after each round or
// only at the end. Workload `overhead` describes them.
#ifndef YOKE_BENCH_INPUTS_LAUNCHES_H
#define YOKE_BENCH_INPUTS_LAUNCHES_H

#include "bench/harness/spin.h"

typedef enum bench_wait {
  BENCH_WAIT_NONE,
  BENCH_WAIT_READ, // Read the count of the round's chain.
  BENCH_WAIT_FINISH
} bench_wait;

// A chain is a block of two words, to the first of which each launch adds. The rounds go to the
// chains in turn.
typedef struct bench_launches {
  bench_session *session;
  size_t rounds, round_launches, chains;
  bench_wait wait;
  uint32_t iterations; // Of the kernel `spin`. With 0, the kernels are ticks.
} bench_launches;

enum {
  BENCH_CHAIN_BYTES = 2 * sizeof(uint32_t)
};

// A chain's launches take the kernels in turn. A round that ends with a wait starts from the first.
static inline size_t bench_launches_kernel_count(const bench_launches *problem) {
  return problem->wait == BENCH_WAIT_NONE ? BENCH_TICKS : problem->round_launches;
}

static inline size_t bench_launches_kernel(const bench_launches *problem, size_t round,
                                           size_t launch) {
  return problem->wait == BENCH_WAIT_NONE ? round / problem->chains % BENCH_TICKS : launch;
}

static inline const char *bench_launches_function(const bench_launches *problem, size_t kernel) {
  return problem->iterations ? "spin" : bench_tick_name(kernel);
}

// Checks the count that `who` read from a chain, after so many whole runs and further rounds.
yoke_status bench_launches_check(const bench_launches *problem, const char *who, size_t runs,
                                 size_t rounds, size_t chain, uint32_t count);

#endif
