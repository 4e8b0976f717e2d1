// The layouts that every kernel shares. BUILD lists the files of each program. The host defines the
// model's sizes and tensor types, THREADS, and the tokens that a work-group takes: PRODUCT_TOKENS
// and ATTENTION_TOKENS.
//
// A work-group makes one TILE of outputs for one token, or for many of a prompt. Dimension 0 is the
// work-items of the group, 1 the tokens and 2 the tiles, so that a batch uses a tile's weights
// while they are in the cache.

#define TILE 32
#define PITCH (TILE + 2) // Between one lane's partial sums and the next lane's.
#define QUERY_WIDTH (HEADS * HEAD)
#define KEY_WIDTH (KEY_HEADS * HEAD)

#define INLINE static inline __attribute__((always_inline))
#define KERNEL kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) void
#define ITEM ((uint)get_local_id(0))
#define TOKEN ((uint)get_global_id(1))
#define GROUP ((uint)get_global_id(2))

// Tensor types, by their numbers in a GGUF file. Weights are used as the file holds them.
#define F32 0
#define F16 1
#define BF16 30
#define Q4_0 2  // A half scale; then byte i holds weights i and i + 16, each plus 8.
#define Q4_1 3  // A half scale and a half bias; then bytes as in Q4_0.
#define Q5_0 6  // A half scale; a word of the fifth bits; then bytes as in Q4_0. Each is plus 16.
#define Q5_1 7  // Likewise, with a half bias after the scale.
#define Q8_0 8  // A half scale; then 32 signed bytes.
#define Q4_K 12 // 8 blocks: two halves; 12 bytes of factors for them; 32 bytes for each two blocks.
#define Q5_K 13 // Likewise, with 32 bytes of fifth bits after the factors: bit i is for block i.
#define Q6_K 14 // 256 weights plus 32: their low nibbles, their high bits, 16 scales, a half scale.
#define Q4_0_BYTES 18
#define Q8_0_BYTES 34
#define Q6_K_BYTES 210
#define Q6_K_HIGH 128
#define Q6_K_SCALES 192
#define Q6_K_SCALE 208

INLINE bool is_float(uint type) {
  return type == F32 || type == F16 || type == BF16;
}

INLINE uint row_bytes(uint type, uint width) {
  return is_float(type) ? width * (type == F32 ? 4 : 2)
         : type == Q4_0 ? width / 32 * Q4_0_BYTES
         : type == Q4_1 ? width / 32 * 20
         : type == Q5_0 ? width / 32 * 22
         : type == Q5_1 ? width / 32 * 24
         : type == Q8_0 ? width / 32 * Q8_0_BYTES
         : type == Q4_K ? width / 256 * 144
         : type == Q5_K ? width / 256 * 176
                        : width / 256 * Q6_K_BYTES;
}

// A block of Q4_0, Q4_1, Q5_0, Q5_1, Q4_K or Q5_K. Each weight is its byte of `steps` times the
// scale, plus the bias. Those are the two `halves`, each times its factor.
typedef struct {
  uint8 steps;
  uint halves;
  int2 factors;
} biased_block;

INLINE uint4 load_words(uint type, global const uchar *at) {
  return type == Q4_0 || type == Q5_0 ? as_uint4(vload8(0, (global const ushort *)at))
                                      : vload4(0, (global const uint *)at);
}

// The first four blocks have their factors in six bits of a byte. The others have a nibble, and the
// two bits that those leave.
INLINE biased_block unpack_k(uint type, global const uchar *row, uint block) {
  global const uchar *start = row + (size_t)(block / 8) * row_bytes(type, 256);
  uint4 head = load_words(type, start), bytes = head >> block % 4 * 8;
  uint2 factors =
      block % 8 < 4 ? bytes.yz & 63 : ((uint2)(bytes.w, bytes.w >> 4) & 15) | (bytes.yz >> 2 & 48);
  global const uint *nibbles = (global const uint *)(start + (type == Q5_K ? 48 : 16));
  uint8 steps = vload8(block % 8 / 2, nibbles) >> block % 2 * 4 & 0x0F0F0F0F;
  if (type == Q5_K)
    steps |= (vload8(0, (global const uint *)(start + 16)) >> block % 8 & 0x01010101) << 4;
  return (biased_block){steps, head.x, (int2)(factors.x, -factors.y)};
}

INLINE biased_block unpack_biased(uint type, global const uchar *row, uint block) {
  if (type == Q4_K || type == Q5_K)
    return unpack_k(type, row, block);
  global const uchar *start = row + (size_t)block * row_bytes(type, 32);
  uint4 head = load_words(type, start),
        nibbles = load_words(type, start + row_bytes(type, 32) - 16);
  uint8 steps = (uint8)(nibbles, nibbles >> 4) & 0x0F0F0F0F;
  uint fifths = type == Q5_0 ? head.x >> 16 | head.y << 16 : type == Q5_1 ? head.y : 0;
  // The product puts each of four bits in a byte of its own.
  steps |= ((uint8)fifths >> (uint8)(0, 4, 8, 12, 16, 20, 24, 28) & 15) * 0x02040810 & 0x10101010;
  return type == Q4_0 || type == Q5_0 ? (biased_block){steps, (head.x & 0xFFFF) * 0x10001,
                                                       (int2)(1, type == Q4_0 ? -8 : -16)}
                                      : (biased_block){steps, head.x, (int2)1};
}

