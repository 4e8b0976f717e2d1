// A layer's attention. A work-group takes a head, rather than a tile. `shares` and `arrivals` are
// for the kernel in ptx_attend.cl.
KERNEL attend(global const pass_state *restrict state, global const float *restrict queries,
              global const half *restrict cache, global uint4 *output, global float *shares,
              global uint *arrivals) {
  local float scratch[8 * THREADS + 2 * HEAD + THREADS / 2] __attribute__((aligned(64)));
  uint first = TOKEN * ATTENTION_TOKENS;
  if (is_idle(state, first))
    return;
  uint count = token_count(state, ATTENTION_TOKENS);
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
