
// The GPU product, around a pipeline that supplies sum_block and a core that says by sum_row and
// sum_column which entries a work-item sums. All work-items have the same pattern of entries,
// shifted. sum_block returns whether the work-item has any.

// Work-groups that run together cover a band of this many blocks across, and so share the cache.
#define BAND 8

// NVIDIA's compiler must know of a large work-group. It then ignores a limit on registers.
#if GROUP_X * GROUP_Y * GROUP_Z > 256
#define GROUP_ATTRIBUTE __attribute__((reqd_work_group_size(GROUP_X, GROUP_Y, GROUP_Z)))
#else
#define GROUP_ATTRIBUTE
#endif

// Several rows of two columns are read before any is written, so that the reads are in flight
// together. `pair` and `start` are constants.
#define UPDATED_ROWS (ITEM_ROWS < 16 ? ITEM_ROWS : 8)
INLINE void update_entries(view c, int m, int n, int part, int top, int side, real alpha, real beta,
                           real sums[ITEM_COLUMNS][ITEM_ROWS], int pair, int start) {
  real old[2][UPDATED_ROWS];
#pragma unroll
  for (int j = 0; j < 2; j++) {
    const int column = side + sum_column(0, pair + j);
    global const element *source = entry(c, top, column);
    const int end = beta != 0 && column < n ? m - top : 0;
#pragma unroll
    for (int i = 0; i < UPDATED_ROWS; i++)
      old[j][i] = sum_row(0, start + i) < end ? load(source + sum_row(0, start + i)) : 0;
  }
#pragma unroll
  for (int j = 0; j < 2; j++) {
    const int column = side + sum_column(0, pair + j);
    global element *target = entry(c, top, column);
    const int first = part == PART_LOWER ? column - top : 0;
    const int end = column >= n ? 0 : (part == PART_UPPER ? min(column + 1, m) : m) - top;
#pragma unroll
    for (int i = 0; i < UPDATED_ROWS; i++) {
      const int row = sum_row(0, start + i);
      if (row >= first && row < end)
        store(target + row, alpha * sums[pair + j][start + i] + beta * old[j][i]);
    }
  }
}

INLINE void update_block(view c, int m, int n, int part, int top, int side, real alpha, real beta,
                         real sums[ITEM_COLUMNS][ITEM_ROWS], uint item) {
#pragma unroll
  for (int pair = 0; pair < ITEM_COLUMNS; pair += 2) {
#pragma unroll
    for (int start = 0; start < ITEM_ROWS; start += UPDATED_ROWS)
      update_entries(c, m, n, part, top + sum_row(item, 0), side + sum_column(item, 0), alpha, beta,
                     sums, pair, start);
  }
}

#ifdef WARP
// A shallow product would otherwise spend much of its time waiting for C.
INLINE void prefetch_block(view c, int rows, int columns, uint item) {
  const int line = 128 / sizeof(element), lines = BLOCK_ROWS / line;
  for (int i = item; i < lines * min(columns, BLOCK_COLUMNS); i += GROUP_X * GROUP_Y * GROUP_Z)
    prefetch_line(entry(c, min(i % lines * line, rows - 1), i / lines));
}
#endif

INLINE void store_sums(global real *all, int m, int n, int top, int side,
                       real sums[ITEM_COLUMNS][ITEM_ROWS], uint item) {
  top += sum_row(item, 0);
  side += sum_column(item, 0);
#pragma unroll
  for (int j = 0; j < ITEM_COLUMNS; j++) {
    const int column = side + sum_column(0, j), end = column < n ? m - top : 0;
    global real *target = all + top + (long)column * m;
#pragma unroll
    for (int i = 0; i < ITEM_ROWS; i++)
      if (sum_row(0, i) < end)
        target[sum_row(0, i)] = sums[j][i];
  }
}

// C = alpha A B' + beta C in a part of C, for an m × k A and an n × k B with k > 0. The host may
// fix the transposes by TRANSPOSE_A and TRANSPOSE_B, which saves registers.
//
// With several work-groups in dimension 2, each takes a *slice* of k, and `c` gets their m × n sums
// as they are, one after another, for add_slices. The host defines SLICE_UNIT, and sees that no
// slice is empty.
kernel GROUP_ATTRIBUTE void gemm(int m, int n, int k, real alpha, global const element *a,
                                 int4 layout_a, global const element *b, int4 layout_b, real beta,
                                 global element *c, int4 layout_c, int part) {
  local real slabs[LOCAL_BYTES / sizeof(real)] __attribute__((aligned(LOCAL_ALIGNMENT)));
#ifdef TRANSPOSE_A
  layout_a.TRANSPOSED = TRANSPOSE_A;
  layout_b.TRANSPOSED = TRANSPOSE_B;
#endif
  layout_c.TRANSPOSED = false;
  const uint item = get_local_id(0) + (get_local_id(1) + get_local_id(2) * GROUP_Y) * GROUP_X;
  const int band = get_group_id(1) / BAND * BAND;
  const int band_width = min((int)get_num_groups(1) - band, BAND);
  const int in_band = get_group_id(0) + (get_group_id(1) - band) * get_num_groups(0);
  const int top = in_band / band_width * BLOCK_ROWS;
  const int side = (band + in_band % band_width) * BLOCK_COLUMNS;
  if (!block_meets_part(part, top, side, BLOCK_ROWS, BLOCK_COLUMNS))
    return;

  const int slices = get_num_groups(2), slice = get_group_id(2);
  const int depth = divide_up(k, slices * SLICE_UNIT) * SLICE_UNIT, done = slice * depth;
  const view result = view_of(c, layout_c);
#ifdef WARP
  if (beta != 0 && slices == 1)
    prefetch_block(view_from(result, top, side), m - top, n - side, item);
#endif
  real sums[ITEM_COLUMNS][ITEM_ROWS] = {{0}};
  if (!sum_block(sums, slabs, factor_of(a, layout_a, top, done, m),
                 factor_of(b, layout_b, side, done, n), min(depth, k - done), item))
    return;
  if (slices > 1)
    store_sums((global real *)c + (long)slice * m * n, m, n, top, side, sums, item);
#ifdef UPDATES_CHUNKS
  else if (top + BLOCK_ROWS <= m && side + BLOCK_COLUMNS <= n && is_aligned(result, CHUNK(false)) &&
           block_within_part(part, top, side, BLOCK_ROWS, BLOCK_COLUMNS))
    update_chunks(view_from(result, top, side), alpha, beta, sums, item);
#endif
  else
    update_block(result, m, n, part, top, side, alpha, beta, sums, item);
}
