
// The GPU kernels for a triangle of at most LEAF rows. They are bound by latency, not arithmetic:
// the host leaves everything larger to products. It defines LEAF and the work-group's sides,
// ITEMS_DOWN and ITEMS_ACROSS.
//
// Work-item (x, y) keeps the entries (x + i ITEMS_DOWN, y + j ITEMS_ACROSS) of a square in
// registers. The columns are finished in turn, and each is passed through local memory and
// subtracted from the later ones.

#define KEPT_ROWS (LEAF / ITEMS_DOWN)
#define KEPT_COLUMNS (LEAF / ITEMS_ACROSS)
#define ROW(i) ((int)get_local_id(0) + (i)*ITEMS_DOWN)
#define COLUMN(j) ((int)get_local_id(1) + (j)*ITEMS_ACROSS)
#define EACH_KEPT(i, j)                                                                            \
  _Pragma("unroll") for (int j = 0; j < KEPT_COLUMNS; j++)                                         \
      _Pragma("unroll") for (int i = 0; i < KEPT_ROWS; i++)

// A lower triangle is packed by columns. This is where a column's row 0 would be.
#define TRIANGLE_SIZE (LEAF * (LEAF + 1) / 2)
INLINE local real *column_of(local real *triangle, int column) {
  return triangle + column * LEAF - column * (column + 1) / 2;
}

// Copies a lower triangle with its diagonal inverted, padded with the identity.
INLINE void stage_triangle(local real *staged, view lower, int n, int unit) {
  real values[KEPT_COLUMNS][KEPT_ROWS];
  EACH_KEPT (i, j)
    values[j][i] = ROW(i) < n && ROW(i) > COLUMN(j) ? *entry(lower, ROW(i), COLUMN(j)) : 0;
  for (int row = ROW(COLUMN(0)); row < LEAF; row += ITEMS_DOWN * ITEMS_ACROSS)
    column_of(staged, row)[row] = unit || row >= n ? 1 : 1 / *entry(lower, row, row);
  EACH_KEPT (i, j)
    if (ROW(i) > COLUMN(j))
      column_of(staged, COLUMN(j))[ROW(i)] = values[j][i];
}

INLINE void load_sides(real kept[KEPT_COLUMNS][KEPT_ROWS], view sides, int m, int n) {
  EACH_KEPT (i, j)
    kept[j][i] = ROW(i) < m && COLUMN(j) < n ? *entry(sides, ROW(i), COLUMN(j)) : 0;
}

INLINE void store_sides(real kept[KEPT_COLUMNS][KEPT_ROWS], view sides, int m, int n) {
  EACH_KEPT (i, j)
    if (ROW(i) < m && COLUMN(j) < n)
      *entry(sides, ROW(i), COLUMN(j)) = kept[j][i];
}

// `column` is among the work-items' `own`th, which is a constant.
INLINE void solve_column(real kept[KEPT_COLUMNS][KEPT_ROWS], int own, int column,
                         local const real *factors, local real *passed) {
  const real inverse = factors[column];
  EACH_KEPT (i, j)
    if (j == own && COLUMN(j) == column)
      passed[ROW(i)] = kept[j][i] *= inverse;
  barrier(CLK_LOCAL_MEM_FENCE);
  EACH_KEPT (i, j) {
    const real rest = kept[j][i] - passed[ROW(i)] * factors[COLUMN(j)];
    kept[j][i] = j > own || (j == own && COLUMN(j) > column) ? rest : kept[j][i];
  }
}

// Overwrites the m × n B with the X of X A' = alpha B. A work-group has LEAF rows.
kernel void trsm(int m, int n, real alpha, global const real *a, int4 layout_a, int part, int unit,
                 global real *b, int4 layout_b) {
  local real staged[TRIANGLE_SIZE];
  local real passed[2][LEAF]; // Used in turn, so that a column needs one barrier.
  view lower = view_of(a, layout_a), sides = view_of(b, layout_b);
  if (part == PART_UPPER)
    reverse_system(&lower, &sides, n);
  sides = view_from(sides, get_group_id(0) * LEAF, 0);
  m -= get_group_id(0) * LEAF;
  real kept[KEPT_COLUMNS][KEPT_ROWS];
  load_sides(kept, sides, m, n);
  stage_triangle(staged, lower, n, unit);
  EACH_KEPT (i, j)
    kept[j][i] *= alpha;
  barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
  for (int own = 0; own < KEPT_COLUMNS; own++) {
#pragma unroll 1
    for (int column = own * ITEMS_ACROSS; column < (own + 1) * ITEMS_ACROSS; column++)
      solve_column(kept, own, column, column_of(staged, column), passed[column % 2]);
  }
  store_sides(kept, sides, m, n);
}

