
// What the CPU kernels share. A work-group is one work-item, which copies its operands into private
// memory in the order that the inner loop reads them. The host defines LANES, the elements in a
// vector register, VECTORS and PANEL.
//
// The left operand is packed in strips of STRIP rows and the right one in strips of PANEL rows.
// Within a strip, the columns follow each other. Their product is a STRIP × PANEL patch that stays
// in registers.

#define STRIP (VECTORS * LANES)
#define ROUND_UP(value, unit) (((value) + (unit)-1) / (unit) * (unit))
#define CACHE_ALIGNED __attribute__((aligned(64)))

typedef JOIN(REAL, LANES) vector;
typedef vector __attribute__((aligned(sizeof(real)))) unaligned_vector;

// Clang's hint reaches the processor, which OpenCL's prefetch() does not on CPU drivers.
#if defined(__x86_64__) || defined(__aarch64__)
#define PREFETCH(address) __builtin_prefetch((const void *)(size_t)(address))
#else
#define PREFETCH(address)
#endif
#define LINE (64 / (int)sizeof(real))
#define COLUMNS_AHEAD 4

// Packs whole strips from a matrix whose columns are contiguous, reading along them.
INLINE void pack_by_columns(real *packed, int height, int pitch, view source, int rows,
                            int columns) {
  for (int column = 0; column < columns; column++) {
    global const element *from = entry(source, 0, column);
    real *to = packed + column * height;
    for (int row = 0; row < rows; row += height, from += height, to += height * pitch) {
#pragma unroll
      for (int i = 0; i < height; i += LINE)
        PREFETCH(from + i + COLUMNS_AHEAD * source.across);
      real values[STRIP];
#pragma unroll
      for (int i = 0; i < height; i++)
        values[i] = load(from + i);
#pragma unroll
      for (int i = 0; i < height; i++)
        to[i] = values[i];
    }
  }
}

// Packs one strip from any layout, padding it with zeros.
INLINE void pack_strip(real *packed, int height, view source, int rows, int columns) {
  for (int column = 0; column < columns; column++, packed += height) {
    global const element *from = entry(source, 0, column);
    if (rows >= height) {
#pragma unroll
      for (int i = 0; i < height; i++)
        packed[i] = load(from + i * source.down);
    } else {
      for (int i = 0; i < height; i++)
        packed[i] = i < rows ? load(from + i * source.down) : 0;
    }
  }
}

// Packs whole strips from a matrix whose rows are contiguous, a cache line of each row at a time.
INLINE void pack_by_rows(real *packed, int height, int pitch, view source, int rows, int columns) {
  const int whole = columns - columns % LINE;
  for (int row = 0; row < rows; row += height, packed += height * pitch) {
    for (int column = 0; column < whole; column += LINE) {
      global const element *from = entry(source, row, column);
      for (int i = 0; i < height; i++, from += source.down) {
        PREFETCH(from + height * source.down);
#pragma unroll
        for (int j = 0; j < LINE; j++)
          packed[(column + j) * height + i] = load(from + j);
      }
    }
    pack_strip(packed + whole * height, height, view_from(source, row, whole), height,
               columns - whole);
  }
}

// Packs strips of `height` rows, each with room for `pitch` columns.
INLINE void pack(real *packed, int height, int pitch, view source, int rows, int columns) {
  int row = rows - rows % height;
  if (source.down == 1)
    pack_by_columns(packed, height, pitch, source, row, columns);
  else if (source.across == 1)
    pack_by_rows(packed, height, pitch, source, row, columns);
  else
    row = 0;
  for (; row < rows; row += height)
    pack_strip(packed + row * pitch, height, view_from(source, row, 0), rows - row, columns);
}

// patch = left right', for a strip of each with `depth` columns.
INLINE void multiply_strips(vector patch[PANEL][VECTORS], const real *left, const real *right,
                            int depth) {
#pragma unroll
  for (int j = 0; j < PANEL; j++) {
#pragma unroll
    for (int v = 0; v < VECTORS; v++)
      patch[j][v] = 0;
  }
#pragma unroll 4
  for (int step = 0; step < depth; step++, left += STRIP, right += PANEL) {
#pragma unroll
    for (int j = 0; j < PANEL; j++) {
#pragma unroll
      for (int v = 0; v < VECTORS; v++)
        patch[j][v] += ((const vector *)left)[v] * right[j];
    }
  }
}
