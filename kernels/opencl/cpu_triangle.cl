
// Both kernels go through a triangle of at most LEAF rows a panel at a time. All earlier columns
// are applied to a panel by one product, so only a PANEL × PANEL triangle is solved by
// substitution. The host defines LEAF.

#define PADDED_LEAF ROUND_UP(LEAF, PANEL)
#define SOLVE_ROWS 64

// Where the strip of a packed triangle that starts at `row` lies. Each ends at the diagonal.
#define TRIANGLE_OFFSET(row) ((row) * ((row) + PANEL) / 2)

// Packs a lower triangle with its diagonal inverted. The padding is zero.
INLINE void pack_triangle(real *packed, view lower, int n, int unit) {
  for (int row = 0; row < n; row += PANEL) {
    real *strip = packed + TRIANGLE_OFFSET(row);
    pack_strip(strip, PANEL, view_from(lower, row, 0), n - row, row);
    for (int j = row; j < row + PANEL; j++) {
      for (int i = j; i < row + PANEL; i++) {
        const real value = i < n ? *entry(lower, i, j) : 0;
        strip[j * PANEL + i - row] = i != j ? value : unit || i >= n ? 1 : 1 / value;
      }
    }
  }
}

// Writes rows `first` to `rows` of one column of packed strips back to the matrix.
INLINE void unpack_column(view target, const real *packed, int pitch, int first, int rows,
                          int column) {
  for (int row = first - first % STRIP; row < rows; row += STRIP) {
    const real *from = packed + row * pitch + column * STRIP;
    global real *to = entry(target, row, column);
    if (target.down == 1 && row >= first && row + STRIP <= rows) {
#pragma unroll
      for (int v = 0; v < VECTORS; v++)
        ((global unaligned_vector *)to)[v] = ((const vector *)from)[v];
    } else {
      for (int i = max(first - row, 0); i < min(rows - row, STRIP); i++)
        to[i * target.down] = from[i];
    }
  }
}

INLINE real *packed_entry(real *strips, int pitch, int row, int column) {
  return strips + (row - row % STRIP) * pitch + column * STRIP + row % STRIP;
}

// Writes packed strips back to the matrix, along whichever way it is contiguous.
INLINE void unpack(view target, real *packed, int pitch, int rows, int columns) {
  int column = 0;
  for (; target.across == 1 && column + LINE <= columns; column += LINE) {
    for (int row = 0; row < rows; row++) {
      const real *from = packed_entry(packed, pitch, row, column);
      global real *to = entry(target, row, column);
#pragma unroll
      for (int j = 0; j < LINE; j++)
        to[j] = from[j * STRIP];
    }
  }
  for (; column < columns; column++)
    unpack_column(target, packed, pitch, 0, rows, column);
}

// Zeroes the columns from `n` to the end of the last panel in packed strips.
INLINE void pad_columns(real *packed, int pitch, int rows, int n) {
  for (int row = 0; row < rows; row += STRIP)
    for (int i = n * STRIP; i < pitch * STRIP; i++)
      packed[row * pitch + i] = 0;
}

// Solves for the panel at `column` of one strip, whose earlier columns are solved.
INLINE void solve_patch(real *strip, const real *triangle_strip, int column, real alpha) {
  vector patch[PANEL][VECTORS];
  multiply_strips(patch, strip, triangle_strip, column);
  vector *sides = (vector *)(strip + column * STRIP);
  const real *corner = triangle_strip + column * PANEL;
#pragma unroll
  for (int j = 0; j < PANEL; j++) {
#pragma unroll
    for (int v = 0; v < VECTORS; v++) {
      const vector solved = (alpha * sides[j * VECTORS + v] - patch[j][v]) * corner[j * PANEL + j];
      sides[j * VECTORS + v] = solved;
#pragma unroll
      for (int later = j + 1; later < PANEL; later++)
        patch[later][v] += solved * corner[j * PANEL + later];
    }
  }
}

