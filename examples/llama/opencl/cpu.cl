// Products and attention for CPUs: a work-group is one work-item, which uses explicit vectors.

#define LANES 1
#define PARTIALS 1 // The partial sums that `multiply` leaves for a row.
#define SPAN 16    // The outputs that a work-item finishes at a time.
#define ROWS 4     // The rows that share each load of the input.
#define PREFETCH_BYTES 4096
#define PAGE_LOOKAHEAD_BYTES 32768

// The kinds of x86 instructions that are used, each with those before it. Tests lower the limit.
#ifndef KINDS
#define KINDS 3
#endif
#if KINDS >= 1 && defined(__AVX2__) && defined(__F16C__)
#define WITH_AVX2
#endif
#if KINDS >= 2 && defined(__AVX512BW__)
#define WITH_AVX512
#endif
#if KINDS >= 3 && defined(__AVX512BW__) && defined(VNNI)
#define WITH_VNNI
#endif

typedef float16 span;
typedef uint16 span_bits;
#define SPAN_PLACES (uint16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)
#define convert_span convert_float16
#define load_span vload16
#define store_half_span vstore_half16
#define synchronise()
#define leave_partial(partial, row, sum) ((partial)[row] = (sum))

// PoCL's vstore16 is two stores, and a load of the whole must then wait for both to end.
typedef float16 __attribute__((aligned(4))) loose_span;

INLINE __attribute__((overloadable)) void store_span(span value, size_t index, local float *to) {
  ((local loose_span *)to)[index] = value;
}

INLINE __attribute__((overloadable)) void store_span(span value, size_t index, global float *to) {
  ((global loose_span *)to)[index] = value;
}

// Blocks are aligned to two bytes only.
typedef uint __attribute__((aligned(2))) loose1;
typedef uint4 __attribute__((aligned(2))) loose4;
typedef uint8 __attribute__((aligned(2))) loose8;
#define LOAD(type, address) (*(global const type *)(address))

// dot_unsigned and dot_signed give eight sums of four products of bytes. `x` is signed and above
// -128, and unsigned `weights` are below 128.
#ifdef WITH_AVX2
typedef char bytes __attribute__((vector_size(32)));

INLINE short16 dot_pairs(uint8 weights, uint8 x) {
  return __builtin_ia32_pmaddubsw256((bytes)weights, (bytes)x);
}

INLINE int8 dot_unsigned(uint8 weights, uint8 x) {
  return __builtin_ia32_pmaddwd256(dot_pairs(weights, x), (short16)1);
}

// For weights below 32. Four results can be added as they are, and `whole` gives their eight sums.
typedef short16 small_sums;
#define dot_small dot_pairs
#define as_small_sums as_short16
#define whole(sums) __builtin_ia32_pmaddwd256(sums, (short16)1)

