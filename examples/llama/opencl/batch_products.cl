// A prompt's products on a CPU. Weights that batch_bytes.cl does not take become floats.

// Gives DEPTH columns of 16 rows, with a row in each lane.
INLINE void unpack_columns(uint type, global const uchar *rows, uint width, uint first,
                           float16 *columns) {
  size_t pitch = row_bytes(type, width);
#pragma nounroll
  for (uint i = 0; i < 16; i++)
#pragma unroll
    for (uint part = 0; part < DEPTH / 16; part++)
      columns[16 * part + i] = sixteen_weights(type, rows + i * pitch, first / DEPTH * 4 + part);
#pragma nounroll
  for (uint part = 0; part < DEPTH / 16; part++)
    transpose(columns + 16 * part);
}

// Adds the products with DEPTH columns to the sums of TOGETHER tokens, whose inputs start at `x`
// and are `stride` apart. Those from `count` on repeat the last. It fetches from `next` for the
// next call.
INLINE void accumulate(float16 (*totals)[2], float16 (*columns)[DEPTH], global const float *x,
                       size_t stride, uint count, global const float *next) {
  global const float *own[TOGETHER];
  float16 sums[TOGETHER][2];
#pragma unroll
  for (uint i = 0; i < TOGETHER; i++) {
    own[i] = x + min(i, count - 1) * stride;
    sums[i][0] = totals[i][0];
    sums[i][1] = totals[i][1];
  }
#pragma nounroll
  for (size_t pair = 0; pair < DEPTH / 2; pair++) {
    fetch_early(next + pair / 4 % TOGETHER * stride + pair % 4 * 16);
#pragma unroll
    for (size_t column = 2 * pair; column < 2 * pair + 2; column++)
#pragma unroll
      for (uint i = 0; i < TOGETHER; i++) {
        sums[i][0] += columns[0][column] * own[i][column];
        sums[i][1] += columns[1][column] * own[i][column];
      }
  }
#pragma unroll
  for (uint i = 0; i < TOGETHER; i++) {
    totals[i][0] = sums[i][0];
    totals[i][1] = sums[i][1];
  }
}

INLINE void multiply_floats(uint type, global const uchar *rows, packed_vector input, uint width,
                            uint count, uint first, products *all) {
  size_t stride = PACKED_UNITS(width) * 4;
  global const float *x = (global const float *)floats(input, width) + first;
  float16 columns[2][DEPTH];
#pragma nounroll
  for (uint i = 0; i < 2; i++)
    unpack_columns(type, rows + 16 * i * (size_t)row_bytes(type, width), width, first, columns[i]);
  for (uint token = 0; token < count; token += TOGETHER)
    accumulate(all->sums + token, columns, x + token * stride, stride, count - token,
               token + TOGETHER < count ? x + (token + TOGETHER) * stride : x + DEPTH);
}

INLINE void multiply_tokens(uint type, global const uint4 *matrix, uint first_row,
                            packed_vector input, uint width, uint count, products *all,
                            local float *scratch, uint place) {
  size_t pitch = row_bytes(type, width), share = TILE * pitch / (width / DEPTH);
  global const uchar *rows = (global const uchar *)matrix + first_row * pitch;
  global const uchar *next_tile = rows + TILE * pitch;
  for (uint token = 0; token < count + -count % TOGETHER; token++)
    all->sums[token][0] = all->sums[token][1] = 0;
  for (uint first = 0; first < width; first += DEPTH, next_tile += share) {
#pragma nounroll
    for (size_t line = 0; line < share; line += 64)
      fetch_early(next_tile + line);
#ifdef WITH_AVX2
    if (!is_float(type) && type != Q8_0 && type != Q6_K)
      multiply_bytes(type, rows, input, width, count, first / TILE, all);
    else
#endif
      multiply_floats(type, rows, input, width, count, first, all);
  }
}

INLINE void take_products(const products *all, uint index, local float *partial) {
  store_span(all->sums[index][0], 0, partial);
  store_span(all->sums[index][1], 1, partial);
}
