
// NVIDIA's instructions, for compute capability 8.0 and later. Local memory is addressed by 32-bit
// numbers, as PTX does. Lane 4 g + t of a warp has entries 2 t and 2 t + 1 of row g of a *square*
// of 8 × 8 halves.

#define WARP 32
#define ADDRESS(pointer) ((uint)(size_t)(pointer))

// Brings the line into the L2 cache.
INLINE void prefetch_line(global const void *inside) {
  __asm__ volatile("prefetch.global.L2 [%0];" ::"l"((ulong)inside));
}

// Starts a copy of 16 bytes, of which those after the first `bytes` are zeros and are not read.
INLINE void copy_async(uint to, global const void *from, int bytes) {
  __asm__ volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(to),
                   "l"((ulong)from), "r"(bytes));
}

INLINE void commit_copies(void) {
  __asm__ volatile("cp.async.commit_group;");
}

// Until at most so many of this work-item's commits are pending.
#define wait_for_copies(pending)                                                                   \
  __asm__ volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory")

// Each eight lanes point to the rows of one square.
INLINE void read_four_squares(uint *to, uint address, bool transposes) {
  if (transposes)
    __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                     : "r"(address));
  else
    __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                     : "r"(address));
}

// Adds A B' to a lane's pairs in the upper and the lower eight rows of a sum. The squares of the
// 16 × 16 A are column-major, and B is 8 × 16.
INLINE void multiply_halves(float *upper, float *lower, uint4 a, uint2 b) {
  __asm__ volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
                   "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                   : "+f"(upper[0]), "+f"(upper[1]), "+f"(lower[0]), "+f"(lower[1])
                   : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
}

INLINE uint pack_pair(float first, float second) {
  uint pair;
  __asm__("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
  return pair;
}

// The value of the lane whose number differs from this one's in the bits of `mask`.
INLINE uint swap_lanes(uint value, uint mask) {
  __asm__ volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+r"(value) : "r"(mask));
  return value;
}

// An mbarrier is a barrier in 8 bytes of local memory at which work-items arrive without waiting.
// It opens after `count` arrivals, and then counts anew.
INLINE void init_mbarrier(uint mbarrier, uint count) {
  __asm__ volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(mbarrier), "r"(count) : "memory");
}

INLINE void arrive_on_mbarrier(uint mbarrier) {
  __asm__ volatile("{ .reg .b64 state; mbarrier.arrive.shared.b64 state, [%0]; }" ::"r"(mbarrier)
                   : "memory");
}

// Waits until it has opened once more than `parity`, modulo 2. It needs compute capability 9.0.
INLINE void wait_on_mbarrier(uint mbarrier, uint parity) {
  __asm__ volatile("{ .reg .pred open; again: mbarrier.try_wait.parity.shared.b64 open, [%0], %1; "
                   "@!open bra again; }" ::"r"(mbarrier),
                   "r"(parity)
                   : "memory");
}
