// Products and attention for GPUs and any other device: LANES work-items go along a row together.

#define LANES 32
#define SPAN 2                        // The outputs that a work-item finishes at a time.
#define ROWS (TILE * LANES / THREADS) // The rows that share each load of the input.

typedef float2 span;
typedef uint2 span_bits;
#define SPAN_PLACES (uint2)(0, 1)
#define convert_span convert_float2
#define load_span vload2
#define store_span vstore2
#define store_half_span vstore_half2
#define synchronise() barrier(CLK_LOCAL_MEM_FENCE)

#ifdef PTX
#define PARTIALS 1 // The partial sums that `multiply` leaves for a row.
#define PACKS_IN_WARPS

INLINE void leave_partial(local float *partial, uint row, float sum) {
  sum = warp_sum(sum);
  if (ITEM % LANES == 0)
    partial[row] = sum;
}

INLINE void fetch_early(global const void *address) {
  __asm__ volatile("prefetch.global.L1 [%0];" ::"l"((ulong)address));
}
#else
#define PARTIALS LANES
#define fetch_early(address)

INLINE void leave_partial(local float *partial, uint row, float sum) {
  partial[ITEM % LANES * PITCH + row] = sum;
}
#endif

// Each of the next five multiplies a lane's `share` of a row: 8 floats, or 32 quantised weights.

INLINE float dot_floats(uint type, global const uchar *row, packed_vector input, uint width,
                        uint share) {
  global const float4 *x = floats(input, width) + 2 * share;
  global const uint4 *units = (global const uint4 *)row;
  float8 weights = type == F16    ? widen8(units[share])
                   : type == BF16 ? as_float8(convert_uint8(as_ushort8(units[share])) << 16)
                                  : as_float8((uint8)(units[2 * share], units[2 * share + 1]));
  return dot(weights.lo, x[0]) + dot(weights.hi, x[1]);
}

INLINE float dot_q4_0(global const uchar *row, packed_vector input, uint width, uint share) {
  uint words[4];
  float scale = load_block(row + (size_t)share * Q4_0_BYTES, ITEM % 2, 4, words);
  uint4 low = low_bytes(input, share), high = high_bytes(input, width, share);
  uint x[8] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
  int low_sum = 0, high_sum = 0;
#pragma unroll
  for (uint i = 0; i < 4; i++) {
    low_sum = dot_unsigned(words[i] & 0x0F0F0F0F, x[i], low_sum);
    high_sum = dot_unsigned(words[i] & 0xF0F0F0F0, x[4 + i], high_sum);
  }
  float4 about = note(input, width, share);
  return scale * ((float)(low_sum + (high_sum >> 4)) * about.x - 8 * about.y);
}

INLINE float dot_q8_0(global const uchar *row, packed_vector input, uint width, uint share) {
  uint words[8];
  float scale = load_block(row + (size_t)share * Q8_0_BYTES, ITEM % 2, 8, words);
  uint4 low = low_bytes(input, share), high = high_bytes(input, width, share);
  uint x[8] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
  int sum = 0;
#pragma unroll
  for (uint i = 0; i < 8; i++)
    sum = dot_signed(words[i], x[i], sum);
  return scale * (float)sum * note(input, width, share).x;
}

INLINE float dot_biased(uint type, global const uchar *row, packed_vector input, uint width,
                        uint share) {
  biased_block own = unpack_biased(type, row, share);
  uint4 low = low_bytes(input, share), high = high_bytes(input, width, share);
  uint x[8] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w}, steps[8];
  vstore8(own.steps, 0, steps);
  int sum = 0;
#pragma unroll
  for (uint i = 0; i < 8; i++)
    sum = dot_unsigned(steps[i], x[i], sum);
  float4 about = note(input, width, share);
  return widen(own.halves) * (float)(own.factors.x * sum) * about.x +
         widen(own.halves >> 16) * (float)own.factors.y * about.y;
}

// The share is eight weights from each of four blocks, since those lie in the same bytes.
INLINE float dot_q6_k(global const uchar *matrix, size_t row, packed_vector input, uint width,
                      uint share) {
  size_t start = row + share / 8 * Q6_K_BYTES;
  uint side = share / 4 % 2, part = share % 4;
  uint2 nibbles[2] = {load_eight(matrix, start + 64 * side + 8 * part),
                      load_eight(matrix, start + 64 * side + 8 * part + 32)};
  uint2 high_bits = load_eight(matrix, start + Q6_K_HIGH + 32 * side + 8 * part);
  global const char *scales = (global const char *)matrix + start + Q6_K_SCALES;
  global const uint2 *plane = (global const uint2 *)(input + part / 2 * (width / TILE)) + part % 2;
  float total = 0;
#pragma unroll
  for (uint i = 0; i < 4; i++) {
    uint block = share - part + i;
    // In the top six bits of a byte, with the first flipped, a weight is signed and times four.
    uint2 low = (i < 2 ? nibbles[i % 2] << 2 : nibbles[i % 2] >> 2) & 0x3C3C3C3C;
    uint2 weights = (low | (high_bits << (6 - 2 * i) & 0xC0C0C0C0)) ^ 0x80808080;
    uint2 x = plane[2 * block];
    int sum = dot_signed(weights.x, x.x, dot_signed(weights.y, x.y, 0));
    total += (float)(sum * scales[8 * side + 2 * i + part / 2]) * note(input, width, block).x;
  }
  return total * 0.25f * widen(*(global const ushort *)(matrix + start + Q6_K_SCALE));
}

