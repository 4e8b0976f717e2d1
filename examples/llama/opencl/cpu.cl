// Products and attention for CPUs: a work-group is one work-item, which uses explicit vectors.

#define LANES 1 // The partial sums that `multiply` leaves for a row.
#define SPAN 16 // The outputs that a work-item finishes at a time.
#define ROWS 4  // The rows that share each load of the input.
#define PREFETCH_BYTES 4096
#define PAGE_LOOKAHEAD_BYTES 32768

typedef float16 span;
typedef uint16 span_bits;
#define SPAN_PLACES (uint16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)
#define convert_span convert_float16
#define load_span vload16
#define store_span vstore16
#define store_half_span vstore_half16
#define synchronise()

// Blocks are aligned to two bytes only.
typedef uint4 __attribute__((aligned(2))) loose4;
typedef uint8 __attribute__((aligned(2))) loose8;
#define LOAD(type, address) (*(global const type *)(address))

// dot_unsigned and dot_signed give eight sums of four products of bytes. `x` is signed and above
// -128, and unsigned `weights` are below 128.
#if defined(__AVX2__) && defined(__F16C__)
typedef char bytes __attribute__((vector_size(32)));

INLINE short16 dot_pairs(uint8 weights, uint8 x) {
  return __builtin_ia32_pmaddubsw256((bytes)weights, (bytes)x);
}

INLINE int8 dot_unsigned(uint8 weights, uint8 x) {
  return __builtin_ia32_pmaddwd256(dot_pairs(weights, x), (short16)1);
}

// Two such products with nibbles, less 8 each, are small enough to be added as shorts.
INLINE int8 dot_nibbles(uint8 first, uint8 low, uint8 second, uint8 high) {
  uint8 eights = 0x08080808;
  short16 bias = dot_pairs(eights, low) + dot_pairs(eights, high);
  return __builtin_ia32_pmaddwd256(dot_pairs(first, low) + dot_pairs(second, high) - bias,
                                   (short16)1);
}

INLINE int8 dot_signed(uint8 weights, uint8 x) {
  return dot_unsigned(as_uint8(__builtin_ia32_psignb256((bytes)weights, (bytes)weights)),
                      as_uint8(__builtin_ia32_psignb256((bytes)x, (bytes)weights)));
}

INLINE float8 widen(ushort8 halves) {
  return __builtin_ia32_vcvtph2ps256(as_short8(halves));
}

#define fetch_early(address) __builtin_prefetch(address)
#else
INLINE int8 dot_signed(uint8 weights, uint8 x) {
  int8 sums = 0;
#pragma unroll
  for (int shift = 0; shift < 32; shift += 8)
    sums += (as_int8(weights << shift) >> 24) * (as_int8(x << shift) >> 24);
  return sums;
}

#define dot_unsigned dot_signed

INLINE int8 dot_nibbles(uint8 first, uint8 low, uint8 second, uint8 high) {
  return dot_signed(first, low) + dot_signed(second, high) - dot_signed(0x08080808, low) -
         dot_signed(0x08080808, high);
}

INLINE float8 widen(ushort8 halves) {
  return vload_half8(0, (const half *)&halves);
}

#define fetch_early(address) prefetch(address, 1)
#endif

INLINE float8 load_halves(global const void *address) {
  return widen(as_ushort8(LOAD(loose4, address)));
}

INLINE uint8 whole_block(packed_vector input, uint width, uint block) {
  return (uint8)(low_bytes(input, block), high_bytes(input, width, block));
}

// Each of the next five adds to `total` the products of a row's 64 weights from `block`, which is
// even.

INLINE float8 dot_floats(uint type, global const uchar *row, packed_vector input, uint width,
                         uint block, float8 total) {
  float8 sums[2] = {total, 0};
#pragma unroll
  for (uint i = 0; i < 8; i++) {
    size_t first = (size_t)block * TILE + i * 8;
    float8 weights = type == F16 ? load_halves(row + first * 2)
                     : type == BF16
                         ? as_float8(convert_uint8(as_ushort8(LOAD(loose4, row + first * 2))) << 16)
                         : as_float8(LOAD(loose8, row + first * 4));
    sums[i % 2] += weights * as_float8(LOAD(loose8, floats(input, width) + first / 4));
  }
  return sums[0] + sums[1];
}

INLINE float8 dot_q4_0(global const uchar *row, packed_vector input, uint width, uint block,
                       float8 total) {
  global const uchar *first = row + (size_t)block * Q4_0_BYTES, *second = first + Q4_0_BYTES;
  uint8 low = LOAD(loose8, input + block), high = LOAD(loose8, input + width / TILE + block);
  uint8 nibbles = (uint8)(LOAD(loose4, first + 2), LOAD(loose4, second + 2));
  int8 sums = dot_nibbles(nibbles & 0x0F0F0F0F, low, nibbles >> 4 & 0x0F0F0F0F, high);
  float8 scales = widen((ushort8)((ushort4)LOAD(ushort, first), (ushort4)LOAD(ushort, second)));
  float8 steps =
      (float8)((float4)note(input, width, block).x, (float4)note(input, width, block + 1).x);
  return convert_float8(sums) * (scales * steps) + total;
}

