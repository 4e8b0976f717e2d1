// The five kernels of a layer. Launches are dear, so each also does the
// small steps around its product.
//
// RMS normalisation is split in two. The kernel that writes the residual stream packs it times the
// next norm's weights, with its squares; the next divides its products by the root of their mean.

#define KERNEL kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) void
#define EACH_SPAN(i) for (uint i = ITEM * SPAN; i < TILE; i += THREADS * SPAN)

// `scratch` holds two sets of partial sums, and two tiles of results.
#define SECOND_PARTIAL (LANES * PITCH)
#define RESULTS (2 * LANES * PITCH)

// The last batch of a prompt may be short. A decoded token does not wait for the load.
INLINE bool is_idle(global const pass_state *state, uint first_token) {
  return first_token && first_token >= state->count;
}

// Of a work-group that is not idle and takes up to `most`.
INLINE uint token_count(global const pass_state *state, uint most) {
  return most == 1 ? 1 : min(state->count - TOKEN * most, most);
}

#define FIRST_TOKEN (TOKEN * PRODUCT_TOKENS)

INLINE span product(local const float *partial, uint first) {
  span sum = 0;
  for (uint lane = 0; lane < LANES; lane++)
    sum += load_span(0, partial + lane * PITCH + first);
  return sum;
}

// The squares go beside the partial sums, as one more row.
INLINE void gather_squares(packed_vector input, local float *partial) {
  if (ITEM >= LANES)
    return;
  float sum = 0;
  for (uint block = ITEM; block < WIDTH / TILE; block += LANES)
    sum += note(input, WIDTH, block).z;
  partial[ITEM * PITCH + TILE] = sum;
}

INLINE float inverse_norm(local const float *partial) {
  float sum = 0;
  for (uint lane = 0; lane < LANES; lane++)
    sum += partial[lane * PITCH + TILE];
  return rsqrt(sum / WIDTH + EPSILON);
}

INLINE global float *float_plane(global uint4 *vector, uint width) {
  return (global float *)floats(vector, width);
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
  synchronise();
  if (ITEM == 0)
    pack(results, sum16(vload16(2, results) + vload16(3, results)),
         output + token * PACKED_UNITS(WIDTH), WIDTH, GROUP);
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
               global float *queries, global half *cache, local float *scratch) {
  if (is_idle(state, FIRST_TOKEN))
    return;
  uint row = GROUP * TILE, position = state->position + FIRST_TOKEN, capacity = state->capacity;
  uint count = token_count(state, PRODUCT_TOKENS);
  bool is_query = row < QUERY_WIDTH, is_value = row >= QUERY_WIDTH + KEY_WIDTH;
  input += FIRST_TOKEN * PACKED_UNITS(WIDTH);
  queries += FIRST_TOKEN * QUERY_WIDTH;
  uint type = is_query ? QUERY_TYPE : is_value ? VALUE_TYPE : KEY_TYPE;
  global const uint4 *matrix = is_query ? query_matrix : is_value ? value_matrix : key_matrix;
  products all;
  multiply_tokens(type, matrix, is_query ? row : (row - QUERY_WIDTH) % KEY_WIDTH, input, WIDTH,
                  count, &all, scratch);
  for (uint token = 0; token < count; token++, position++) {
    take_products(&all, token, scratch);
    gather_squares(input + token * PACKED_UNITS(WIDTH), scratch);
    synchronise();
    EACH_SPAN(i) {
      uint element = (row + i) % HEAD;
      span rotation = load_span(0, rotations + (size_t)position * HEAD + element);
      span value = product(scratch, i) * inverse_norm(scratch);
      if (!is_value)
        value = rotate_pairs(value, rotation);
      if (is_query)
        store_span(value * rsqrt((float)HEAD), 0, queries + token * QUERY_WIDTH + row + i);
      else
        store_half_span(value, 0,
                        cache + ((size_t)(row / HEAD - HEADS) * capacity + position) * HEAD +
                            element);
    }
  }
}

