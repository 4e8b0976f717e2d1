
// The core of ptx_pipeline.cl in f16, for compute capability 8.0 and later. A warp sums
// (4 ITEM_ROWS) × (8 ITEM_COLUMNS) entries by 8 × 16 × 16 products.

#define LOADERS GROUP_SIZE
#define SLAB_STEPS (SLAB_DEPTH / 16)
#define WARP_ROWS (4 * ITEM_ROWS)
#define WARP_COLUMNS (8 * ITEM_COLUMNS)
#define WARPS_DOWN (BLOCK_ROWS / WARP_ROWS)

INLINE int sum_row(uint item, int i) {
  return item / 32 % WARPS_DOWN * WARP_ROWS + i / 2 * 8 + item % 4 * 2 + i % 2;
}

INLINE int sum_column(uint item, int j) {
  return item / 32 / WARPS_DOWN * WARP_COLUMNS + j * 8 + item % 32 / 4;
}

// Squares of 16 rows and columns, each as its four quarters.
typedef struct {
  uint a[WARP_ROWS / 4];
  uint b[WARP_COLUMNS / 4];
} operands;

// Each eight lanes point to the lines of one quarter, which starts at (row, column).
INLINE void read_square(uint *to, uint slab, int transposed, uint row, uint column, uint item) {
  read_four_squares(to,
                    slab + (transposed ? slab_offset(true, 0, row + item % 8, column)
                                       : slab_offset(false, 0, row, column + item % 8)),
                    !transposed);
}

// Rows of a transposed slab and columns of another only add to the offset. Saying so lets the
// compiler keep fewer addresses.
INLINE void read_squares(uint *to, int count, uint slab, int transposed, uint row, uint column,
                         int step, uint item) {
#pragma unroll
  for (int i = 0; i < count; i++) {
    if (transposed)
      read_square(to + 4 * i, slab + slab_offset(true, 0, 16 * i, 0), true, row, column + 16 * step,
                  item);
    else
      read_square(to + 4 * i, slab + slab_offset(false, 0, 0, 16 * step), false, row + 16 * i,
                  column, item);
  }
}

INLINE void read_step(operands *to, uint a, uint b, int step, uint item) {
  const uint low = item & 8, high = item / 2 & 8;
  read_squares(to->a, WARP_ROWS / 16, a, TRANSPOSE_A, sum_row(item & ~31, 0) + high, low, step,
               item);
  read_squares(to->b, WARP_COLUMNS / 16, b, TRANSPOSE_B, sum_column(item & ~31, 0) + low, high,
               step, item);
}

INLINE void accumulate(float sums[ITEM_COLUMNS][ITEM_ROWS], const operands *from) {
#pragma unroll
  for (int j = 0; j < ITEM_COLUMNS; j += 2) {
#pragma unroll
    for (int i = 0; i < ITEM_ROWS; i += 2)
      multiply_halves(sums[j] + i, sums[j + 1] + i, vload4(0, from->b + 2 * j),
                      vload2(0, from->a + i));
  }
}
