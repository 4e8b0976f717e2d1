
// The way of A and B to a core whose work-items also copy them: a ring of STAGES pairs of slabs, of
// which the core multiplies one while the others arrive. The host defines STAGES.

#define LOCAL_BYTES (STAGES * PAIR_BYTES)

// Every call commits, even past the last column, so that waits can count the commits.
INLINE void start_pair(uint pair, loader *a, loader *b, int depth) {
  if (depth > 0)
    copy_pair(pair, a, b, depth);
  commit_copies();
}

INLINE bool sum_block(real sums[ITEM_COLUMNS][ITEM_ROWS], local real *slabs, factor left,
                      factor right, int k, uint item) {
  loader a = loader_of(left, BLOCK_ROWS, item), b = loader_of(right, BLOCK_COLUMNS, item);
#pragma unroll 1
  for (int stage = 0; stage < STAGES - 1; stage++)
    start_pair(ADDRESS(slabs) + stage * PAIR_BYTES, &a, &b, k - stage * SLAB_DEPTH);
  operands pending = {0};
  // The pair before the current one is free after the barrier.
#pragma unroll 1
  for (uint current = 0, previous = LOCAL_BYTES - PAIR_BYTES; k > 0; k -= SLAB_DEPTH) {
    const uint pair = ADDRESS(slabs) + current;
    wait_for_copies(STAGES - 2);
    barrier(CLK_LOCAL_MEM_FENCE);
    begin_slab(sums, &pending, pair, pair + LEFT_BYTES, item);
    start_pair(ADDRESS(slabs) + previous, &a, &b, k - (STAGES - 1) * SLAB_DEPTH);
    end_slab(sums, &pending, pair, pair + LEFT_BYTES, item);
    previous = current;
    current = current == LOCAL_BYTES - PAIR_BYTES ? 0 : current + PAIR_BYTES;
  }
  end_sums(sums, &pending);
  return true;
}
