// The problem of workload `chain`: eight element-wise kernels, one after another, on one array.
#ifndef YOKE_BENCH_INPUTS_CHAIN_H
#define YOKE_BENCH_INPUTS_CHAIN_H

#include "bench/harness/harness.h"

extern const char bench_chain_source[];

enum {
  BENCH_CHAIN_STEPS = 8,
  BENCH_CHAIN_GROUP = 256
};

typedef struct bench_chain {
  bench_session *session;
  size_t count;
  float *input, *output; // Each check runs the steps once from the input, and reads the output.
} bench_chain;

// Close it in any case.
yoke_status bench_chain_open(bench_session *session, bench_chain *out_problem);
void bench_chain_close(bench_chain *problem);

const char *bench_chain_function(size_t step);

// Compares every element of the output, which `who` computed, with the host's.
yoke_status bench_chain_check(const bench_chain *problem, const char *who);

#endif
