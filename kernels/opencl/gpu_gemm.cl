
// The GPU product, around a core that supplies `operands`, read_operands and accumulate for
// STEP_DEPTH columns, and says by sum_row and sum_column which entries a work-item sums. All
// work-items have the same pattern of entries, shifted.
//
// Three stages overlap: one slab is on its way from global memory to registers, the one before it
// is multiplied out of local memory, and the next step's operands are read during this step's sums.

#define STEPS (SLAB_DEPTH / STEP_DEPTH)
#define LOADS(rows) ((rows)*SLAB_DEPTH / GROUP_SIZE)
#define MOST_LOADS LOADS(BLOCK_ROWS > BLOCK_COLUMNS ? BLOCK_ROWS : BLOCK_COLUMNS)

// Work-groups that run together cover a band of this many blocks across, and so share the cache.
#define BAND 8

// A work-item's share of each slab: entry (row, column) and those that follow it by the two steps.
// Neighbouring work-items take entries that are neighbours in global memory.
typedef struct {
  global const real *next;
  long load_step;
  long column_step;
  int row, column;
  int rows_apart, columns_apart;
  int rows; // From the block's first to the matrix's last.
} loader;

INLINE loader loader_of(global const real *first, int leading, int transposed, int top, int rows,
                        int block_rows, uint item) {
  const view matrix = view_of(first, leading, transposed);
  loader from;
  from.row = transposed ? item / SLAB_DEPTH : item % block_rows;
  from.column = transposed ? item % SLAB_DEPTH : item / block_rows;
  from.rows_apart = transposed ? GROUP_SIZE / SLAB_DEPTH : 0;
  from.columns_apart = transposed ? 0 : GROUP_SIZE / block_rows;
  from.next = entry(matrix, top + from.row, from.column);
  from.load_step = from.rows_apart * matrix.down + from.columns_apart * matrix.across;
  from.column_step = matrix.across;
  from.rows = rows - top;
  return from;
}

// The first slab is the short one, padded with zeros, so that the others need no such check.
INLINE void load_first_slab(real *values, int count, loader *from, int depth) {
#pragma unroll
  for (int i = 0; i < MOST_LOADS; i++) {
    values[i] = 0;
    if (i < count && from->row + i * from->rows_apart < from->rows &&
        from->column + i * from->columns_apart < depth)
      values[i] = from->next[i * from->load_step];
  }
  from->next += depth * from->column_step;
}

INLINE void load_slab(real *values, int count, loader *from) {
#pragma unroll
  for (int i = 0; i < MOST_LOADS; i++)
    if (i < count && from->row + i * from->rows_apart < from->rows)
      values[i] = from->next[i * from->load_step];
  from->next += SLAB_DEPTH * from->column_step;
}

INLINE void store_slab(local real *slab, int block_rows, const real *values, const loader *from) {
  slab += from->row + from->column * PITCH(block_rows);
#pragma unroll
  for (int i = 0; i < MOST_LOADS; i++)
    if (i < LOADS(block_rows))
      slab[i * (from->rows_apart + from->columns_apart * PITCH(block_rows))] = values[i];
}

// `slabs` has room for two of A's, each followed by one of B's.
#define PAIR_SIZE (SLAB_SIZE(BLOCK_ROWS) + SLAB_SIZE(BLOCK_COLUMNS))

INLINE void read_step(operands *to, local const real *pair, int step, uint item) {
  read_operands(to, pair + step * STEP_DEPTH * PITCH(BLOCK_ROWS),
                pair + SLAB_SIZE(BLOCK_ROWS) + step * STEP_DEPTH * PITCH(BLOCK_COLUMNS), item);
}