// The column stays in `passed`, not yet divided by its pivot's root. `multiples` gets how much of
// it is taken from each of the work-item's columns. Entries above the diagonal are updated too, and
// never used.
INLINE void eliminate_column(real kept[KEPT_COLUMNS][KEPT_ROWS], int own, int column,
                             local real *passed, real *multiples) {
  EACH_KEPT (i, j)
    if (j == own && COLUMN(j) == column && ROW(i) >= column)
      passed[ROW(i)] = kept[j][i];
  barrier(CLK_LOCAL_MEM_FENCE);
  const real inverse_root = rsqrt(passed[column]);
  EACH_KEPT (i, j) {
    const real factor = j > own || COLUMN(j) > column ? passed[COLUMN(j)] : 0;
    multiples[j] = factor * inverse_root * inverse_root;
    if (j >= own && (i + 1) * ITEMS_DOWN > j * ITEMS_ACROSS)
      kept[j][i] -= passed[ROW(i)] * multiples[j];
  }
}

// Pads it with the identity.
INLINE void load_triangle(real kept[KEPT_COLUMNS][KEPT_ROWS], view matrix, int n) {
  EACH_KEPT (i, j)
    kept[j][i] =
        ROW(i) < n && ROW(i) >= COLUMN(j) ? *entry(matrix, ROW(i), COLUMN(j)) : ROW(i) == COLUMN(j);
}

// As potrf and then trsm of the m × n B below A, in little more than the time of one. Every
// work-group factors A for itself, and none writes it.
kernel void solve_unfactored(int m, int n, global const real *a, int4 layout_a, global real *b,
                             int4 layout_b) {
  local real passed[TRIANGLE_SIZE], passed_sides[2][LEAF];
  const view sides = view_from(view_of(b, layout_b), get_group_id(0) * LEAF, 0);
  m -= get_group_id(0) * LEAF;
  real kept[KEPT_COLUMNS][KEPT_ROWS], solved[KEPT_COLUMNS][KEPT_ROWS];
  load_triangle(kept, view_of(a, layout_a), n);
  load_sides(solved, sides, m, n);
#pragma unroll
  for (int own = 0; own < KEPT_COLUMNS; own++) {
#pragma unroll 1
    for (int column = own * ITEMS_ACROSS; column < (own + 1) * ITEMS_ACROSS; column++) {
      local real *own_sides = passed_sides[column % 2];
      EACH_KEPT (i, j)
        if (j == own && COLUMN(j) == column)
          own_sides[ROW(i)] = solved[j][i];
      real multiples[KEPT_COLUMNS];
      eliminate_column(kept, own, column, column_of(passed, column), multiples);
      EACH_KEPT (i, j)
        if (j >= own)
          solved[j][i] -= own_sides[ROW(i)] * multiples[j];
    }
  }
  EACH_KEPT (i, j)
    solved[j][i] *= rsqrt(column_of(passed, COLUMN(j))[COLUMN(j)]);
  store_sides(solved, sides, m, n);
}

// Overwrites the lower triangle of each LEAF × LEAF square on A's diagonal with its own Cholesky
// factor, in a work-group each. See note_pivot for the last three arguments. Each square has its
// own `failure`.
kernel void potrf(int n, global real *a, int4 layout, int before, int is_first,
                  global int *failure) {
  local real passed[TRIANGLE_SIZE];
  local int first_bad;
  const int item = ROW(COLUMN(0)), start = get_group_id(0) * LEAF;
  const view matrix = view_from(view_of(a, layout), start, start);
  n = min(n - start, LEAF);
  real kept[KEPT_COLUMNS][KEPT_ROWS], multiples[KEPT_COLUMNS];
  load_triangle(kept, matrix, n);
  if (item == 0)
    first_bad = LEAF;
#pragma unroll
  for (int own = 0; own < KEPT_COLUMNS; own++) {
#pragma unroll 1
    for (int column = own * ITEMS_ACROSS; column < (own + 1) * ITEMS_ACROSS; column++)
      eliminate_column(kept, own, column, column_of(passed, column), multiples);
  }
  for (int column = item; column < n; column += ITEMS_DOWN * ITEMS_ACROSS)
    if (!is_good_pivot(column_of(passed, column)[column]))
      atomic_min(&first_bad, column);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item == 0)
    note_pivot(failure + get_group_id(0), is_first,
               first_bad < n ? before + start + first_bad + 1 : 0);
#pragma unroll
  for (int j = 0; j < KEPT_COLUMNS; j++) {
    local const real *column = column_of(passed, COLUMN(j));
    const real inverse_root = rsqrt(column[COLUMN(j)]);
#pragma unroll
    for (int i = 0; i < KEPT_ROWS; i++)
      if (ROW(i) < n && ROW(i) >= COLUMN(j))
        *entry(matrix, ROW(i), COLUMN(j)) = column[ROW(i)] * inverse_root;
  }
}
