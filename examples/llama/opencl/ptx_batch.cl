// A prompt's products on NVIDIA's tensor cores, for quantised weights. Half of the work-group puts
// a *stage* of eight blocks of the tile and of every token in local memory, as signed bytes. The
// other half multiplies the stage before it, with 16 tokens for each warp. Then each work-item
// finishes a token by itself, as on a CPU.

#define MULTIPLIERS (PRODUCT_TOKENS * 2) // As many as a stage has blocks of weights.
#define STAGE_BLOCKS 8

// A token's units of the first three planes. Unit i of token t is at i ^ t % 8, which spreads reads
// over the banks. Padding would too, but copies to lines that are not aligned are much slower.
typedef uint4 token_line[3][STAGE_BLOCKS];

// A row has an odd number of units, so that eight of them cover all banks.
typedef struct {
  uint4 steps[TILE][2 * STAGE_BLOCKS + 1];
  // The scales of the rows, in the order of the lanes' sums. Then their biases, or for Q6_K the
  // scales of the blocks' second halves.
  float4 scales[STAGE_BLOCKS][2 * TILE / 4 + 1];
} weight_stage;

// The tokens are most of the traffic, so their copies start a turn earlier.
typedef struct {
  token_line tokens[3][PRODUCT_TOKENS];
  weight_stage weights[2];
} stages;

// What layers.cl needs. The results replace the sums.
#define PARTIALS 1
#define TOKEN_FLOATS (2 * PITCH + 1)
#define STAGES_START (PRODUCT_TOKENS * TOKEN_FLOATS)
#define SCRATCH_FLOATS (STAGES_START + sizeof(stages) / sizeof(float))
#define SCRATCH_OF(index) (scratch + (index)*TOKEN_FLOATS)
#define RESULTS 0
#define EACH_TOKEN(index, count) for (uint index = ITEM; index < (count); index += THREADS)
#define EACH_SPAN(i) for (uint i = 0; i < TILE; i += SPAN)
#define IS_PACKER true
#define synchronise()
#define fetch_early(address)
#define take_products(all, index, partial)
#define gather_squares(input, partial)

#define SPAN 16
typedef int products;
typedef float16 span;
#define store_half_span vstore_half16
#define OVERLOAD INLINE __attribute__((overloadable))

OVERLOAD span load_span(size_t index, local const float *from) {
  return vload16(index, from);
}

OVERLOAD void store_span(span value, size_t index, local float *to) {
  vstore16(value, index, to);
}

// Four floats at a time, since each work-item has cache lines of its own.
OVERLOAD span load_span(size_t index, global const float *from) {
  global const float4 *parts = (global const float4 *)from + 4 * index;
  return (span)(parts[0], parts[1], parts[2], parts[3]);
}

OVERLOAD void store_span(span value, size_t index, global float *to) {
  global float4 *parts = (global float4 *)to + 4 * index;
  parts[0] = value.s0123;
  parts[1] = value.s4567;
  parts[2] = value.s89ab;
  parts[3] = value.scdef;
}

typedef struct {
  uint8 steps;
  float2 scales;
} signed_block;

INLINE bool has_bias(uint type) {
  return type == Q4_1 || type == Q5_1 || type == Q4_K || type == Q5_K;
}

INLINE uint8 subtract_bytes(uint8 steps, uint amount) {
  return (steps + (128 - amount) * 0x01010101) ^ 0x80808080;
}

INLINE uint8 load_thirty_two(global const uchar *matrix, size_t offset) {
  return (uint8)(load_eight(matrix, offset), load_eight(matrix, offset + 8),
                 load_eight(matrix, offset + 16), load_eight(matrix, offset + 24));
}

