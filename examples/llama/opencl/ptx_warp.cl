// What a warp of an NVIDIA GPU does together.

INLINE float warp_sum(float value) {
#pragma unroll
  for (uint mask = 1; mask < WARP; mask *= 2)
    value += as_float(swap_lanes(as_uint(value), mask));
  return value;
}

// Over the lanes whose numbers are the same modulo `apart`.
INLINE float warp_max(float value, uint apart) {
#pragma unroll
  for (uint mask = apart; mask < WARP; mask *= 2)
    value = max(value, as_float(swap_lanes(as_uint(value), mask)));
  return value;
}

// As `pack`, with an element and its square in each lane.
INLINE void pack_in_warp(float value, float square, global uint4 *vector, uint width, uint block) {
  uint lane = ITEM % WARP;
  float largest = warp_max(fabs(value), 1), squares = warp_sum(square);
  float scale = largest / 127, steps = rint(value * (largest > 1e-30f ? 127 / largest : 0));
  ((global char *)(vector + lane / 16 * (width / TILE) + block))[lane % 16] = (char)(int)steps;
  float sum = warp_sum(steps);
  if (lane == 0)
    vector[2 * width / TILE + block] = as_uint4((float4)(scale, scale * sum, squares, 0));
}
