
// The kernel for NVIDIA's f64 tensor cores. In a team, WARPS_DOWN × WARPS_ACROSS warps each sum a
// tile of (8 ITEM_ROWS) × (4 ITEM_COLUMNS) entries. TEAMS teams take the run's products in turn,
// which shortens the wait for the longest run.
//
// In an 8 × 8 × 4 product, lane 4 g + t holds row g of A and column g of B at depth t, and columns
// 2 t and 2 t + 1 of row g of the sum. Lanes read STEPS such depths at once, from the
// address space SPACE.

#define FRAGMENTS_ACROSS (ITEM_COLUMNS / 2)
#define TEAM_ITEMS (32 * WARPS_DOWN * WARPS_ACROSS)

typedef struct {
  double a[STEPS][ITEM_ROWS], b[STEPS][FRAGMENTS_ACROSS];
} operands;

// `start` is the lane's first depth, and `column` its first column of B.
INLINE void read_operands(operands *to, run own, SPACE const double *a, SPACE const double *b,
                          int k, const patch *part, int column, int start) {
#pragma unroll
  for (int step = 0; step < STEPS; step++) {
    const int depth = start + 4 * step;
#pragma unroll
    for (int i = 0; i < ITEM_ROWS; i++)
      to->a[step][i] = depth < k ? a[min(part->rows[i], own.m - 1) + depth * own.m] : 0;
#pragma unroll
    for (int j = 0; j < FRAGMENTS_ACROSS; j++)
      to->b[step][j] = depth < k ? b[depth + min(column + 8 * j, own.n - 1) * k] : 0;
  }
}

// `left` and `right` are the lane's two columns of sums.
INLINE void multiply_8_rows(double *left, double *right, const double *a, double b) {
  __asm__ volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                   : "+d"(*left), "+d"(*right)
                   : "d"(*a), "d"(b));
}

// Compute capability 9.0 takes two fragments of A in the time of one.
INLINE void multiply_16_rows(double *left, double *right, const double *a, double b) {
#if PAIRS
  __asm__ volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 "
                   "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                   : "+d"(left[0]), "+d"(right[0]), "+d"(left[1]), "+d"(right[1])
                   : "d"(a[0]), "d"(a[1]), "d"(b));
#else
  multiply_8_rows(left, right, a, b);
  multiply_8_rows(left + 1, right + 1, a + 1, b);
#endif
}

INLINE void accumulate(patch *part, const operands *from) {
#pragma unroll
  for (int step = 0; step < STEPS; step++) {
#pragma unroll
    for (int j = 0; j < FRAGMENTS_ACROSS; j++) {
      double *left = part->sums[2 * j], *right = part->sums[2 * j + 1];
#pragma unroll
      for (int i = 0; i < ITEM_ROWS; i += 2) {
        if (i + 1 < ITEM_ROWS)
          multiply_16_rows(left + i, right + i, from->a[step] + i, from->b[step][j]);
        else
          multiply_8_rows(left + i, right + i, from->a[step] + i, from->b[step][j]);
      }
    }
  }
}
