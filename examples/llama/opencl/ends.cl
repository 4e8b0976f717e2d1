// The kernels before the first layer and after the last. With these on the devices too, one token
// leads to the next with no word from the host.

// It is small, so it takes the table's type when it runs rather than when it is built.
KERNEL embed(global const pass_state *state, global const uchar *table, global const float *norm,
             global float *residual, global uint4 *output) {
  DECLARE_SCRATCH;
  if (is_idle(state, TOKEN))
    return;
  uint type = state->table_type;
  global const uchar *row = table + (size_t)state->tokens[TOKEN] * row_bytes(type, WIDTH);
  for (uint i = ITEM; i < TILE / 16; i += THREADS)
    vstore16(sixteen_weights(type, row, GROUP * (TILE / 16) + i), i, scratch);
  synchronise();
  EACH_SPAN (i) {
    set_residual(load_span(0, scratch + i), TOKEN, i, norm, residual, output, scratch + RESULTS);
  }
  pack_residual(scratch + RESULTS, TOKEN, output);
}

// MurmurHash3's last step.
INLINE span_bits stir(span_bits bits) {
  bits = (bits ^ bits >> 16) * 0x85EBCA6B;
  bits = (bits ^ bits >> 13) * 0xC2B2AE35;
  return bits ^ bits >> 16;
}

// The highest of the logits, each plus the temperature times Gumbel noise, is a fair draw from
// their softmax. The noise depends only on the seed, the position and the token.
INLINE span gumbel_noise(global const pass_state *state, uint first_token) {
  span_bits key = stir(stir((span_bits)state->seed[0]) + (state->position + state->count));
  span_bits bits = stir(key ^ stir(stir((span_bits)state->seed[1]) + first_token + SPAN_PLACES));
  return -log(-log((convert_span(bits >> 9) + 0.5f) * 0x1p-23f));
}

// A candidate is a noisy logit, and a token as a float. Of equals, the first token wins.
INLINE float2 better(float2 one, float2 other) {
  return other.x > one.x || (other.x == one.x && other.y < one.y) ? other : one;
}

// The logits of the batch's last token, and each tile's best candidate. A last tile that would be
// short starts early instead.
KERNEL score(global const pass_state *restrict state, global const uint4 *restrict input,
             global const uint4 *restrict matrix, global float *logits, global float2 *candidates) {
  DECLARE_SCRATCH;
  uint first = min(GROUP * TILE, (uint)(VOCABULARY - TILE));
  local float *plain = scratch + RESULTS, *noisy = plain + TILE;
  input += (state->count - 1) * PACKED_UNITS(WIDTH);
  multiply(OUTPUT_TYPE, matrix, first, input, WIDTH, scratch);
  gather_squares(input, scratch);
  synchronise();
  EACH_SPAN (i) {
    span value = product(scratch, i) * inverse_norm(scratch);
    store_span(value, 0, plain + i);
    if (state->temperature > 0)
      value += state->temperature * gumbel_noise(state, first + i);
    store_span(select((span)INFINITY, value, isfinite(value)), 0, noisy + i);
  }
  synchronise();
  for (uint i = ITEM; i < TILE; i += THREADS)
    if (first + i >= GROUP * TILE)
      logits[first + i] = plain[i];
  if (ITEM == 0) {
    float16 low = vload16(0, noisy), high = vload16(1, noisy);
    float peak = max16(max(low, high));
    uint place = 0;
    while (place < TILE - 1 && noisy[place] != peak)
      place++;
    candidates[GROUP] = (float2)(peak, (float)(first + place));
  }
}

// One work-group.
KERNEL choose(global pass_state *state, global const float2 *candidates) {
  local float2 scratch[THREADS];
  float2 best = (float2)(-INFINITY, 0);
#pragma unroll 8
  for (uint i = ITEM; i < (VOCABULARY + TILE - 1) / TILE; i += THREADS)
    best = better(best, candidates[i]);
  for (uint half_count = THREADS / 2; half_count; half_count /= 2) {
    scratch[ITEM] = best;
    synchronise();
    if (ITEM < half_count)
      best = better(best, scratch[ITEM + half_count]);
    synchronise();
  }
  if (ITEM != 0)
    return;
  state->position += state->count;
  state->count = 1;
  state->is_spoiled = best.x == INFINITY;
  state->tokens[0] = (uint)best.y;
}
