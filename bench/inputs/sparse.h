// What the workloads `stack` and `blocksparse` share.
#ifndef YOKE_BENCH_INPUTS_SPARSE_H
#define YOKE_BENCH_INPUTS_SPARSE_H

#include "bench/harness/comparison.h"

#include <yoke_sparse.h>

typedef struct bench_sparse {
  bench_session *session;
  yoke_sparse *handle;
  yoke_precision precision;
  size_t element_size;
  uint32_t sizes[YOKE_MAX_BLOCK_SIZE]; // The list in --block.
  size_t size_count;
} bench_sparse;

// Reads --precision and --block. Release `handle` in any case.
yoke_status bench_sparse_open(bench_session *session, bench_sparse *out_sparse);

// Creates a runner's graph, unless its device lacks the precision.
yoke_status bench_sparse_graph(const bench_sparse *sparse, bench_setup setup,
                               yoke_graph **out_graph);

// An entry of a reference vector. Results are checked by their products with a random one, which
// takes a block's area in time, and not its volume.
typedef struct bench_sum {
  long double value;
  long double magnitude; // The value if every term were positive, which bounds rounding errors.
} bench_sum;

// Entries `first` to `first + count` of that random vector.
void bench_probe(bench_sum *vector, size_t first, size_t count);

// y += X x, for the block X that starts at element `offset` of `values`.
void bench_apply_block(const bench_sparse *sparse, const void *values, size_t offset, size_t rows,
                       size_t columns, const bench_sum *x, bench_sum *y);

// `depth` is about the number of terms in an entry of the result. `who` computed it.
yoke_status bench_compare_sums(const bench_sparse *sparse, const char *who, const bench_sum *given,
                               const bench_sum *expected, size_t count, size_t depth);

#endif
