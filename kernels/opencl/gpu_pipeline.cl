
// The portable way of A and B to a core that supplies `operands`, read_operands and accumulate for
// one column.
//
// Three stages overlap: one slab is on its way from global memory to registers, the one before it
// is multiplied out of local memory, and the next step's operands are read during this step's sums.

#define LOADS(rows) ((rows)*SLAB_DEPTH / GROUP_SIZE)
#define MOST_LOADS LOADS(BLOCK_ROWS > BLOCK_COLUMNS ? BLOCK_ROWS : BLOCK_COLUMNS)

// A work-item's share of each slab: entry (row, column) and those that follow it by the two steps.
// Neighbouring work-items take entries that are neighbours in global memory.
typedef struct {
  global const element *next;
  long load_step;
  long column_step;
  int row, column;
  int rows_apart, columns_apart;
  int rows; // From the block's first to the matrix's last.
} loader;

INLINE loader loader_of(factor source, int block_rows, uint item) {
  const view matrix = source.matrix;
  const int transposed = source.transposed;
  loader from;
  from.row = transposed ? item / SLAB_DEPTH : item % block_rows;
  from.column = transposed ? item % SLAB_DEPTH : item / block_rows;
  from.rows_apart = transposed ? GROUP_SIZE / SLAB_DEPTH : 0;
  from.columns_apart = transposed ? 0 : GROUP_SIZE / block_rows;
  from.next = entry(matrix, from.row, from.column);
  from.load_step = from.rows_apart * matrix.down + from.columns_apart * matrix.across;
  from.column_step = matrix.across;
  from.rows = source.rows;
  return from;
}

// The first slab is the short one, padded with zeros, so that the others need no such check.
INLINE void load_first_slab(real *values, int count, loader *from, int depth) {
#pragma unroll
  for (int i = 0; i < MOST_LOADS; i++) {
    values[i] = 0;
    if (i < count && from->row + i * from->rows_apart < from->rows &&
        from->column + i * from->columns_apart < depth)
      values[i] = load(from->next + i * from->load_step);
  }
  from->next += depth * from->column_step;
}

INLINE void load_slab(real *values, int count, loader *from) {
#pragma unroll
  for (int i = 0; i < MOST_LOADS; i++)
    if (i < count && from->row + i * from->rows_apart < from->rows)
      values[i] = load(from->next + i * from->load_step);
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
#define LOCAL_BYTES (2 * PAIR_SIZE * sizeof(real))
#define LOCAL_ALIGNMENT 16

INLINE void read_step(operands *to, local const real *pair, int step, uint item) {
  read_operands(to, pair + step * PITCH(BLOCK_ROWS),
                pair + SLAB_SIZE(BLOCK_ROWS) + step * PITCH(BLOCK_COLUMNS), item);
}

INLINE bool sum_block(real sums[ITEM_COLUMNS][ITEM_ROWS], local real *slabs, factor left_factor,
                      factor right_factor, int k, uint item) {
  loader a = loader_of(left_factor, BLOCK_ROWS, item),
         b = loader_of(right_factor, BLOCK_COLUMNS, item);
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
    for (int step = 0; step < SLAB_DEPTH; step++) {
      operands following;
      read_step(&following, pair, step, item);
      accumulate(sums, &current);
      current = following;
    }
  }
  accumulate(sums, &current);
  return true;
}
