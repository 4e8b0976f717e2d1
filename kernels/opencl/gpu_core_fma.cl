
// The core of gpu_pipeline.cl in portable OpenCL C. A work-item sums ITEM_ROWS × ITEM_COLUMNS
// entries, in runs of 16 bytes that are spread over the block so that neighbours read neighbouring
// runs.

#if BITS == 64
#define RUN 2
#else
#define RUN 4
#endif
typedef JOIN(REAL, RUN) run;

#define ITEMS_DOWN (BLOCK_ROWS / ITEM_ROWS)
#define ITEMS_ACROSS (BLOCK_COLUMNS / ITEM_COLUMNS)

// Each 32 work-items form an 8 × 4 patch in Z order, in which pairs share a read of local memory.
INLINE int sum_row(uint item, int i) {
  const int down = item / 32 % (ITEMS_DOWN / 8) * 8 + (item & 1) + (item >> 1 & 6);
  return (down + i / RUN * ITEMS_DOWN) * RUN + i % RUN;
}

INLINE int sum_column(uint item, int j) {
  const int across = item / 32 / (ITEMS_DOWN / 8) * 4 + (item >> 1 & 1) + (item >> 3 & 2);
  return (across + j / RUN * ITEMS_ACROSS) * RUN + j % RUN;
}

typedef struct {
  real a[ITEM_ROWS];
  real b[ITEM_COLUMNS];
} operands;

INLINE void read_run(real *to, local const real *from) {
  const run values = *(local const run *)from;
  to[0] = values.s0;
  to[1] = values.s1;
#if RUN == 4
  to[2] = values.s2;
  to[3] = values.s3;
#endif
}

INLINE void read_operands(operands *to, local const real *a, local const real *b, uint item) {
#pragma unroll
  for (int i = 0; i < ITEM_ROWS; i += RUN)
    read_run(to->a + i, a + sum_row(item, 0) + i * ITEMS_DOWN);
#pragma unroll
  for (int j = 0; j < ITEM_COLUMNS; j += RUN)
    read_run(to->b + j, b + sum_column(item, 0) + j * ITEMS_ACROSS);
}

INLINE void accumulate(real sums[ITEM_COLUMNS][ITEM_ROWS], const operands *from) {
#pragma unroll
  for (int j = 0; j < ITEM_COLUMNS; j++) {
#pragma unroll
    for (int i = 0; i < ITEM_ROWS; i++)
      sums[j][i] += from->a[i] * from->b[j];
  }
}
