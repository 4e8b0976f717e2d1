
// The way of A and B to `wgmma`: a ring of STAGES pairs of slabs, which the work-group's last
// LOADERS work-items fill while the others multiply. Each pair has an mbarrier that opens when it
// is full, and one that opens when it is free again. The host defines STAGES.

#define LOCAL_BYTES (STAGES * (PAIR_BYTES + 16))

typedef struct {
  uint start, stage;
  uint parity; // Of the times that it has gone round.
} ring;

INLINE uint pair_of(ring at) {
  return at.start + at.stage * PAIR_BYTES;
}

INLINE uint full_mbarrier(ring at) {
  return at.start + STAGES * PAIR_BYTES + at.stage * 16;
}

INLINE uint free_mbarrier(ring at) {
  return full_mbarrier(at) + 8;
}

INLINE ring following(ring at) {
  at.parity ^= at.stage == STAGES - 1;
  at.stage = at.stage == STAGES - 1 ? 0 : at.stage + 1;
  return at;
}

INLINE void fill_ring(ring at, factor left, factor right, int k, uint item) {
  loader a = loader_of(left, BLOCK_ROWS, item), b = loader_of(right, BLOCK_COLUMNS, item);
#pragma unroll 1
  for (; k > 0; k -= SLAB_DEPTH, at = following(at)) {
    wait_on_mbarrier(free_mbarrier(at), !at.parity);
    copy_pair(pair_of(at), &a, &b, k);
    // The mbarrier also waits for the copies.
    __asm__ volatile("cp.async.mbarrier.arrive.shared.b64 [%0];" ::"r"(full_mbarrier(at))
                     : "memory");
    arrive_on_mbarrier(full_mbarrier(at));
  }
  __asm__ volatile("cp.async.wait_all;" ::: "memory");
}

INLINE void multiply_ring(ring at, float sums[ITEM_COLUMNS][ITEM_ROWS], int k, uint item) {
#pragma unroll 1
  for (uint previous = 0; k > 0; k -= SLAB_DEPTH, at = following(at)) {
    wait_on_mbarrier(full_mbarrier(at), at.parity);
    __asm__ volatile("fence.proxy.async.shared::cta;" ::: "memory");
    start_products(sums, pair_of(at), pair_of(at) + LEFT_BYTES, item);
    wait_for_all_products_but_the_last();
    if (previous && item % WARP == 0)
      arrive_on_mbarrier(previous);
    previous = free_mbarrier(at);
  }
  wait_for_sums(sums);
}

INLINE bool sum_block(float sums[ITEM_COLUMNS][ITEM_ROWS], local float *slabs, factor left,
                      factor right, int k, uint item) {
  const ring own = {ADDRESS(slabs), item}, first = {ADDRESS(slabs)};
  if (item < STAGES) {
    init_mbarrier(full_mbarrier(own), LOADERS);
    init_mbarrier(free_mbarrier(own), GROUP_SIZE / WARP);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item >= GROUP_SIZE) {
    fill_ring(first, left, right, k, item - GROUP_SIZE);
    return false;
  }
  multiply_ring(first, sums, k, item);
  return true;
}
