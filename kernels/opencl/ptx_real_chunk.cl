
// How f32 and f64 reach local memory when they are not in aligned chunks of 16 bytes.

#define LOADERS GROUP_SIZE

typedef int pending_chunk;
#define finish_chunk(pending, skew)

INLINE pending_chunk start_chunk(uint to, global const element *from, int chunk, int count) {
#pragma unroll
  for (int i = 0; i < chunk; i++)
    __asm__ volatile(
        "cp.async.ca.shared.global.L2::128B [%0], [%1], %2, %3;" ::"r"(to + i * BITS / 8),
        "l"((ulong)(from + i)), "n"(BITS / 8), "r"(i < count ? BITS / 8 : 0));
  return 0;
}
