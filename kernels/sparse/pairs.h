// The pairs of blocks that make up A B, and the blocks of C that they reach.
#pragma once

#include "kernels/sparse/matrix.h"

typedef struct yk_pairs {
  const yoke_sparse_matrix *a, *b;
  double threshold;
  double *a_norms, *b_norms; // NULL while no pair is dropped.
} yk_pairs;

// Checks that A and B can be multiplied, and fills in `out_pairs`. It holds nothing to free yet.
yoke_status yk_pairs_check(const yoke_sparse *sparse, const yoke_sparse_product *given,
                           yk_pairs *out_pairs);

// Reads the norms if the threshold needs them. yk_pairs_free follows, even after a failure.
yoke_status yk_pairs_read_norms(yk_pairs *pairs);
void yk_pairs_free(yk_pairs *pairs);

// `left` and `right` number blocks of A and of B.
typedef void yk_pair_visitor(void *state, size_t left, size_t right);

// Visits the pairs of one block row that the threshold keeps, which include all with a NaN.
static inline void yk_pairs_visit(const yk_pairs *pairs, size_t row, yk_pair_visitor *visitor,
                                  void *state) {
  const yoke_sparse_pattern *a = &pairs->a->pattern, *b = &pairs->b->pattern;
  for (size_t left = a->row_starts[row]; left < a->row_starts[row + 1]; left++) {
    const size_t *rights = &b->row_starts[a->columns[left]];
    for (size_t right = rights[0], end = rights[1]; right < end; right++)
      if (!pairs->a_norms || !(pairs->a_norms[left] * pairs->b_norms[right] < pairs->threshold))
        visitor(state, left, right);
  }
}

// How many pairs the block row has, counting those that the threshold drops.
size_t yk_pairs_in_row(const yk_pairs *pairs, size_t row);

// One side of a matrix.
typedef struct yk_blocking {
  const char *name; // Such as "A's block columns".
  const uint32_t *sizes;
  uint32_t count;
} yk_blocking;

#define YK_ROWS_OF(name, matrix)                                                                   \
  ((yk_blocking){name "'s block rows", (matrix)->pattern.row_sizes, (matrix)->pattern.block_rows})
#define YK_COLUMNS_OF(name, matrix)                                                                \
  ((yk_blocking){name "'s block columns", (matrix)->pattern.column_sizes,                          \
                 (matrix)->pattern.block_columns})

yoke_status yk_blockings_agree(yk_blocking first, yk_blocking second);