INLINE signed_block unpack_q6_k(global const uchar *matrix, size_t row, uint block) {
  size_t start = row + block / 8 * Q6_K_BYTES;
  uint side = block / 4 % 2, quarter = block % 4;
  uint8 low = load_thirty_two(matrix, start + 64 * side + quarter % 2 * 32) >> quarter / 2 * 4;
  uint8 high = load_thirty_two(matrix, start + Q6_K_HIGH + 32 * side) >> 2 * quarter;
  global const ushort *tail = (global const ushort *)(matrix + start + Q6_K_SCALES);
  return (signed_block){subtract_bytes((low & 0x0F0F0F0F) | (high & 0x03030303) << 4, 32),
                        convert_float2(as_char2(tail[block % 8])) * widen(tail[8])};
}

INLINE signed_block unpack_signed(uint type, global const uchar *matrix, size_t row, uint block) {
  if (type == Q6_K)
    return unpack_q6_k(matrix, row, block);
  uint words[8];
  if (type == Q8_0) {
    float scale = load_block(matrix + row + block * Q8_0_BYTES, block % 2, 8, words);
    return (signed_block){vload8(0, words), scale};
  }
  if (type == Q4_0) {
    float scale = load_block(matrix + row + block * Q4_0_BYTES, block % 2, 4, words);
    uint4 nibbles = vload4(0, words);
    return (signed_block){subtract_bytes((uint8)(nibbles, nibbles >> 4) & 0x0F0F0F0F, 8), scale};
  }
  biased_block own = unpack_biased(type, matrix + row, block);
  return (signed_block){type == Q5_0 ? subtract_bytes(own.steps, 16) : own.steps,
                        (float2)(widen(own.halves), widen(own.halves >> 16)) *
                            convert_float2(own.factors)};
}

// Each of the next two leaves the blocks from `width` on as they are.

INLINE void copy_tokens(local token_line *to, packed_vector input, uint width, uint count,
                        uint stage) {
  uint line = (ITEM - MULTIPLIERS) / STAGE_BLOCKS, place = ITEM % STAGE_BLOCKS;
  uint block = stage * STAGE_BLOCKS + place;
#pragma unroll
  for (uint i = 0; i < PRODUCT_TOKENS; i += TILE) {
#pragma unroll
    for (uint plane = 0; plane < 3; plane++)
      if (line + i < count && block < width / TILE)
        copy_async(ADDRESS(&to[line + i][plane][place ^ line % 8]),
                   input + (line + i) * PACKED_UNITS(width) + plane * (width / TILE) + block, 16);
  }
  commit_copies();
}

INLINE void unpack_weights(local weight_stage *to, uint type, global const uchar *matrix,
                           uint first_row, uint width, uint stage) {
  uint line = (ITEM - MULTIPLIERS) / STAGE_BLOCKS, place = ITEM % STAGE_BLOCKS;
  uint block = stage * STAGE_BLOCKS + place, block_bytes = row_bytes(type, 256) / 8;
  size_t row = (size_t)(first_row + line) * row_bytes(type, width);
  if (block >= width / TILE)
    return;
  prefetch_line(matrix + row + min(block + 2 * STAGE_BLOCKS, width / TILE - 1) * block_bytes);
  signed_block own = unpack_signed(type, matrix, row, block);
  to->steps[line][place] = own.steps.lo;
  to->steps[line][STAGE_BLOCKS + place] = own.steps.hi;
  local float *scale =
      (local float *)to->scales[place] + line % 8 / 2 * 8 + line / 8 * 2 + line % 2;
  scale[0] = own.scales.x;
  scale[TILE] = own.scales.y;
}

// Whole numbers that are added to the bits of this float are added to its value too.
#define OFFSET 0x1.8p23f

// The lane's two rows for each of its two tokens, each plus OFFSET.
INLINE float4 multiply_bytes(const uint *tokens, uint low, uint high) {
  uint first, second, third, fourth;
  __asm__("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 "
          "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%10, %10, %10, %10};"
          : "=r"(first), "=r"(second), "=r"(third), "=r"(fourth)
          : "r"(tokens[0]), "r"(tokens[1]), "r"(tokens[2]), "r"(tokens[3]), "r"(low), "r"(high),
            "r"(as_uint(OFFSET)));
  return as_float4((uint4)(first, second, third, fourth));
}