INLINE float8 dot_q8_0(global const uchar *row, packed_vector input, uint width, uint block,
                       float8 total) {
#pragma unroll
  for (uint i = 0; i < 2; i++) {
    global const uchar *weights = row + (size_t)(block + i) * Q8_0_BYTES;
    int8 sums = dot_signed(LOAD(loose8, weights + 2), whole_block(input, width, block + i));
    total += convert_float8(sums) *
             (widen((ushort8)LOAD(ushort, weights)) * note(input, width, block + i).x);
  }
  return total;
}

INLINE float8 dot_biased(uint type, global const uchar *row, packed_vector input, uint width,
                         uint block, float8 total) {
#pragma unroll
  for (uint i = 0; i < 2; i++) {
    biased_block own = unpack_biased(type, row, (block & ~1) + i);
    float2 scales = widen(as_ushort8((uint4)own.halves)).s01 * convert_float2(own.factors) *
                    note(input, width, block + i).xy;
    int8 sums = dot_unsigned(own.steps, whole_block(input, width, block + i));
    total += convert_float8(sums) * scales.x + (float8)(scales.y, 0, (float2)0, (float4)0);
  }
  return total;
}

INLINE float8 dot_q6_k(global const uchar *row, packed_vector input, uint width, uint block,
                       float8 total) {
  global const uchar *weights = row + (size_t)(block / 8) * Q6_K_BYTES;
  uint side = block / 4 % 2, quarter = block % 4;
  uint8 high_bits = LOAD(loose8, weights + Q6_K_HIGH + 32 * side) >> 2 * quarter;
  float8 part = 0;
#pragma unroll
  for (uint i = 0; i < 2; i++) {
    uint8 nibbles = LOAD(loose8, weights + 64 * side + 32 * i) >> 2 * quarter;
    uint8 values = (nibbles & 0x0F0F0F0F) | (high_bits >> 2 * i & 0x03030303) << 4;
    uint8 x = whole_block(input, width, block + i);
    global const char *scales = (global const char *)weights + Q6_K_SCALES + 2 * (block % 8 + i);
    int8 sums = (dot_unsigned(values, x) - dot_unsigned(0x20202020, x)) *
                (int8)((int4)scales[0], (int4)scales[1]);
    part += convert_float8(sums) * note(input, width, block + i).x;
  }
  return part * widen((ushort8)LOAD(ushort, weights + Q6_K_SCALE)) + total;
}

// Leaves the products of TILE rows, from `first_row`, in `partial`.
INLINE void multiply(uint type, global const uint4 *matrix, uint first_row, packed_vector input,
                     uint width, local float *partial) {
  size_t pitch = row_bytes(type, width), stride = pitch * ROWS / (width / 64);
  for (uint done = 0; done < TILE; done += ROWS) {
    global const uchar *rows = (global const uchar *)matrix + (first_row + done) * pitch;
    // Rows are too short for the hardware to see them as streams.
    global const uchar *ahead = rows + max((size_t)PREFETCH_BYTES, pitch * ROWS);
    fetch_early(rows + PAGE_LOOKAHEAD_BYTES); // So that the page's address is translated by then.
    float8 sums[ROWS] = {0};
#pragma nounroll
    for (uint block = 0; block < width / TILE; block += 2, ahead += stride) {
#pragma unroll
      for (uint line = 0; line < stride; line += 64)
        fetch_early(ahead + line);
#pragma unroll
      for (uint i = 0; i < ROWS; i++) {
        global const uchar *row = rows + i * pitch;
        sums[i] = type == Q4_0     ? dot_q4_0(row, input, width, block, sums[i])
                  : type == Q8_0   ? dot_q8_0(row, input, width, block, sums[i])
                  : type == Q6_K   ? dot_q6_k(row, input, width, block, sums[i])
                  : is_float(type) ? dot_floats(type, row, input, width, block, sums[i])
                                   : dot_biased(type, row, input, width, block, sums[i]);
      }
    }
#pragma unroll
    for (uint i = 0; i < ROWS; i++)
      partial[done + i] = sum8(sums[i]);
  }
}

// Leaves one head's attention over `length` positions in the first HEAD floats of `scratch`. The
// softmax is a running one, over 16 positions at a time.
INLINE void attend_head(global const float *query, global const half *keys,
                        global const half *values, uint length, local float *scratch) {
  float8 sums[HEAD / 8] = {0};
  float peak = -INFINITY, total = 0;
  for (uint first = 0; first < length; first += 16) {
    uint count = min(length - first, 16u);
    vstore16((float16)-INFINITY, 0, scratch);
    for (uint i = 0; i < count; i++) {
      float8 products = 0;
#pragma unroll
      for (uint part = 0; part < HEAD / 8; part++)
        products += vload8(part, query) * load_halves(keys + (size_t)(first + i) * HEAD + part * 8);
      scratch[i] = sum8(products);
    }
    float16 scores = vload16(0, scratch);
    float higher = max(peak, max16(scores)), fading = exp(peak - higher);
    float16 weights = exp(scores - higher);
    vstore16(weights, 0, scratch);
    peak = higher;
    total = total * fading + sum16(weights);
#pragma unroll
    for (uint part = 0; part < HEAD / 8; part++)
      sums[part] *= fading;
    for (uint i = 0; i < count; i++)
#pragma unroll
      for (uint part = 0; part < HEAD / 8; part++)
        sums[part] += scratch[i] * load_halves(values + (size_t)(first + i) * HEAD + part * 8);
  }
#pragma unroll
  for (uint part = 0; part < HEAD / 8; part++)
    vstore8(sums[part] / total, part, scratch);
}