// Two products with weights below 64.
INLINE int8 dot_both(uint8 first, uint8 low, uint8 second, uint8 high) {
  return __builtin_ia32_pmaddwd256(dot_pairs(first, low) + dot_pairs(second, high), (short16)1);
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
#define dot_both(first, low, second, high) (dot_signed(first, low) + dot_signed(second, high))

typedef int8 small_sums;
#define dot_small dot_signed
#define as_small_sums as_int8
#define whole(sums) (sums)

INLINE float8 widen(ushort8 halves) {
  return vload_half8(0, (const half *)&halves);
}

#define fetch_early(address) prefetch(address, 1)
#endif

INLINE float8 load_halves(global const void *address) {
  return widen(as_ushort8(LOAD(loose4, address)));
}

// exp(x) for x up to 0, to a few units in the last place, and with no call that spills the vectors.
INLINE float16 decay(float16 x) {
  float16 shifted = x * M_LOG2E_F + 0x1.8p23f, whole = shifted - 0x1.8p23f;
  float16 rest = x - whole * 0.693359375f + whole * 2.12194440e-4f, sum = 1.0f / 720;
#pragma unroll
  for (int term = 5, factorial = 120; term >= 0; factorial /= max(term--, 1))
    sum = sum * rest + 1.0f / factorial;
  return x < -87 ? 0 : sum * as_float16((as_uint16(shifted) + 127) << 23);
}

INLINE uint8 whole_block(packed_vector input, uint width, uint block) {
  return (uint8)(low_bytes(input, block), high_bytes(input, width, block));
}

// Each of the next two adds to `total` the products of a row's 64 weights from `block`, which is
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

// The lanes of two blocks' sums: four for each.
#define PAIR(type, first, second) (type##8)((type##4)(first), (type##4)(second))

// `low` has the first 16 steps of each block, and `high` the last. They are below 64.
INLINE float8 dot_steps(uint8 low, uint8 high, packed_vector input, uint width, uint block) {
  return convert_float8(
      dot_both(low, LOAD(loose8, input + block), high, LOAD(loose8, input + width / TILE + block)));
}

// Adds 16 to each of a block's bytes whose bit is set in the two bytes from `first` of its half of
// `fifths`.
INLINE uint8 add_fifths(uint8 nibbles, uint8 fifths, uint first) {
#ifdef WITH_AVX2
  bytes places = (bytes)((ulong4)(0, 1, 0, 1) * 0x0101010101010101 + first * 0x0101010101010101UL);
  bytes bits = __builtin_ia32_pshufb256((bytes)fifths, places) & (bytes)(ulong4)0x8040201008040201;
  // The highest bit is a sign, and so turns -16 round.
  return nibbles | as_uint8(__builtin_ia32_psignb256((bytes)(ulong4)0xF010101010101010, bits));
#else
  uint8 four = fifths.s00004444 >> (8 * first + (uint8)(0, 4, 8, 12, 0, 4, 8, 12)) & 15;
  return nibbles | (four * 0x02040810 & 0x10101010);
#endif
}

// In each half: lanes 0 and 2 share the sum of one's lanes, and 1 and 3 that of the other's.
#define MERGE_ROWS(as_sums, one, other)                                                            \
  (as_sums((uint8)(one.s0, other.s0, one.s1, other.s1, one.s4, other.s4, one.s5, other.s5)) +      \
   as_sums((uint8)(one.s2, other.s2, one.s3, other.s3, one.s6, other.s6, one.s7, other.s7)))

// For Q4_0, Q4_1, Q5_0 and Q5_1. It takes two blocks of all four rows, so that their scales fill a
// vector. Lane 4 i + r of the total is for block i of row r.
INLINE float8 dot_rows(uint type, global const uchar *rows, size_t pitch, packed_vector input,
                       uint width, uint block, float8 total) {
  uint size = row_bytes(type, 32);
  uint8 x[2] = {LOAD(loose8, input + block), LOAD(loose8, input + width / TILE + block)};
  uint8 heads, sums[ROWS];
  rows += (size_t)block * size;
#pragma unroll
  for (uint i = 0; i < ROWS; i++) {
    global const uchar *second = rows + i * pitch + size;
    uint8 nibbles = (uint8)(LOAD(loose4, second - 16), LOAD(loose4, second + size - 16));
    uint8 low = nibbles & 0x0F0F0F0F, high = nibbles >> 4 & 0x0F0F0F0F;
    if (type == Q5_0 || type == Q5_1) {
      uint8 fifths = (uint8)(LOAD(loose4, second - 20), LOAD(loose4, second + size - 20));
      low = add_fifths(low, fifths, 0);
      high = add_fifths(high, fifths, 2);
    }
    sums[i] = as_uint8(dot_small(low, x[0]) + dot_small(high, x[1]));
    heads[i] = LOAD(loose1, second - size);
    heads[ROWS + i] = LOAD(loose1, second);
  }
  uint8 even = as_uint8(whole(MERGE_ROWS(as_small_sums, sums[0], sums[2])));
  uint8 odd = as_uint8(whole(MERGE_ROWS(as_small_sums, sums[1], sums[3])));
  float8 notes = as_float8(LOAD(loose8, input + 2 * width / TILE + block));
  float8 products = convert_float8(MERGE_ROWS(as_int8, even, odd)) * notes.s00004444;
  float8 scales = widen(as_ushort16(heads).even), inputs = notes.s11115555;
  if (type == Q4_0 || type == Q5_0)
    return (products - (type == Q4_0 ? 8 : 16) * inputs) * scales + total;
  return products * scales + (widen(as_ushort16(heads).odd) * inputs + total);
}

// The next two take 256 weights, from a multiple of 8 blocks.

// The x of the notes of eight blocks, and then their y.
INLINE float16 eight_notes(packed_vector input, uint width, uint block) {
  global const loose_span *notes = (global const loose_span *)(input + 2 * width / TILE + block);
  return (float16)(notes[0].s048c, notes[1].s048c, notes[0].s159d, notes[1].s159d);
}

INLINE float8 pair_of(float8 values, uint pair) {
  return pair == 0   ? values.s00001111
         : pair == 1 ? values.s22223333
         : pair == 2 ? values.s44445555
                     : values.s66667777;
}

// The eight factors of unpack_k: `sixes` has those of the first four blocks.
INLINE float8 eight_factors(uint sixes, uint nibbles) {
  uint8 low = PAIR(uint, sixes, nibbles) >> (uint8)(0, 8, 16, 24, 0, 8, 16, 24);
  uint8 high = (uint8)sixes >> (uint8)(2, 10, 18, 26, 2, 10, 18, 26);
  return convert_float8(as_int8((low & PAIR(uint, 63, 15)) | (high & PAIR(uint, 0, 48))));
}

INLINE uint8 twice(global const uchar *address) {
  return (uint8)(LOAD(loose4, address), LOAD(loose4, address));
}

INLINE float8 dot_k(uint type, global const uchar *row, packed_vector input, uint width, uint block,
                    float8 total) {
  global const uchar *start = row + (size_t)(block / 8) * row_bytes(type, 256);
  global const uint *head = (global const uint *)start;
  float16 notes = eight_notes(input, width, block);
  float8 halves = load_halves(start);
  float8 scales = eight_factors(head[1], head[3]) * notes.lo * halves.s0;
  float8 part = eight_factors(head[2], head[3] >> 4) * notes.hi * -halves.s1;
#pragma unroll
  for (uint pair = 0; pair < 4; pair++) {
    uint8 steps[2];
#pragma unroll
    for (uint i = 0; i < 2; i++) {
      steps[i] = twice(start + (type == Q5_K ? 48 : 16) + 32 * pair + 16 * i) >> PAIR(uint, 0, 4) &
                 0x0F0F0F0F;
      if (type == Q5_K)
        steps[i] |= rotate(twice(start + 16 + 16 * i), PAIR(uint, 4, 3) - 2 * pair) & 0x10101010;
    }
    part += dot_steps(steps[0], steps[1], input, width, block + 2 * pair) * pair_of(scales, pair);
  }
  return total + part;
}

INLINE float8 dot_q6_k(global const uchar *row, packed_vector input, uint width, uint block,
                       float8 total) {
  global const uchar *start = row + (size_t)(block / 8) * Q6_K_BYTES;
  float16 factors = convert_float16(as_char16(LOAD(loose4, start + Q6_K_SCALES)));
  float8 steps = eight_notes(input, width, block).lo, part = 0;
  float8 scales[2] = {factors.even * steps, factors.odd * steps};
#pragma unroll
  for (uint pair = 0; pair < 4; pair++)
#pragma unroll
    for (uint i = 0; i < 2; i++) {
      global const uchar *low = start + pair / 2 * 64 + 16 * i;
      uint8 nibbles = (uint8)(LOAD(loose4, low), LOAD(loose4, low + 32)) >> pair % 2 * 4;
      uint8 high = rotate(twice(start + Q6_K_HIGH + pair / 2 * 32 + 16 * i),
                          PAIR(uint, 4, 2) - pair % 2 * 4);
      uint8 x = LOAD(loose8, input + i * width / TILE + block + 2 * pair);
      int8 sums = dot_unsigned((nibbles & 0x0F0F0F0F) | (high & 0x30303030), x) -
                  dot_unsigned(0x20202020, x);
      part += convert_float8(sums) * pair_of(scales[i], pair);
    }
  return part * widen((ushort8)LOAD(ushort, start + Q6_K_SCALE)) + total;
}

// Leaves the products of TILE rows, from `first_row`, in `partial`.
INLINE void multiply(uint type, global const uint4 *matrix, uint first_row, packed_vector input,
                     uint width, local float *partial) {
  uint step = type == Q4_K || type == Q5_K || type == Q6_K ? 8 : 2; // In blocks.
  bool joins_rows = type == Q4_0 || type == Q4_1 || type == Q5_0 || type == Q5_1;
  size_t pitch = row_bytes(type, width), stride = row_bytes(type, step * TILE) * ROWS;
  for (uint done = 0; done < TILE; done += ROWS) {
    global const uchar *rows = (global const uchar *)matrix + (first_row + done) * pitch;
    // Rows are too short for the hardware to see them as streams.
    global const uchar *ahead = rows + max((size_t)PREFETCH_BYTES, pitch * ROWS);
    fetch_early(rows + PAGE_LOOKAHEAD_BYTES); // So that the page's address is translated by then.
    float8 sums[ROWS] = {0};
#pragma nounroll
    for (uint block = 0; block < width / TILE; block += step, ahead += stride) {
#pragma unroll
      for (uint line = 0; line < stride; line += 64)
        fetch_early(ahead + line);
      if (joins_rows)
        sums[0] = dot_rows(type, rows, pitch, input, width, block, sums[0]);
#pragma unroll
      for (uint i = 0; i < ROWS && !joins_rows; i++) {
        global const uchar *row = rows + i * pitch;
        sums[i] = type == Q8_0   ? dot_q8_0(row, input, width, block, sums[i])
                  : type == Q6_K ? dot_q6_k(row, input, width, block, sums[i])
                  : step == 8    ? dot_k(type, row, input, width, block, sums[i])
                                 : dot_floats(type, row, input, width, block, sums[i]);
      }
    }
#pragma unroll
    for (uint i = 0; i < ROWS; i++)
      partial[done + i] = joins_rows ? sums[0][i] + sums[0][ROWS + i] : sum8(sums[i]);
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
    store_span((float16)-INFINITY, 0, scratch);
    for (uint i = 0; i < count; i++) {
      float8 products = 0;
#pragma unroll
      for (uint part = 0; part < HEAD / 8; part++)
        products += vload8(part, query) * load_halves(keys + (size_t)(first + i) * HEAD + part * 8);
      scratch[i] = sum8(products);
    }
    float16 scores = vload16(0, scratch);
    float higher = max(peak, max16(scores)), fading = exp(peak - higher);
    float16 weights = decay(scores - higher);
    store_span(weights, 0, scratch);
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
