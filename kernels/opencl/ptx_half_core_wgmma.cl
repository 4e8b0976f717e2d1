
// The f16 core for compute capability 9.0; docs/drivers.md explains the marks. Each four warps sum
// BLOCK_ROWS × 64 entries, by products that run in the background and read local memory themselves.
// ITEM_ROWS is a quarter of BLOCK_ROWS, which is 128 or 256, and ITEM_COLUMNS is 2.

#define LOADERS 128

INLINE int sum_row(uint item, int i) {
  return i / 2 * 8 + item % 4 * 2 + i % 2;
}

INLINE int sum_column(uint item, int j) {
  return item / 32 * 16 + j * 8 + item % 32 / 4;
}

// In units of 16 bytes: the address, the distance between runs of 64 rows, and that between runs of
// eight lines. Then the length of a line.
INLINE ulong describe(uint address, int transposed) {
  const ulong line = LINE_BYTES(transposed), swizzle = line == 128 ? 1 : line == 64 ? 2 : 3;
  return upsample((uint)(swizzle << 30 | 8 * line / 16),
                  (address / 16 & 0x3fff) | SLAB_BYTES(transposed, 64) / 16 << 16);
}

#define FOUR_SUMS(i) "+f"(first[i]), "+f"(first[i + 1]), "+f"(second[i]), "+f"(second[i + 1])
#define SIXTEEN_SUMS(i) FOUR_SUMS(i), FOUR_SUMS(i + 2), FOUR_SUMS(i + 4), FOUR_SUMS(i + 6)
#define SUMS(i) SIXTEEN_SUMS(i), SIXTEEN_SUMS(i + 8), SIXTEEN_SUMS(i + 16), SIXTEEN_SUMS(i + 24)
#define FIRST_64                                                                                   \
  "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "                         \
  "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, "               \
  "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, "               \
  "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"

// `first` and `second` are the lane's rows in each of its two columns.
INLINE void multiply_in_group(float *first, float *second, ulong a, ulong b) {
#if BLOCK_ROWS == 128
  __asm__ volatile("//sm_90a wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 {" FIRST_64
                   "}, %64, %65, 1, 1, 1, %66, %67;"
                   : SUMS(0)
                   : "l"(b), "l"(a), "n"(!TRANSPOSE_B), "n"(!TRANSPOSE_A));
#else
  __asm__ volatile(
      "//sm_90a wgmma.mma_async.sync.aligned.m64n256k16.f32.f16.f16 {" FIRST_64 ", "
      "%64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, "
      "%80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, "
      "%96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, "
      "%112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, "
      "%127"
      "}, %128, %129, 1, 1, 1, %130, %131;"
      : SUMS(0), SUMS(32)
      : "l"(b), "l"(a), "n"(!TRANSPOSE_B), "n"(!TRANSPOSE_A));
#endif
}

INLINE void start_products(float sums[ITEM_COLUMNS][ITEM_ROWS], uint a, uint b, uint item) {
  const ulong left = describe(a, TRANSPOSE_A);
  const ulong right = describe(b + SLAB_BYTES(TRANSPOSE_B, item / 128 * 64), TRANSPOSE_B);
  __asm__ volatile("//sm_90a wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
  for (int column = 0; column < SLAB_DEPTH; column += 16)
    multiply_in_group(sums[0], sums[1], left + slab_offset(TRANSPOSE_A, 0, 0, column) / 16,
                      right + slab_offset(TRANSPOSE_B, 0, 0, column) / 16);
  __asm__ volatile("//sm_90a wgmma.commit_group.sync.aligned;" ::: "memory");
}

INLINE void wait_for_all_products_but_the_last(void) {
  __asm__ volatile("//sm_90a wgmma.wait_group.sync.aligned 1;" ::: "memory");
}

// It also keeps the compiler from using a sum before the wait.
INLINE void wait_for_sums(float sums[ITEM_COLUMNS][ITEM_ROWS]) {
  __asm__ volatile("//sm_90a wgmma.wait_group.sync.aligned 0;" ::: "memory");
#pragma unroll
  for (int j = 0; j < ITEM_COLUMNS; j++) {
#pragma unroll
    for (int i = 0; i < ITEM_ROWS; i++)
      __asm__ volatile("" : "+f"(sums[j][i]));
  }
}
