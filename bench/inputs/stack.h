// The problem of workload `stack`.
#ifndef YOKE_BENCH_INPUTS_STACK_H
#define YOKE_BENCH_INPUTS_STACK_H

#include "bench/inputs/sparse.h"

// Each array holds blocks of one shape, side by side.
typedef struct bench_blocks {
  void *values;
  size_t count, elements, bytes; // `elements` are those of one block, and `bytes` those of all.
} bench_blocks;

typedef struct bench_stack {
  bench_sparse sparse;
  uint32_t m, n, k;
  bench_blocks a, b, c; // C as it starts.
  yoke_triple *triples; // In A's order.
  size_t count;
  size_t passes;     // A runner's run does the stack this many times, and waits once.
  bench_sum *growth; // What one pass adds to C x.
} bench_stack;

// Fills in a zeroed problem from the options. Close it in any case.
yoke_status bench_stack_open(bench_session *session, bench_stack *problem);
void bench_stack_close(bench_stack *problem);

// `c` is the result of `passes` passes, which `who` computed.
yoke_status bench_stack_check(const bench_stack *problem, const char *who, const void *c,
                              size_t passes);

#endif