INLINE void multiply_block(float4 *sums, float2 *squares, uint type, local const token_line *lines,
                           local const weight_stage *from, uint place) {
  uint lane = ITEM % WARP, first = ITEM / WARP * 16, tokens[4], weights[8];
  read_four_squares(tokens, ADDRESS(&lines[first + lane % 16][lane / 16][place ^ lane % 8]), false);
#pragma unroll
  for (uint i = 0; i < 2; i++)
    read_four_squares(
        weights + 4 * i,
        ADDRESS(
            &from->steps[16 * i + lane / 16 * 8 + lane % 8][lane / 8 % 2 * STAGE_BLOCKS + place]),
        false);
  float8 notes = as_float8((uint8)(lines[first + lane / 4][2][place ^ lane / 4],
                                   lines[first + lane / 4 + 8][2][place ^ lane / 4]));
  *squares += notes.s26;
  // Without its last two bits, a scale's product with OFFSET is exact.
  float4 scale = as_float4(as_uint4(notes.s0044) & ~3), shift = scale * -OFFSET;
#pragma unroll
  for (uint i = 0; i < 4; i++) {
    float4 firsts = from->scales[place][lane % 4 * 2 + i / 2];
    float4 seconds = from->scales[place][TILE / 4 + lane % 4 * 2 + i / 2];
    uint low = weights[2 * i], high = weights[2 * i + 1];
    sums[i] += fma(multiply_bytes(tokens, low, type == Q6_K ? 0 : high), scale, shift) *
               (i % 2 ? firsts.zwzw : firsts.xyxy);
    if (type == Q6_K || has_bias(type))
      sums[i] += (type == Q6_K ? fma(multiply_bytes(tokens, 0, high), scale, shift) : notes.s1155) *
                 (i % 2 ? seconds.zwzw : seconds.xyxy);
  }
}

INLINE void multiply_stage(float4 *sums, float2 *squares, uint type, local const token_line *lines,
                           local const weight_stage *from, uint width, uint first_block) {
#pragma unroll
  for (uint place = 0; place < STAGE_BLOCKS; place++)
    if (width % (STAGE_BLOCKS * TILE) == 0 || first_block + place < width / TILE)
      multiply_block(sums, squares, type, lines, from, place);
}

// Leaves each token's products, and the sum of its squares, at `place` in its scratch memory.
INLINE void multiply_tokens(uint type, global const uint4 *matrix, uint first_row,
                            packed_vector input, uint width, uint count, products *all,
                            local float *scratch, uint place) {
  local stages *staged = (local stages *)(scratch + STAGES_START);
  float4 sums[4] = {0};
  float2 squares = 0;
  uint stage_count = (width / TILE + STAGE_BLOCKS - 1) / STAGE_BLOCKS;
  if (ITEM >= MULTIPLIERS)
    copy_tokens(staged->tokens[0], input, width, count, 0);
#pragma unroll 1
  for (uint turn = 0; turn <= stage_count; turn++) {
    if (ITEM >= MULTIPLIERS) {
      copy_tokens(staged->tokens[(turn + 1) % 3], input, width, count, turn + 1);
      unpack_weights(&staged->weights[turn % 2], type, (global const uchar *)matrix, first_row,
                     width, turn);
      wait_for_copies(1);
    } else if (turn && ITEM / WARP * 16 < count) {
      multiply_stage(sums, &squares, type, staged->tokens[(turn - 1) % 3],
                     &staged->weights[(turn - 1) % 2], width, (turn - 1) * STAGE_BLOCKS);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
#pragma unroll
  for (uint j = 0; j < 2 && ITEM < MULTIPLIERS; j++) {
    local float *own = SCRATCH_OF(ITEM / WARP * 16 + 8 * j + ITEM % WARP / 4) + place;
#pragma unroll
    for (uint i = 0; i < 4; i++)
      vstore2(j ? sums[i].hi : sums[i].lo, 4 * i + ITEM % 4, own);
    own[TILE] = j ? squares.y : squares.x;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}