// Leaves the products of TILE rows, from `first_row`, in `partial`.
INLINE void multiply(uint type, global const uint4 *matrix, uint first_row, packed_vector input,
                     uint width, local float *partial) {
  global const uchar *bytes = (global const uchar *)matrix;
  uint lane = ITEM % LANES, own_row = ITEM / LANES * ROWS;
  uint shares = width / (is_float(type) ? 8 : 32);
  size_t pitch = row_bytes(type, width);
  float sums[ROWS] = {0};
#pragma unroll UNROLL
  for (uint first = 0; first < shares; first += LANES) {
    uint share = first + lane;
    if (shares % LANES && share >= shares)
      break;
#pragma unroll
    for (uint i = 0; i < ROWS; i++) {
      size_t row = (first_row + own_row + i) * pitch;
      sums[i] += type == Q4_0     ? dot_q4_0(bytes + row, input, width, share)
                 : type == Q8_0   ? dot_q8_0(bytes + row, input, width, share)
                 : type == Q6_K   ? dot_q6_k(bytes, row, input, width, share)
                 : is_float(type) ? dot_floats(type, bytes + row, input, width, share)
                                  : dot_biased(type, bytes + row, input, width, share);
    }
  }
#pragma unroll
  for (uint i = 0; i < ROWS; i++)
    leave_partial(partial, own_row + i, sums[i]);
}

// In attention, a slice of PARTS work-items takes DEPTH positions at a time, 8 elements to each
// work-item, and keeps a running softmax of its own.
#define PARTS (HEAD / 8)
#define SLICES (THREADS / PARTS)
#define DEPTH 8

// Joins the slices' sums, and leaves the result in the first HEAD floats of `scratch`.
INLINE void join_slices(float8 sum, float peak, float total, local float *scratch) {
  local float *peaks = scratch + HEAD, *totals = peaks + SLICES, *sums = totals + SLICES;
  uint slice = ITEM / PARTS;
  if (slice < SLICES && ITEM % PARTS == 0)
    peaks[slice] = peak;
  synchronise();
  if (slice < SLICES) {
    float highest = peak;
    for (uint i = 0; i < SLICES; i++)
      highest = max(highest, peaks[i]);
    float fading = exp(peak - highest);
    vstore8(sum * fading, ITEM, sums);
    if (ITEM % PARTS == 0)
      totals[slice] = total * fading;
  }
  synchronise();
  for (uint element = ITEM; element < HEAD; element += THREADS) {
    float2 joined = 0;
    for (uint i = 0; i < SLICES; i++)
      joined += (float2)(sums[i * HEAD + element], totals[i]);
    scratch[element] = joined.x / joined.y;
  }
}

// Leaves one head's attention over `length` positions in the first HEAD floats of `scratch`.
INLINE void attend_head(global const float *query, global const half *keys,
                        global const half *values, uint length, local float *scratch) {
  uint slice = ITEM / PARTS, part = ITEM % PARTS;
  float8 own_query = vload8(part, query), sum = 0;
  float peak = -FLT_MAX, total = 0;
  for (uint first = 0; first < length; first += SLICES * DEPTH) {
    uint4 held[DEPTH];
#pragma unroll
    for (uint i = 0; i < DEPTH; i++) {
      uint unit = min(first + i * SLICES + slice, length - 1) * PARTS + part;
      held[i] = ((global const uint4 *)values)[unit];
      scratch[i * THREADS + ITEM] = sum8(own_query * widen8(((global const uint4 *)keys)[unit]));
    }
    synchronise();
    float scores[DEPTH], higher = peak;
#pragma unroll
    for (uint i = 0; i < DEPTH; i++) {
      float4 products = 0;
      for (uint other = 0; other < PARTS / 4; other++)
        products += ((local float4 *)scratch)[(i * THREADS + slice % SLICES * PARTS) / 4 + other];
      scores[i] = first + i * SLICES + slice < length ? dot(products, (float4)1) : -INFINITY;
      higher = max(higher, scores[i]);
    }
    float fading = exp(peak - higher);
    sum *= fading;
    total *= fading;
    peak = higher;
#pragma unroll
    for (uint i = 0; i < DEPTH; i++) {
      float weight = exp(scores[i] - peak);
      sum += weight * widen8(held[i]);
      total += weight;
    }
    synchronise();
  }
  join_slices(sum, peak, total, scratch);
}
