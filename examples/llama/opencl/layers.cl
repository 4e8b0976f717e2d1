// The four kernels of a layer that multiply. Launches are dear, so each also does the small steps
// around its product.
//
// RMS normalisation is split in two. The kernel that writes the residual stream packs it times the
// next norm's weights, with its squares; the next divides its products by the root of their mean.

// A token's scratch memory holds two sets of partial sums, and two tiles of results.
#define SECOND_PARTIAL (PARTIALS * PITCH)
#define DECLARE_SCRATCH local float scratch[SCRATCH_FLOATS] __attribute__((aligned(128)))
#define FIRST_TOKEN (TOKEN * PRODUCT_TOKENS)

// Unless ptx_batch.cl has said otherwise, the work-items finish one token after another together.
#ifndef EACH_TOKEN
#define EACH_TOKEN(index, count) for (uint index = 0; index < (count); index++)
#define EACH_SPAN(i) for (uint i = ITEM * SPAN; i < TILE; i += THREADS * SPAN)
#define SCRATCH_OF(index) scratch
#define RESULTS (2 * SECOND_PARTIAL)
#define SCRATCH_FLOATS (RESULTS + 2 * TILE)
#define IS_PACKER (ITEM == 0)

// The squares go beside the partial sums, as one more row.
INLINE void gather_squares(packed_vector input, local float *partial) {
  if (ITEM >= LANES)
    return;
  float sum = 0;
  for (uint block = ITEM; block < WIDTH / TILE; block += LANES)
    sum += note(input, WIDTH, block).z;
  leave_partial(partial, TILE, sum);
}
#endif

INLINE span product(local const float *partial, uint first) {
  span sum = 0;
  for (uint i = 0; i < PARTIALS; i++)
    sum += load_span(0, partial + i * PITCH + first);
  return sum;
}

INLINE float inverse_norm(local const float *partial) {
  float sum = 0;
  for (uint i = 0; i < PARTIALS; i++)
    sum += partial[i * PITCH + TILE];
  return rsqrt(sum / WIDTH + EPSILON);
}

// Packs the first tile of results, once it is written. The second may hold the squares.
INLINE void pack_results(local const float *results, bool has_squares, global uint4 *vector,
                         uint width) {
  synchronise();
#ifdef PACKS_IN_WARPS
  if (ITEM < TILE)
    pack_in_warp(results[ITEM], has_squares ? results[TILE + ITEM] : 0, vector, width, GROUP);
#else
  if (IS_PACKER)
    pack(results, has_squares ? sum16(vload16(2, results) + vload16(3, results)) : 0, vector, width,
         GROUP);
#endif
}

// Writes a span of the residual stream. When all of the tile is written, call pack_residual.
INLINE void set_residual(span value, uint token, uint first, global const float *norm,
                         global float *residual, global uint4 *output, local float *results) {
  uint element = GROUP * TILE + first;
  span weighted = value * load_span(0, norm + element);
  store_span(value, 0, residual + token * WIDTH + element);
  store_span(weighted, 0, float_plane(output + token * PACKED_UNITS(WIDTH), WIDTH) + element);
  store_span(weighted, 0, results + first);
  store_span(value * value, 0, results + TILE + first);
}

INLINE void pack_residual(local const float *results, uint token, global uint4 *output) {
  pack_results(results, true, output + token * PACKED_UNITS(WIDTH), WIDTH);
}

INLINE span rotate_pairs(span value, span rotation) {
  span turned;
  turned.even = value.even * rotation.even - value.odd * rotation.odd;
  turned.odd = value.even * rotation.odd + value.odd * rotation.even;
  return turned;
}

