
// The way of exact blocks to the tensor cores on compute capability 9.0. The copy engine brings
// each team's product into local memory, while other teams multiply. There is one team, or each is
// one warp.

// A copy is in whole units of 16 bytes, so a block may start at its second double.
#define PADDED(size) (((size) + 2) / 2 * 2)
#define SLOT_DOUBLES (PADDED(M * K) + PADDED(K * N) + 2) // The last two are for its mbarrier.
#define LOCAL_DOUBLES (TEAMS * SLOT_DOUBLES)

INLINE uint mbarrier_of(local const double *slot) {
  return ADDRESS(slot + SLOT_DOUBLES - 2);
}

INLINE uint skew_of(global const double *block) {
  return (size_t)block / 8 % 2;
}

INLINE uint copied_bytes(global const double *block, int size) {
  return (skew_of(block) + size + 1) / 2 * 16;
}

INLINE void copy_block(local double *to, global const double *block, int size, uint mbarrier,
                       ulong policy) {
  __asm__ volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes."
                   "L2::cache_hint [%0], [%1], %2, [%3], %4;" ::"r"(ADDRESS(to)),
                   "l"((ulong)(block - skew_of(block))), "r"(copied_bytes(block, size)),
                   "r"(mbarrier), "l"(policy)
                   : "memory");
}

// The products come in A's order, so the cache is better spent on A.
INLINE void copy_product(local double *slot, product from) {
  ulong keep, drop;
  __asm__("createpolicy.fractional.L2::evict_normal.b64 %0;" : "=l"(keep));
  __asm__("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(drop));
  __asm__ volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(mbarrier_of(slot)),
                   "r"(copied_bytes(from.a, M * K) + copied_bytes(from.b, K * N))
                   : "memory");
  copy_block(slot, from.a, M * K, mbarrier_of(slot), keep);
  copy_block(slot + PADDED(M * K), from.b, K * N, mbarrier_of(slot), drop);
}

INLINE void synchronise_team(void) {
  if (TEAMS == 1)
    barrier(CLK_LOCAL_MEM_FENCE);
  else
    __asm__ volatile("bar.warp.sync -1;" ::: "memory");
}

INLINE void sum_products(patch *part, run own, global const double *a, global const double *b,
                         int team, int item, int column, local double *slots) {
  global const uint *words = own.first + team * PRODUCT_WORDS;
  local double *slot = slots + team * SLOT_DOUBLES;
  product now = product_at(after(own, words, 0), a, b);
  if (item == 0) {
    init_mbarrier(mbarrier_of(slot), 1);
    __asm__ volatile("fence.proxy.async.shared::cta;" ::: "memory");
  }
  for (uint turn = 0; words <= own.last; words += TEAMS * PRODUCT_WORDS, turn++) {
    synchronise_team();
    if (item == 0)
      copy_product(slot, now);
    const product next = product_at(after(own, words, TEAMS), a, b);
    wait_on_mbarrier(mbarrier_of(slot), turn % 2);
#pragma unroll
    for (int start = 0; start < K; start += 4 * STEPS) {
      operands loaded;
      read_operands(&loaded, own, slot + skew_of(now.a), slot + PADDED(M * K) + skew_of(now.b), K,
                    part, column, start + item % 4);
      accumulate(part, &loaded);
    }
    now = next;
  }
  synchronise_team();
  if (item == 0) // The teams' sums will take its place.
    __asm__ volatile("mbarrier.inval.shared.b64 [%0];" ::"r"(mbarrier_of(slot)) : "memory");
}
