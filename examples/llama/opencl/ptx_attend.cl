// Attention on NVIDIA's tensor cores. A work-group takes up to eight queries that have the same
// keys: a head's for ATTENTION_TOKENS tokens of a prompt, or one token's for several heads. Its
// warps take 16 positions at a time, and each keeps a running softmax.
//
// The queries are the columns of both products. So a lane has the sums for queries 2 t and 2 t + 1.

#define WARPS (THREADS / WARP)
#define CHUNKS (HEAD / 32) // Of 16 bytes, that a lane reads of a key or a value.
#define SHARING (HEADS / KEY_HEADS)

// One token has too few heads to fill a GPU, so several work-groups share the positions.
#if ATTENTION_TOKENS > 1
#define QUERIES ATTENTION_TOKENS
#define QUERY_STRIDE QUERY_WIDTH
#define GROUP_HEADS 1
#define SHARERS 1
#else
#define QUERIES GROUP_HEADS
#define QUERY_STRIDE HEAD
#define GROUP_HEADS (SHARING % 8 == 0 ? 8 : SHARING % 4 == 0 ? 4 : SHARING < 8 ? SHARING : 1)
#define SHARERS (GROUP_HEADS * GROUPS_PER_HEAD)
#endif

// A *share* of a query's result is HEAD weighted sums, their peak score and their total weight.
#define PEAK HEAD
#define TOTAL (HEAD + 1)
#define SHARE_FLOATS (HEAD + SHARE_PADDING) // That is odd, to spread stores over the banks.

typedef struct {
  float sums[4 * CHUNKS][2];
  float2 peak, total;
} running;

INLINE uint transpose_square(uint square) {
  __asm__ volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(square));
  return square;
}

// The square that has one word of every lane's chunk, for each eight positions.
INLINE uint4 transpose_squares(uint2 upper, uint2 lower) {
  return (uint4)(transpose_square(upper.x), transpose_square(upper.y), transpose_square(lower.x),
                 transpose_square(lower.y));
}

// Each of the lane's two queries attends to the positions up to its own in `lasts`.
INLINE void attend_positions(running *self, const uint4 *query, global const uint4 *keys,
                             global const uint4 *values, uint first, uint2 lasts, uint length) {
  uint2 positions = first + ITEM % WARP / 4 + (uint2)(0, 8);
  uint2 units = min(positions, length - 1) * (HEAD / 8) + ITEM % 4;
  uint4 held[CHUNKS][2];
  float scores[2][2] = {{0}};
#pragma unroll
  for (uint i = 0; i < CHUNKS; i++) {
    held[i][0] = (values + units.x)[4 * i];
    held[i][1] = (values + units.y)[4 * i];
    uint4 upper = (keys + units.x)[4 * i], lower = (keys + units.y)[4 * i];
    multiply_halves(scores[0], scores[1], (uint4)(upper.x, lower.x, upper.y, lower.y), query[i].lo);
    multiply_halves(scores[0], scores[1], (uint4)(upper.z, lower.z, upper.w, lower.w), query[i].hi);
  }
  float2 upper = select(vload2(0, scores[0]), -INFINITY, positions.x > lasts);
  float2 lower = select(vload2(0, scores[1]), -INFINITY, positions.y > lasts);
  float2 higher = max(self->peak, max(upper, lower));
  higher = (float2)(warp_max(higher.x, 4), warp_max(higher.y, 4));
  float2 fading = native_exp(self->peak - higher);
  upper = native_exp(upper - higher);
  lower = native_exp(lower - higher);
  self->peak = higher;
  self->total = self->total * fading + upper + lower;
  uint2 weights = (uint2)(transpose_square(pack_pair(upper.x, upper.y)),
                          transpose_square(pack_pair(lower.x, lower.y)));
#pragma unroll
  for (uint i = 0; i < 4 * CHUNKS; i++)
    vstore2(vload2(0, self->sums[i]) * fading, 0, self->sums[i]);
#pragma unroll
  for (uint i = 0; i < CHUNKS; i++) {
    multiply_halves(self->sums[4 * i], self->sums[4 * i + 1],
                    transpose_squares(held[i][0].lo, held[i][1].lo), weights);
    multiply_halves(self->sums[4 * i + 2], self->sums[4 * i + 3],
                    transpose_squares(held[i][0].hi, held[i][1].hi), weights);
  }
}

// Writes the warp's shares.
INLINE void leave_shares(running *self, local float *shares) {
  uint g = ITEM % WARP / 4;
#pragma unroll
  for (uint mask = 4; mask < WARP; mask *= 2)
    self->total += as_float2((uint2)(swap_lanes(as_uint(self->total.x), mask),
                                     swap_lanes(as_uint(self->total.y), mask)));
#pragma unroll
  for (uint j = 0; j < 2; j++) {
    uint query = ITEM % 4 * 2 + j;
    if (query >= QUERIES)
      break;
    local float *own = shares + query * SHARE_FLOATS;
#pragma unroll
    for (uint i = 0; i < 4 * CHUNKS; i++)
      own[i / 4 * 32 + i % 4 * 2 + g / 2 * 8 + g % 2] = self->sums[i][j];
    own[PEAK] = j ? self->peak.y : self->peak.x;
    own[TOTAL] = j ? self->total.y : self->total.x;
  }
}