INLINE float16 q6_k_weights(global const uchar *block, uint part) {
  uint side = part / 8, quarter = part / 2 % 4;
  int16 low = convert_int16(vload16(4 * side + part % 4, block)) >> quarter / 2 * 4 & 15;
  int16 high = convert_int16(vload16(2 * side + part % 2, block + Q6_K_HIGH)) >> 2 * quarter & 3;
  return convert_float16(16 * high + low - 32) *
         (vload_half(0, (global const half *)(block + Q6_K_SCALE)) *
          (char)block[Q6_K_SCALES + part]);
}

// A row's weights from column 16 × `part`.
INLINE float16 sixteen_weights(uint type, global const uchar *row, uint part) {
  if (type == F32)
    return vload16(part, (global const float *)row);
  if (type == F16)
    return vload_half16(part, (global const half *)row);
  if (type == BF16)
    return as_float16(convert_uint16(vload16(part, (global const ushort *)row)) << 16);
  if (type == Q6_K)
    return q6_k_weights(row + part / 16 * Q6_K_BYTES, part % 16);
  if (type == Q8_0) {
    global const uchar *block = row + part / 2 * Q8_0_BYTES;
    return convert_float16(as_char16(vload16(part % 2, block + 2))) *
           vload_half(0, (global const half *)block);
  }
  biased_block own = unpack_biased(type, row, part / 2);
  uint halves = own.halves;
  float2 scales = vload_half2(0, (const half *)&halves) * convert_float2(own.factors);
  return convert_float16(as_uchar16(part % 2 ? own.steps.hi : own.steps.lo)) * scales.x + scales.y;
}

// A pass starts from this, and leaves it ready to go on with the token that it chose.
typedef struct {
  uint position; // Of the first token.
  uint count;
  uint capacity;   // The positions that a cache holds.
  uint table_type; // Of the token embedding.
  float temperature;
  uint seed[2];
  uint is_spoiled; // A logit was not finite.
  uint tokens[MAX_BATCH];
} pass_state;

// The last batch of a prompt may be short. A decoded token does not wait for the load.
INLINE bool is_idle(global const pass_state *state, uint first_token) {
  return first_token && first_token >= state->count;
}

// Of a work-group that is not idle and takes up to `most`.
INLINE uint token_count(global const pass_state *state, uint most) {
  return most == 1 ? 1 : min(state->count - TOKEN * most, most);
}

// A vector on its way into a matrix is *packed*, by the kernel that makes it, as four planes. For
// each block of 32 elements they hold: the first 16 as signed bytes; the last 16; a note; and all
// 32 as floats. Quantised weights meet the bytes, and others the floats.
typedef global const uint4 *packed_vector;
#define PACKED_UNITS(width) ((width) / TILE * 11)

INLINE uint4 low_bytes(packed_vector vector, uint block) {
  return vector[block];
}

INLINE uint4 high_bytes(packed_vector vector, uint width, uint block) {
  return vector[width / TILE + block];
}

// x: the bytes' scale. y: their sum times that. z: the sum of squares that RMS normalisation needs.
INLINE float4 note(packed_vector vector, uint width, uint block) {
  return as_float4(vector[2 * width / TILE + block]);
}

INLINE global const float4 *floats(packed_vector vector, uint width) {
  return (global const float4 *)(vector + 3 * width / TILE);
}

INLINE global float *float_plane(global uint4 *vector, uint width) {
  return (global float *)floats(vector, width);
}

INLINE float sum8(float8 values) {
  float4 four = values.lo + values.hi;
  float2 two = four.lo + four.hi;
  return two.x + two.y;
}

INLINE float sum16(float16 values) {
  return sum8(values.lo + values.hi);
}

INLINE float max16(float16 values) {
  float8 eight = max(values.lo, values.hi);
  float4 four = max(eight.lo, eight.hi);
  float2 two = max(four.lo, four.hi);
  return max(two.x, two.y);
}

INLINE void pack(local const float *tile, float squares, global uint4 *vector, uint width,
                 uint block) {
  float16 low = vload16(0, tile), high = vload16(1, tile);
  float largest = max16(max(fabs(low), fabs(high)));
  float scale = largest / 127, inverse = largest > 1e-30f ? 127 / largest : 0;
  float16 low_steps = rint(low * inverse), high_steps = rint(high * inverse);
  vector[block] = as_uint4(convert_char16(convert_int16(low_steps)));
  vector[width / TILE + block] = as_uint4(convert_char16(convert_int16(high_steps)));
  vector[2 * width / TILE + block] =
      as_uint4((float4)(scale, scale * sum16(low_steps + high_steps), squares, 0));
}
