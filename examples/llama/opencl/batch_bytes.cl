// Weights of four or five bits stay bytes, four to a lane, and meet the input's bytes. With VNNI,
// `add_dots` keeps 32-bit sums. Otherwise it keeps pairs of 16-bit ones, which `end_dots` joins.
#if defined(WITH_VNNI)
INLINE int16 add_dots(int16 sums, float16 steps, int16 x) {
  __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(steps), "v"(x));
  return sums;
}

#define end_dots(sums) (sums)
#define DOTS_ARE_WIDE true
#elif defined(WITH_AVX512)
typedef char wide_bytes __attribute__((vector_size(64)));
typedef short wide_shorts __attribute__((vector_size(64)));

INLINE int16 add_dots(int16 sums, float16 steps, int16 x) {
  return as_int16(__builtin_astype(sums, wide_shorts) +
                  __builtin_ia32_pmaddubsw512((wide_bytes)steps, (wide_bytes)x));
}

INLINE int16 end_dots(int16 sums) {
  return __builtin_ia32_pmaddwd512((wide_shorts)sums, (wide_shorts)(int16)0x10001);
}

#define DOTS_ARE_WIDE false
#elif defined(WITH_AVX2)
INLINE int16 add_dots(int16 sums, float16 steps, int16 x) {
  return (int16)(as_int8(as_short16(sums.lo) + dot_pairs(as_uint8(steps.lo), as_uint8(x.lo))),
                 as_int8(as_short16(sums.hi) + dot_pairs(as_uint8(steps.hi), as_uint8(x.hi))));
}

INLINE int16 end_dots(int16 sums) {
  return (int16)(__builtin_ia32_pmaddwd256(as_short16(sums.lo), (short16)1),
                 __builtin_ia32_pmaddwd256(as_short16(sums.hi), (short16)1));
}

#define DOTS_ARE_WIDE false
#endif

#ifdef WITH_AVX2
// Two blocks of 16 rows, with a row in each lane. The bits of `steps` are bytes.
typedef struct {
  float16 steps[16], scales[2], biases[2];
} byte_columns;

INLINE float16 widen_low(uint16 words) {
  ushort16 halves = convert_ushort16(words);
  return (float16)(widen(halves.lo), widen(halves.hi));
}

INLINE void unpack_bytes(uint type, global const uchar *rows, uint width, uint block,
                         byte_columns *out) {
  uint halves[2][16];
  int factors[2][2][16];
#pragma nounroll
  for (uint i = 0; i < 16; i++) {
    biased_block own[2];
#pragma unroll
    for (uint j = 0; j < 2; j++) {
      own[j] = unpack_biased(type, rows + i * (size_t)row_bytes(type, width), (block & ~1) + j);
      halves[j][i] = own[j].halves;
      factors[j][0][i] = own[j].factors.x;
      factors[j][1][i] = own[j].factors.y;
    }
    out->steps[i] = as_float16((uint16)(own[0].steps, own[1].steps));
  }
  transpose(out->steps);
#pragma unroll
  for (uint j = 0; j < 2; j++) {
    uint16 both = vload16(0, halves[j]);
    out->scales[j] = widen_low(both) * convert_float16(vload16(0, factors[j][0]));
    out->biases[j] = widen_low(both >> 16) * convert_float16(vload16(0, factors[j][1]));
  }
}

// As `accumulate`, for half as many tokens and one block, which is number `side` of the columns.
INLINE void accumulate_block(bool has_fifths, float16 *totals, const byte_columns *columns,
                             uint side, packed_vector input, uint width, uint block, uint count) {
  int16 sums[TOGETHER] = {0}, ended[TOGETHER] = {0};
  packed_vector own[TOGETHER / 2];
#pragma unroll
  for (uint i = 0; i < TOGETHER / 2; i++)
    own[i] = input + min(i, count - 1) * (size_t)PACKED_UNITS(width) + block;
#pragma unroll
  for (uint word = 0; word < 8; word++)
#pragma unroll
    for (uint i = 0; i < TOGETHER; i++) {
      int x = ((global const int *)(own[i / 2] + word / 4 * width / TILE))[word % 4];
      sums[i] = add_dots(sums[i], columns[i % 2].steps[8 * side + word], x);
      if (word == 7 || (word == 3 && has_fifths && !DOTS_ARE_WIDE)) { // Before they overflow.
        ended[i] += end_dots(sums[i]);
        sums[i] = 0;
      }
    }
#pragma unroll
  for (uint i = 0; i < TOGETHER; i++) {
    global const float *about = (global const float *)(own[i / 2] + 2 * width / TILE);
    totals[i] = convert_float16(ended[i]) * (columns[i % 2].scales[side] * about[0]) +
                (columns[i % 2].biases[side] * about[1] + totals[i]);
  }
}

INLINE void multiply_bytes(uint type, global const uchar *rows, packed_vector input, uint width,
                           uint count, uint block, products *all) {
  byte_columns columns[2];
#pragma nounroll
  for (uint i = 0; i < 2; i++)
    unpack_bytes(type, rows + 16 * i * (size_t)row_bytes(type, width), width, block, columns + i);
  for (uint token = 0; token < count; token += TOGETHER / 2) {
    packed_vector own = input + token * (size_t)PACKED_UNITS(width);
#pragma nounroll
    for (uint side = 0; side < 2; side++) {
#pragma unroll
      for (uint i = 0; i < (TOGETHER + 3) / 4 * 3; i++) // The next tokens' three planes.
        fetch_early(own + (TOGETHER / 2 + i / 3 * 2 + side) * (size_t)PACKED_UNITS(width) +
                    i % 3 * width / TILE + block);
      accumulate_block(type == Q5_0 || type == Q5_1 || type == Q5_K, all->sums[token], columns,
                       side, own, width, block + side, count - token);
    }
  }
}
#endif
