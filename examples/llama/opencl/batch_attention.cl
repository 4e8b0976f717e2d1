// A prompt's attention on a CPU, with a token in each of 16 lanes.

// Gives the keys or values of 16 positions. Those past `last` repeat it.
INLINE void widen_positions(global const half *cache, uint first, uint last, float *out) {
#pragma nounroll
  for (uint i = 0; i < 16; i++)
#pragma unroll
    for (uint part = 0; part < HEAD / 8; part++)
      vstore8(load_halves(cache + (size_t)min(first + i, last) * HEAD + part * 8), part,
              out + i * HEAD);
}

// The softmax is a running one, over 16 positions at a time.
INLINE void attend_tokens(global const float *queries, global const half *keys,
                          global const half *values, uint position, uint count, attention *all,
                          local float *scratch) {
  float16 query[HEAD], *sums = all->sums[0], peak = -INFINITY, total = 0;
  for (uint part = 0; part < HEAD / 16; part++) {
    for (uint i = 0; i < 16; i++) {
      query[16 * part + i] = vload16(part, queries + min(i, count - 1) * QUERY_WIDTH);
      sums[16 * part + i] = 0;
    }
    transpose(query + 16 * part);
  }
  for (uint first = 0, last = position + count - 1; first <= last; first += 16) {
    float widened[16 * HEAD] __attribute__((aligned(64)));
    float16 scores[16] = {0}, higher = peak;
    widen_positions(keys, first, last, widened);
#pragma nounroll
    for (size_t element = 0; element < HEAD; element++)
#pragma unroll
      for (uint i = 0; i < 16; i++)
        scores[i] += query[element] * widened[i * HEAD + element];
#pragma unroll
    for (uint i = 0; i < 16; i++) {
      scores[i] = first + i > position + SPAN_PLACES ? -INFINITY : scores[i];
      higher = scores[i] > higher ? scores[i] : higher;
    }
    float16 fading = decay(peak - higher);
    peak = higher;
    total *= fading;
#pragma unroll
    for (uint i = 0; i < 16; i++)
      total += scores[i] = decay(scores[i] - peak);
    widen_positions(values, first, last, widened);
#pragma nounroll
    for (size_t element = 0; element < HEAD; element += 4) {
      float16 parts[4];
#pragma unroll
      for (uint j = 0; j < 4; j++)
        parts[j] = sums[element + j] * fading;
#pragma unroll
      for (uint i = 0; i < 64; i++)
        parts[i % 4] += scores[i / 4] * widened[i / 4 * HEAD + element + i % 4];
#pragma unroll
      for (uint j = 0; j < 4; j++)
        sums[element + j] = parts[j];
    }
  }
  for (uint part = 0; part < HEAD / 16; part++) {
    for (uint i = 0; i < 16; i++)
      sums[16 * part + i] /= total;
    transpose(sums + 16 * part);
  }
}

INLINE void take_attention(const attention *all, uint index, local float *scratch) {
  for (uint part = 0; part < HEAD / 16; part++)
    store_span(all->sums[part][index], part, scratch);
}