// Gives the sum, the peak and the total of one element, over `count` of at most `most` shares.
#define DEFINE_JOIN(name, space, most)                                                             \
  INLINE float3 name(space const float *shares, uint count, uint element) {                        \
    float3 all[most], joined = (float3)(0, -FLT_MAX, 0);                                           \
    _Pragma("unroll") for (uint i = 0; i < (most); i++) {                                          \
      space const float *own = shares + min(i, count - 1) * QUERIES * SHARE_FLOATS;                \
      all[i] = (float3)(own[element], own[PEAK], own[TOTAL]);                                      \
      joined.y = max(joined.y, all[i].y);                                                          \
    }                                                                                              \
    _Pragma("unroll") for (uint i = 0; i < (most); i++) joined.xz +=                               \
        all[i].xz * (i < count ? native_exp(all[i].y - joined.y) : 0);                             \
    return joined;                                                                                 \
  }
DEFINE_JOIN(join_warps, local, WARPS)
DEFINE_JOIN(join_groups, volatile global, SHARERS)

// `index` counts the elements of the work-group's queries, and `output` is for its first token.
INLINE void finish_element(float3 joined, uint index, uint head, global uint4 *output) {
  uint element = head * HEAD + (ATTENTION_TOKENS > 1 ? index % HEAD : index);
  output += ATTENTION_TOKENS > 1 ? index / HEAD * PACKED_UNITS(QUERY_WIDTH) : 0;
  float_plane(output, QUERY_WIDTH)[element] = joined.x / joined.z;
  pack_in_warp(joined.x / joined.z, 0, output, QUERY_WIDTH, element / TILE);
}

// Whether all the other sharers have left their shares. The last leaves the count at 0.
INLINE bool arrives_last(global uint *arrivals, uint sharers, local uint *is_last) {
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (ITEM == 0) {
    uint before;
    __asm__ volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
                     : "=r"(before)
                     : "l"((ulong)arrivals), "r"(sharers - 1)
                     : "memory");
    *is_last = before == sharers - 1;
  }
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  return *is_last;
}

KERNEL attend(global const pass_state *restrict state, global const float *restrict queries,
              global const half *restrict cache, global uint4 *output, global float *shares,
              global uint *arrivals) {
  local float scratch[WARPS][QUERIES * SHARE_FLOATS];
  local uint is_last;
  uint token = TOKEN * ATTENTION_TOKENS, head = GROUP / SHARERS * GROUP_HEADS;
  uint sharer = GROUP % SHARERS, warp = ITEM / WARP;
  if (is_idle(state, token))
    return;
  uint tokens = token_count(state, ATTENTION_TOKENS), length = state->position + token + tokens;
  uint count = ATTENTION_TOKENS > 1 ? tokens : QUERIES;
  global const float4 *own_query =
      (global const float4 *)(queries + token * QUERY_WIDTH + head * HEAD +
                              min(ITEM % WARP / 4, count - 1) * QUERY_STRIDE + ITEM % 4 * 8);
  uint4 query[CHUNKS];
#pragma unroll
  for (uint i = 0; i < CHUNKS; i++) {
    float4 low = own_query[8 * i], high = own_query[8 * i + 1];
    query[i] = (uint4)(pack_pair(low.x, low.y), pack_pair(low.z, low.w), pack_pair(high.x, high.y),
                       pack_pair(high.z, high.w));
  }
  uint rounds = (length + 15) / 16, sharers = min((rounds + WARPS - 1) / WARPS, (uint)SHARERS);
  if (sharer >= sharers)
    return;

  size_t head_units = (size_t)state->capacity * (HEAD / 8);
  global const uint4 *keys = (global const uint4 *)cache + head / SHARING * head_units;
  uint2 lasts = length - tokens + min(ITEM % 4 * 2 + (uint2)(0, 1), tokens - 1);
  running own = {{{0}}, -FLT_MAX, 0};
#pragma unroll 1
  for (uint round = sharer * WARPS + warp; round < rounds; round += sharers * WARPS)
    attend_positions(&own, query, keys, keys + KEY_HEADS * head_units, 16 * round, lasts, length);
  leave_shares(&own, scratch[warp]);
  barrier(CLK_LOCAL_MEM_FENCE);

  output += token * PACKED_UNITS(QUERY_WIDTH);
  shares += (GROUP - sharer) * QUERIES * SHARE_FLOATS;
  for (uint index = ITEM; index < count * HEAD; index += THREADS) {
    float3 joined = join_warps(*scratch + index / HEAD * SHARE_FLOATS, WARPS, index % HEAD);
    global float *share = shares + (sharer * QUERIES + index / HEAD) * SHARE_FLOATS;
    if (sharers == 1) {
      finish_element(joined, index, head, output);
    } else {
      share[index % HEAD] = joined.x;
      if (index % HEAD == 0)
        vstore2(joined.yz, 0, share + PEAK);
    }
  }
  if (sharers > 1 && arrives_last(arrivals + head, sharers, &is_last))
    for (uint index = ITEM; index < count * HEAD; index += THREADS)
      finish_element(join_groups(shares + index / HEAD * SHARE_FLOATS, sharers, index % HEAD),
                     index, head, output);
}