INLINE void sum_block(real sums[ITEM_COLUMNS][ITEM_ROWS], local real *slabs, loader a, loader b,
                      int k, uint item) {
  real next_a[MOST_LOADS], next_b[MOST_LOADS];
  load_first_slab(next_a, LOADS(BLOCK_ROWS), &a, (k - 1) % SLAB_DEPTH + 1);
  load_first_slab(next_b, LOADS(BLOCK_COLUMNS), &b, (k - 1) % SLAB_DEPTH + 1);
  // Each turn starts with the last step of the turn before, which for the first adds nothing.
  operands current = {0};
  for (int left = divide_up(k, SLAB_DEPTH); left > 0; left--) {
    local real *pair = slabs + (left & 1) * PAIR_SIZE;
    store_slab(pair, BLOCK_ROWS, next_a, &a);
    store_slab(pair + SLAB_SIZE(BLOCK_ROWS), BLOCK_COLUMNS, next_b, &b);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (left > 1) {
      load_slab(next_a, LOADS(BLOCK_ROWS), &a);
      load_slab(next_b, LOADS(BLOCK_COLUMNS), &b);
    }
#pragma unroll
    for (int step = 0; step < STEPS; step++) {
      operands following;
      read_step(&following, pair, step, item);
      accumulate(sums, &current);
      current = following;
    }
  }
  accumulate(sums, &current);
}

// Two columns of C are read before either is written, so that their reads are in flight together.
INLINE void update_block(view c, int m, int n, int part, int top, int side, real alpha, real beta,
                         real sums[ITEM_COLUMNS][ITEM_ROWS], uint item) {
  top += sum_row(item, 0);
  side += sum_column(item, 0);
#pragma unroll
  for (int pair = 0; pair < ITEM_COLUMNS; pair += 2) {
    real old[2][ITEM_ROWS];
#pragma unroll
    for (int j = 0; j < 2; j++) {
      const int column = side + sum_column(0, pair + j);
      global const real *source = entry(c, top, column);
      const int end = beta != 0 && column < n ? m - top : 0;
#pragma unroll
      for (int i = 0; i < ITEM_ROWS; i++)
        old[j][i] = sum_row(0, i) < end ? source[sum_row(0, i)] : 0;
    }
#pragma unroll
    for (int j = 0; j < 2; j++) {
      const int column = side + sum_column(0, pair + j);
      global real *target = entry(c, top, column);
      const int first = part == PART_LOWER ? column - top : 0;
      const int end = column >= n ? 0 : (part == PART_UPPER ? min(column + 1, m) : m) - top;
#pragma unroll
      for (int i = 0; i < ITEM_ROWS; i++)
        if (sum_row(0, i) >= first && sum_row(0, i) < end)
          target[sum_row(0, i)] = alpha * sums[pair + j][i] + beta * old[j][i];
    }
  }
}

// C = alpha A B' + beta C in a part of C, for an m × k A and an n × k B with k > 0. The host may
// fix the transposes by TRANSPOSE_A and TRANSPOSE_B, which saves registers.
kernel void gemm(int m, int n, int k, real alpha, global const real *a, int leading_a,
                 int transpose_a, global const real *b, int leading_b, int transpose_b, real beta,
                 global real *c, int leading_c, int part) {
  local real slabs[2 * PAIR_SIZE] __attribute__((aligned(16)));
#ifdef TRANSPOSE_A
  transpose_a = TRANSPOSE_A;
  transpose_b = TRANSPOSE_B;
#endif
  const uint item = get_local_id(0) + get_local_id(1) * (BLOCK_ROWS / ITEM_ROWS);
  const int band = get_group_id(1) / BAND * BAND;
  const int band_width = min((int)get_num_groups(1) - band, BAND);
  const int in_band = get_group_id(0) + (get_group_id(1) - band) * get_num_groups(0);
  const int top = in_band / band_width * BLOCK_ROWS;
  const int side = (band + in_band % band_width) * BLOCK_COLUMNS;
  if (!block_meets_part(part, top, side, BLOCK_ROWS, BLOCK_COLUMNS))
    return;

  real sums[ITEM_COLUMNS][ITEM_ROWS] = {{0}};
  sum_block(sums, slabs, loader_of(a, leading_a, transpose_a, top, m, BLOCK_ROWS, item),
            loader_of(b, leading_b, transpose_b, side, n, BLOCK_COLUMNS, item), k, item);
  update_block(view_of(c, leading_c, false), m, n, part, top, side, alpha, beta, sums, item);
}
