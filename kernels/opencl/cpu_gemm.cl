
// A block of A stays in the second-level cache while strips of B pass through the first.
#define BLOCK_DEPTH 256
#define BLOCK_ROWS (1024 / (int)sizeof(real))
#define BLOCK_COLUMNS ROUND_UP(256, PANEL)

typedef struct {
  view c;
  int part;
  real alpha;
  real beta;
} update;

INLINE void update_patch(update to, vector patch[PANEL][VECTORS], int row, int column) {
#pragma unroll
  for (int j = 0; j < PANEL; j++) {
    global unaligned_vector *target = (global unaligned_vector *)entry(to.c, row, column + j);
#pragma unroll
    for (int v = 0; v < VECTORS; v++) {
      target[v] =
          to.beta == 0 ? to.alpha * patch[j][v] : to.alpha * patch[j][v] + to.beta * target[v];
    }
  }
}

// For a patch that crosses C's edge or diagonal.
INLINE void update_entries(update to, vector patch[PANEL][VECTORS], int row, int column, int rows,
                           int columns) {
  real sums[PANEL][STRIP] CACHE_ALIGNED;
#pragma unroll
  for (int j = 0; j < PANEL; j++) {
#pragma unroll
    for (int v = 0; v < VECTORS; v++)
      ((vector *)sums[j])[v] = to.alpha * patch[j][v];
  }
  for (int j = 0; j < columns; j++) {
    const int diagonal = column + j - row;
    const int first = to.part == PART_LOWER ? max(diagonal, 0) : 0;
    const int end = to.part == PART_UPPER ? min(diagonal + 1, rows) : rows;
    global real *target = entry(to.c, row, column + j);
    for (int i = first; i < end; i++)
      target[i] = to.beta == 0 ? sums[j][i] : sums[j][i] + to.beta * target[i];
  }
}

// Adds the product of two packed blocks to the block of C at (row, column).
INLINE void multiply_blocks(update to, const real *left, const real *right, int row, int column,
                            int rows, int columns, int depth) {
  for (int j = 0; j < columns; j += PANEL) {
    for (int i = 0; i < rows; i += STRIP) {
      if (!block_meets_part(to.part, row + i, column + j, STRIP, PANEL))
        continue;
#pragma unroll
      for (int ahead = 0; ahead < PANEL; ahead++) {
#pragma unroll
        for (int line = 0; line < STRIP; line += LINE)
          PREFETCH(entry(to.c, row + i + line + LINE - 1, column + j + ahead));
      }
      vector patch[PANEL][VECTORS];
      multiply_strips(patch, left + i * depth, right + j * depth, depth);
      if (i + STRIP <= rows && j + PANEL <= columns &&
          block_within_part(to.part, row + i, column + j, STRIP, PANEL))
        update_patch(to, patch, row + i, column + j);
      else
        update_entries(to, patch, row + i, column + j, min(rows - i, STRIP),
                       min(columns - j, PANEL));
    }
  }
}

// C = alpha A B' + beta C in a part of C, for an m × k A and an n × k B with k > 0. The work-items
// share C evenly, however many there are.
kernel void gemm(int m, int n, int k, real alpha, global const real *a, int leading_a,
                 int transpose_a, global const real *b, int leading_b, int transpose_b, real beta,
                 global real *c, int leading_c, int part) {
  real left[BLOCK_ROWS * BLOCK_DEPTH] CACHE_ALIGNED;
  real right[BLOCK_COLUMNS * BLOCK_DEPTH] CACHE_ALIGNED;
  const view all_a = view_of(a, leading_a, transpose_a), all_b = view_of(b, leading_b, transpose_b);

  // Drivers give each core a run of consecutive work-groups. Taking columns from both ends in turn
  // makes the runs equally long in a triangle.
  const int turn = get_global_id(1), turns = get_global_size(1);
  const int share = turn % 2 ? turns - 1 - turn / 2 : turn / 2;
  const int height = ROUND_UP(divide_up(m, get_global_size(0)), STRIP);
  const int width = ROUND_UP(divide_up(n, turns), PANEL);
  const int top = get_global_id(0) * height, bottom = min(top + height, m);
  const int end = min((share + 1) * width, n);

  for (int column = share * width; column < end; column += BLOCK_COLUMNS) {
    const int columns = min(end - column, BLOCK_COLUMNS);
    if (top >= bottom || !block_meets_part(part, top, column, bottom - top, columns))
      continue;
    for (int done = 0; done < k; done += BLOCK_DEPTH) {
      const int depth = min(k - done, BLOCK_DEPTH);
      const update to = {view_of(c, leading_c, false), part, alpha, done == 0 ? beta : 1};
      pack(right, PANEL, depth, view_from(all_b, column, done), columns, depth);
      for (int row = top; row < bottom; row += BLOCK_ROWS) {
        const int rows = min(bottom - row, BLOCK_ROWS);
        if (!block_meets_part(part, row, column, rows, columns))
          continue;
        pack(left, STRIP, depth, view_from(all_a, row, done), rows, depth);
        multiply_blocks(to, left, right, row, column, rows, columns, depth);
      }
    }
  }
}
