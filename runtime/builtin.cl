// Copies and fills. They are ordinary launches, so they are planned, placed and timed like any.
// A work-item handles up to CHUNK consecutive bytes of the target: dimension 0 counts chunks along
// a row, and dimension 1 counts rows.

#define CHUNK 64

typedef struct {
  ulong row_bytes, rows, pitch;
  ulong source_row_bytes, source_pitch; // For a fill, the first is the pattern's size.
} yoke_shape;

static bool is_aligned(global const uchar *pointer) {
  return ((size_t)pointer & 15) == 0;
}

static void copy_bytes(global uchar *to, global const uchar *from, uint count) {
  if (count == CHUNK && is_aligned(to) && is_aligned(from)) {
    for (uint i = 0; i < CHUNK / 16; i++)
      ((global uint4 *)to)[i] = ((global const uint4 *)from)[i];
  } else {
    for (uint i = 0; i < count; i++)
      to[i] = from[i];
  }
}

kernel void yoke_copy(global uchar *target, global const uchar *source, yoke_shape shape) {
  ulong column = get_global_id(0) * CHUNK, row = get_global_id(1);
  if (column >= shape.row_bytes || row >= shape.rows)
    return;
  uint left = min((ulong)CHUNK, shape.row_bytes - column);
  target += row * shape.pitch + column;
  // The source may have other rows, and the chunk then comes from several.
  if (shape.source_row_bytes != shape.row_bytes) {
    ulong position = row * shape.row_bytes + column;
    row = position / shape.source_row_bytes;
    column = position - row * shape.source_row_bytes;
  }
  for (; left; row++, column = 0) {
    uint count = min((ulong)left, shape.source_row_bytes - column);
    copy_bytes(target, source + row * shape.source_pitch + column, count);
    target += count;
    left -= count;
  }
}

// The pattern comes repeated to fill its vector.
kernel void yoke_fill(global uchar *target, ulong16 pattern, yoke_shape shape) {
  ulong column = get_global_id(0) * CHUNK, row = get_global_id(1);
  if (column >= shape.row_bytes || row >= shape.rows)
    return;
  uint count = min((ulong)CHUNK, shape.row_bytes - column), period = shape.source_row_bytes;
  target += row * shape.pitch + column;
  if (count == CHUNK && 16 % period == 0 && is_aligned(target)) {
    uint4 repeated = as_uint4(pattern.s01);
    for (uint i = 0; i < CHUNK / 16; i++)
      ((global uint4 *)target)[i] = repeated;
    return;
  }
  // Indexing an argument itself crashes llvmpipe's compiler.
  ulong words[16];
  vstore16(pattern, 0, words);
  for (uint i = 0, phase = column % period; i < count; i++) {
    target[i] = ((const uchar *)words)[phase];
    phase = phase + 1 == period ? 0 : phase + 1;
  }
}
