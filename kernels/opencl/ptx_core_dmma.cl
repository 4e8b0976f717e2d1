
// The core of ptx_pipeline.cl on the f64 tensor cores of compute capability 9.0 and later. A warp
// sums (8 ITEM_ROWS) × (4 ITEM_COLUMNS) entries by 16 × 8 × (4 DEPTHS) products.
//
// The instruction gives lane 4 g + t rows g and g + 8 of A and column g of B at depths t and t + 4,
// and columns 2 t and 2 t + 1 of those rows of the sum. Which rows and columns of the block these
// stand for is free: here a lane's two rows are neighbours, and so are its columns of B in two
// consecutive products.

// The deeper instruction measures a tenth faster for large blocks of a plain product, and as much
// slower with the transposes of a factorization.
#define DEPTHS (!TRANSPOSE_A && TRANSPOSE_B && ITEM_ROWS == 8 ? 2 : 1)
#define SLAB_STEPS (SLAB_DEPTH / 4 / DEPTHS)
#define WARP_ROWS (8 * ITEM_ROWS)
#define WARP_COLUMNS (4 * ITEM_COLUMNS)
#define WARPS_DOWN (BLOCK_ROWS / WARP_ROWS)

// A slab keeps the direction that is contiguous in global memory. The padding spreads each read
// over all banks.
#define CHUNK(transposed) 2
#define ROW_PITCH (SLAB_DEPTH + 2)
#define SLAB_BYTES(transposed, rows) (((transposed) ? (rows)*ROW_PITCH : SLAB_SIZE(rows)) * 8)

INLINE uint slab_offset(int transposed, int rows, uint row, uint column) {
  return (transposed ? row * ROW_PITCH + column : row + column * PITCH(rows)) * 8;
}

INLINE int sum_row(uint item, int i) {
  return item / 32 % WARPS_DOWN * WARP_ROWS + i / 2 * 16 + item % 32 / 4 * 2 + i % 2;
}

INLINE int sum_column(uint item, int j) {
  return item / 32 / WARPS_DOWN * WARP_COLUMNS + j / 4 * 16 + item % 4 * 4 + j % 4;
}

typedef struct {
  double2 a[DEPTHS][ITEM_ROWS / 2];
  double2 b[DEPTHS][ITEM_COLUMNS / 4];
} operands;

// Two neighbours in each 16 rows.
INLINE void read_pairs(double2 *to, int count, uint slab, int transposed, int rows, uint row,
                       int depth, uint item) {
  local const char *first =
      (local const char *)(size_t)(slab + slab_offset(transposed, rows, row, item % 4));
#pragma unroll
  for (int i = 0; i < count; i++) {
    local const double *at =
        (local const double *)(first + slab_offset(transposed, rows, 16 * i, depth));
    to[i] = transposed ? (double2)(at[0], at[ROW_PITCH]) : *(local const double2 *)at;
  }
}

INLINE void read_step(operands *to, uint a, uint b, int step, uint item) {
#pragma unroll
  for (int i = 0; i < DEPTHS; i++) {
    const int depth = 4 * (DEPTHS * step + i);
    read_pairs(to->a[i], ITEM_ROWS / 2, a, TRANSPOSE_A, BLOCK_ROWS, sum_row(item, 0), depth, item);
    read_pairs(to->b[i], ITEM_COLUMNS / 4, b, TRANSPOSE_B, BLOCK_COLUMNS,
               sum_column(item & ~31, 0) + item % 32 / 4 * 2, depth, item);
  }
}

// `first` and `second` are the lane's two rows in each of its two columns.
INLINE void multiply_in_warp(real *first, real *second, double4 a, double2 b) {
#if DEPTHS == 2
  __asm__ volatile("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 "
                   "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                   : "+d"(first[0]), "+d"(second[0]), "+d"(first[1]), "+d"(second[1])
                   : "d"(a.s0), "d"(a.s1), "d"(a.s2), "d"(a.s3), "d"(b.s0), "d"(b.s1));
#else
  __asm__ volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 "
                   "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                   : "+d"(first[0]), "+d"(second[0]), "+d"(first[1]), "+d"(second[1])
                   : "d"(a.s0), "d"(a.s1), "d"(b.s0));
#endif
}

INLINE void accumulate(real sums[ITEM_COLUMNS][ITEM_ROWS], const operands *from) {
#pragma unroll
  for (int j = 0; j < ITEM_COLUMNS; j += 4) {
    const double4 b = (double4)(from->b[0][j / 4], from->b[DEPTHS - 1][j / 4]);
#pragma unroll
    for (int i = 0; i < ITEM_ROWS; i += 2) {
      const double4 a = (double4)(from->a[0][i / 2], from->a[DEPTHS - 1][i / 2]);
      multiply_in_warp(sums[j] + i, sums[j + 2] + i, a, b.even);
      multiply_in_warp(sums[j + 1] + i, sums[j + 3] + i, a, b.odd);
    }
  }
}