// Queries, keys and values, with RoPE. The cache has halves by key head, position and element:
// first the keys, then the values. `rotations` has a cosine and a sine by position and pair.
KERNEL project(global const pass_state *restrict state, global const uint4 *restrict input,
               global const uint4 *restrict query_matrix, global const uint4 *restrict key_matrix,
               global const uint4 *restrict value_matrix, global const float *restrict rotations,
               global float *queries, global half *cache) {
  DECLARE_SCRATCH;
  if (is_idle(state, FIRST_TOKEN))
    return;
  uint row = GROUP * TILE, position = state->position + FIRST_TOKEN, capacity = state->capacity;
  uint count = token_count(state, PRODUCT_TOKENS);
  bool is_query = row < QUERY_WIDTH, is_value = row >= QUERY_WIDTH + KEY_WIDTH;
  input += FIRST_TOKEN * PACKED_UNITS(WIDTH);
  queries += FIRST_TOKEN * QUERY_WIDTH;
  rotations += (size_t)position * HEAD + row % HEAD;
  if (ITEM == THREADS - 1)
    fetch_early(rotations);
  uint type = is_query ? QUERY_TYPE : is_value ? VALUE_TYPE : KEY_TYPE;
  global const uint4 *matrix = is_query ? query_matrix : is_value ? value_matrix : key_matrix;
  products all;
  multiply_tokens(type, matrix, is_query ? row : (row - QUERY_WIDTH) % KEY_WIDTH, input, WIDTH,
                  count, &all, scratch, 0);
  EACH_TOKEN (token, count) {
    local float *own = SCRATCH_OF(token);
    take_products(&all, token, own);
    gather_squares(input + token * PACKED_UNITS(WIDTH), own);
    synchronise();
    EACH_SPAN (i) {
      span value = product(own, i) * inverse_norm(own);
      if (!is_value)
        value = rotate_pairs(value, load_span(0, rotations + token * HEAD + i));
      if (is_query)
        store_span(value * rsqrt((float)HEAD), 0, queries + token * QUERY_WIDTH + row + i);
      else
        store_half_span(value, 0,
                        cache +
                            ((size_t)(row / HEAD - HEADS) * capacity + position + token) * HEAD +
                            row % HEAD + i);
    }
  }
}

INLINE void add_product(global const pass_state *state, uint type, global const uint4 *matrix,
                        packed_vector input, uint width, global const float *norm,
                        global float *residual, global uint4 *output, local float *scratch) {
  if (is_idle(state, FIRST_TOKEN))
    return;
  uint count = token_count(state, PRODUCT_TOKENS);
  fetch_early(norm + GROUP * TILE);
  fetch_early(residual + FIRST_TOKEN * WIDTH + GROUP * TILE);
  products all;
  multiply_tokens(type, matrix, GROUP * TILE, input + FIRST_TOKEN * PACKED_UNITS(width), width,
                  count, &all, scratch, 0);
  EACH_TOKEN (index, count) {
    local float *own = SCRATCH_OF(index);
    uint token = FIRST_TOKEN + index;
    take_products(&all, index, own);
    synchronise();
    EACH_SPAN (i) {
      span before = load_span(0, residual + token * WIDTH + GROUP * TILE + i);
      set_residual(before + product(own, i), token, i, norm, residual, output, own + RESULTS);
    }
    pack_residual(own + RESULTS, token, output);
  }
}

// Adds the heads' mixture to the residual stream.
KERNEL combine(global const pass_state *restrict state, global const uint4 *restrict input,
               global const uint4 *restrict matrix, global const float *restrict norm,
               global float *residual, global uint4 *output) {
  DECLARE_SCRATCH;
  add_product(state, COMBINE_TYPE, matrix, input, QUERY_WIDTH, norm, residual, output, scratch);
}

// The first half of the feed-forward network: SiLU of the gate, times the other product.
KERNEL expand(global const pass_state *restrict state, global const uint4 *restrict input,
              global const uint4 *restrict gate_matrix, global const uint4 *restrict up_matrix,
              global uint4 *output) {
  DECLARE_SCRATCH;
  if (is_idle(state, FIRST_TOKEN))
    return;
  uint count = token_count(state, PRODUCT_TOKENS);
  input += FIRST_TOKEN * PACKED_UNITS(WIDTH);
  products gates, ups;
  multiply_tokens(GATE_TYPE, gate_matrix, GROUP * TILE, input, WIDTH, count, &gates, scratch, 0);
  multiply_tokens(UP_TYPE, up_matrix, GROUP * TILE, input, WIDTH, count, &ups, scratch,
                  SECOND_PARTIAL);
  EACH_TOKEN (token, count) {
    local float *own = SCRATCH_OF(token);
    global uint4 *vector = output + (FIRST_TOKEN + token) * PACKED_UNITS(HIDDEN);
    take_products(&gates, token, own);
    take_products(&ups, token, own + SECOND_PARTIAL);
    gather_squares(input + token * PACKED_UNITS(WIDTH), own);
    synchronise();
    EACH_SPAN (i) {
      float scale = inverse_norm(own);
      span gate = product(own, i) * scale, up = product(own + SECOND_PARTIAL, i) * scale;
      span value = gate / (1 + exp(-gate)) * up;
      store_span(value, 0, float_plane(vector, HIDDEN) + GROUP * TILE + i);
      store_span(value, 0, own + RESULTS + i);
    }
    pack_results(own + RESULTS, false, vector, HIDDEN);
  }
}

// Adds the second half to the residual stream.
KERNEL contract(global const pass_state *restrict state, global const uint4 *restrict input,
                global const uint4 *restrict matrix, global const float *restrict norm,
                global float *residual, global uint4 *output) {
  DECLARE_SCRATCH;
  add_product(state, DOWN_TYPE, matrix, input, HIDDEN, norm, residual, output, scratch);
}
