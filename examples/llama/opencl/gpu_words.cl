// Arithmetic on packed bytes and halves, for GPUs.

// dot_unsigned and dot_signed add four products of bytes to `sum`. `x` is signed. `bytes_from`
// gives the word that starts `shift` bits into `low`.
#ifdef PTX
INLINE int dot_unsigned(uint weights, uint x, int sum) {
  asm("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(weights), "r"(x));
  return sum;
}

INLINE int dot_signed(uint weights, uint x, int sum) {
  asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(weights), "r"(x));
  return sum;
}

INLINE uint bytes_from(uint low, uint high, uint shift) {
  asm("shf.r.clamp.b32 %0, %0, %1, %2;" : "+r"(low) : "r"(high), "r"(shift));
  return low;
}

INLINE float widen(uint low_half) {
  float value;
  asm("{.reg .b16 low, high; mov.b32 {low, high}, %1; cvt.f32.f16 %0, low;}"
      : "=f"(value)
      : "r"(low_half));
  return value;
}
#else
INLINE int dot_ints(int4 weights, uint x, int sum) {
  int4 products = weights * (as_int4((uint4)x << (uint4)(24, 16, 8, 0)) >> 24);
  return sum + products.x + products.y + products.z + products.w;
}

INLINE int dot_unsigned(uint weights, uint x, int sum) {
  return dot_ints(as_int4((uint4)weights << (uint4)(24, 16, 8, 0) >> 24), x, sum);
}

INLINE int dot_signed(uint weights, uint x, int sum) {
  return dot_ints(as_int4((uint4)weights << (uint4)(24, 16, 8, 0)) >> 24, x, sum);
}

INLINE uint bytes_from(uint low, uint high, uint shift) {
  return (uint)(upsample(high, low) >> shift);
}

INLINE float widen(uint low_half) {
  ushort bits = (ushort)low_half;
  return vload_half(0, (const half *)&bits);
}
#endif

INLINE float8 widen8(uint4 halves) {
  return (float8)(widen(halves.x), widen(halves.x >> 16), widen(halves.y), widen(halves.y >> 16),
                  widen(halves.z), widen(halves.z >> 16), widen(halves.w), widen(halves.w >> 16));
}

// Reads a block of a half scale and `count` words with aligned loads, and gives the scale. Even
// blocks start on a word and have two bytes left at the end; odd ones have them at the start.
INLINE float load_block(global const uchar *block, uint is_odd, uint count, uint *words) {
  global const uint *aligned = (global const uint *)(block + 2 * is_odd);
  uint rest = *(global const ushort *)(block + (is_odd ? 0 : 4 * count));
#pragma unroll
  for (uint i = 0; i < count; i++)
    words[i] = aligned[i];
  float scale = widen(is_odd ? rest : words[0]);
#pragma unroll
  for (uint i = 0; i < count; i++)
    words[i] = bytes_from(words[i], i + 1 < count ? words[i + 1] : rest, is_odd ? 0 : 16);
  return scale;
}

// Eight bytes from an even offset. Four more must follow them in the matrix.
INLINE uint2 load_eight(global const uchar *matrix, size_t offset) {
  global const uint *words = (global const uint *)(matrix + (offset & ~(size_t)3));
  uint shift = (uint)offset % 4 * 8;
  return (uint2)(bytes_from(words[0], words[1], shift), bytes_from(words[1], words[2], shift));
}