// A work-group takes a head, rather than a tile.
KERNEL attend(global const pass_state *restrict state, global const float *restrict queries,
              global const half *restrict cache, global uint4 *output, local float4 *aligned) {
  uint first = TOKEN * ATTENTION_TOKENS;
  if (is_idle(state, first))
    return;
  uint count = token_count(state, ATTENTION_TOKENS);
  local float *scratch = (local float *)aligned;
  size_t head_halves = (size_t)state->capacity * HEAD;
  global const half *keys = cache + GROUP / (HEADS / KEY_HEADS) * head_halves;
  attention all;
  attend_tokens(queries + first * QUERY_WIDTH + GROUP * HEAD, keys, keys + KEY_HEADS * head_halves,
                state->position + first, count, &all, scratch);
  for (uint token = 0; token < count; token++) {
    global uint4 *own = output + (first + token) * PACKED_UNITS(QUERY_WIDTH);
    take_attention(&all, token, scratch);
    synchronise();
    for (uint i = ITEM; i < HEAD; i += THREADS)
      float_plane(own, QUERY_WIDTH)[GROUP * HEAD + i] = scratch[i];
    for (uint i = ITEM; i < HEAD / TILE; i += THREADS)
      pack(scratch + i * TILE, 0, own, QUERY_WIDTH, GROUP * (HEAD / TILE) + i);
  }
}

INLINE void add_product(global const pass_state *state, uint type, global const uint4 *matrix,
                        packed_vector input, uint width, global const float *norm,
                        global float *residual, global uint4 *output, local float *scratch) {
  if (is_idle(state, FIRST_TOKEN))
    return;
  uint count = token_count(state, PRODUCT_TOKENS);
  products all;
  multiply_tokens(type, matrix, GROUP * TILE, input + FIRST_TOKEN * PACKED_UNITS(width), width,
                  count, &all, scratch);
  for (uint index = 0, token = FIRST_TOKEN; index < count; index++, token++) {
    take_products(&all, index, scratch);
    synchronise();
    EACH_SPAN(i) {
      span before = load_span(0, residual + token * WIDTH + GROUP * TILE + i);
      set_residual(before + product(scratch, i), token, i, norm, residual, output,
                   scratch + RESULTS);
    }
    pack_residual(scratch + RESULTS, token, output);
  }
}

// Adds the heads' mixture to the residual stream.
KERNEL combine(global const pass_state *restrict state, global const uint4 *restrict input,
               global const uint4 *restrict matrix, global const float *restrict norm,
               global float *residual, global uint4 *output, local float *scratch) {
  add_product(state, COMBINE_TYPE, matrix, input, QUERY_WIDTH, norm, residual, output, scratch);
}

// The first half of the feed-forward network: SiLU of the gate, times the other product.
KERNEL expand(global const pass_state *restrict state, global const uint4 *restrict input,
              global const uint4 *restrict gate_matrix, global const uint4 *restrict up_matrix,
              global uint4 *output, local float *scratch) {
  if (is_idle(state, FIRST_TOKEN))
    return;
  uint count = token_count(state, PRODUCT_TOKENS);
  input += FIRST_TOKEN * PACKED_UNITS(WIDTH);
  output += FIRST_TOKEN * PACKED_UNITS(HIDDEN);
  products gates, ups;
  multiply_tokens(GATE_TYPE, gate_matrix, GROUP * TILE, input, WIDTH, count, &gates, scratch);
  multiply_tokens(UP_TYPE, up_matrix, GROUP * TILE, input, WIDTH, count, &ups,
                  scratch + SECOND_PARTIAL);
  for (uint token = 0; token < count; token++, output += PACKED_UNITS(HIDDEN)) {
    take_products(&gates, token, scratch);
    take_products(&ups, token, scratch + SECOND_PARTIAL);
    gather_squares(input + token * PACKED_UNITS(WIDTH), scratch);
    synchronise();
    EACH_SPAN(i) {
      float scale = inverse_norm(scratch);
      span gate = product(scratch, i) * scale, up = product(scratch + SECOND_PARTIAL, i) * scale;
      span value = gate / (1 + exp(-gate)) * up;
      store_span(value, 0, float_plane(output, HIDDEN) + GROUP * TILE + i);
      store_span(value, 0, scratch + RESULTS + i);
    }
    synchronise();
    if (ITEM == 0)
      pack(scratch + RESULTS, 0, output, HIDDEN, GROUP);
  }
}

// Adds the second half to the residual stream.
KERNEL contract(global const pass_state *restrict state, global const uint4 *restrict input,
                global const uint4 *restrict matrix, global const float *restrict norm,
                global float *residual, global uint4 *output, local float *scratch) {
  add_product(state, DOWN_TYPE, matrix, input, HIDDEN, norm, residual, output, scratch);
}