// Overwrites the m × n B with the X of X A' = alpha B. The work-items share B's rows evenly.
kernel void trsm(int m, int n, real alpha, global const real *a, int4 layout_a, int part, int unit,
                 global real *b, int4 layout_b) {
  real triangle[TRIANGLE_OFFSET(PADDED_LEAF)] CACHE_ALIGNED;
  real strips[SOLVE_ROWS * PADDED_LEAF] CACHE_ALIGNED;
  view lower = view_of(a, layout_a), sides = view_of(b, layout_b);
  if (part == PART_UPPER)
    reverse_system(&lower, &sides, n);
  pack_triangle(triangle, lower, n, unit);

  const int pitch = ROUND_UP(n, PANEL);
  const int height = ROUND_UP(divide_up(m, get_global_size(0)), STRIP);
  const int top = get_global_id(0) * height, bottom = min(top + height, m);
  for (int row = top; row < bottom; row += SOLVE_ROWS) {
    const int rows = min(bottom - row, SOLVE_ROWS);
    pack(strips, STRIP, pitch, view_from(sides, row, 0), rows, n);
    pad_columns(strips, pitch, rows, n);
    for (int column = 0; column < n; column += PANEL)
      for (int i = 0; i < rows; i += STRIP)
        solve_patch(strips + i * pitch, triangle + TRIANGLE_OFFSET(column), column, alpha);
    unpack(view_from(sides, row, 0), strips, pitch, rows, n);
  }
}

// Subtracts the finished columns' contribution from the panel at `column`.
INLINE void update_panel(real *strips, int pitch, int n, int column) {
  real right[PANEL * LEAF];
  for (int i = 0; i < PANEL; i++) {
    const real *from = packed_entry(strips, pitch, min(column + i, n - 1), 0);
    for (int j = 0; j < column; j++)
      right[j * PANEL + i] = from[j * STRIP];
  }
  for (int row = column - column % STRIP; row < n; row += STRIP) {
    vector patch[PANEL][VECTORS];
    multiply_strips(patch, strips + row * pitch, right, column);
    vector *target = (vector *)packed_entry(strips, pitch, row, column);
#pragma unroll
    for (int j = 0; j < PANEL; j++) {
#pragma unroll
      for (int v = 0; v < VECTORS; v++)
        target[j * VECTORS + v] -= patch[j][v];
    }
  }
}

// Finishes `column`, given all before it, in the panel that starts at `first`.
INLINE bool factor_column(real *strips, int pitch, int n, int first, int column) {
  real factors[PANEL];
  real pivot = *packed_entry(strips, pitch, column, column);
  for (int j = 0; j < column - first; j++) {
    factors[j] = *packed_entry(strips, pitch, column, first + j);
    pivot -= factors[j] * factors[j];
  }
  const real root = sqrt(pivot), inverse = 1 / root;
  for (int row = column - column % LANES; row < n; row += LANES) {
    vector *panel = (vector *)packed_entry(strips, pitch, row, first);
    vector sum = panel[(column - first) * VECTORS];
    for (int j = 0; j < column - first; j++)
      sum -= panel[j * VECTORS] * factors[j];
    panel[(column - first) * VECTORS] = sum * inverse;
  }
  *packed_entry(strips, pitch, column, column) = root;
  return is_good_pivot(pivot);
}

// Overwrites the lower triangle of A with its Cholesky factor, in one work-item. See note_pivot for
// the last three arguments. Lanes above the diagonal compute values
// that nothing uses.
kernel void potrf(int n, global real *a, int4 layout, int before, int is_first,
                  global int *failure) {
  real strips[LEAF * PADDED_LEAF] CACHE_ALIGNED;
  const view matrix = view_of(a, layout);
  const int pitch = ROUND_UP(n, PANEL);
  pack(strips, STRIP, pitch, matrix, n, n);
  pad_columns(strips, pitch, n, n);
  note_pivot(failure, is_first, 0);
  for (int column = 0; column < n; column++) {
    if (column % PANEL == 0)
      update_panel(strips, pitch, n, column);
    if (!factor_column(strips, pitch, n, column - column % PANEL, column)) {
      note_pivot(failure, false, before + column + 1);
      return;
    }
    unpack_column(matrix, strips, pitch, column, n, column);
  }
}
