
// How f16 slabs lie in local memory on NVIDIA's tensor cores, and how their sums reach C. The
// layout is one that `wgmma` knows, and `ldmatrix` reads it without bank conflicts.
//
// A slab keeps the direction that is contiguous in global memory. It consists of lines: a row each
// if the factor is transposed, and otherwise 64 rows of one column. The 16-byte chunks of a line
// are permuted by the bits of its address from the seventh up.
//
// The instructions give a lane neighbours along their N, so they get B as their first operand and
// A as their second. A work-item's sums are then pairs of neighbours in C.

#define CHUNK(transposed) 8
#define LINE_BYTES(transposed) ((transposed) ? 2 * SLAB_DEPTH : 128)
#define SLAB_BYTES(transposed, rows) ((rows)*SLAB_DEPTH * 2)

// Eight lines make one turn of the permutation, so offsets add up across whole turns.
INLINE uint slab_offset(int transposed, int rows, uint row, uint column) {
  const uint plain = transposed ? (row * SLAB_DEPTH + column) * 2
                                : (row / 64 * SLAB_DEPTH + column) * 128 + row % 64 * 2;
  return plain ^ (plain >> 3 & (LINE_BYTES(transposed) - 16));
}

// A chunk that is not aligned is cut out of those that hold its first and its last element.
typedef struct {
  uint8 around;
  uint to;
  int count;
} pending_chunk;

INLINE uint4 read_around(global const element *inside) {
  uint words[4];
  __asm__ volatile("ld.global.v4.b32 {%0, %1, %2, %3}, [%4];"
                   : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                   : "l"((ulong)inside & -16));
  return vload4(0, words);
}

INLINE pending_chunk start_chunk(uint to, global const element *from, int chunk, int count) {
  return (pending_chunk){(uint8)(read_around(from), read_around(from + max(count - 1, 0))), to,
                         count};
}

INLINE void finish_chunk(pending_chunk own, int skew) {
  uint words[8];
  vstore8(own.around, 0, words);
#pragma unroll
  for (int i = 0; i < 6; i++)
    words[i] = skew & 8 ? words[i + 2] : words[i];
#pragma unroll
  for (int i = 0; i < 5; i++)
    words[i] = skew & 4 ? words[i + 1] : words[i];
#pragma unroll
  for (int i = 0; i < 4; i++) {
    __asm__("shf.r.wrap.b32 %0, %0, %1, %2;" : "+r"(words[i]) : "r"(words[i + 1]), "r"(8 * skew));
    words[i] &= own.count > 2 * i + 1 ? UINT_MAX : own.count > 2 * i ? USHRT_MAX : 0;
  }
  *(local uint4 *)(size_t)own.to = vload4(0, words);
}

INLINE float2 unpack_pair(uint pair) {
  float first, second;
  __asm__("{ .reg .b16 low, high; mov.b32 {low, high}, %2; cvt.f32.f16 %0, low; "
          "cvt.f32.f16 %1, high; }"
          : "=f"(first), "=f"(second)
          : "r"(pair));
  return (float2)(first, second);
}

// Transposes the 4 × 4 words of each four lanes.
INLINE uint4 transpose_words(uint4 words, uint item) {
  const uint2 far = item & 2 ? words.lo : words.hi;
  const uint2 first = (uint2)(swap_lanes(far.x, 2), swap_lanes(far.y, 2));
  words = item & 2 ? (uint4)(first, words.hi) : (uint4)(words.lo, first);
  const uint2 near = item & 1 ? words.even : words.odd;
  const uint2 second = (uint2)(swap_lanes(near.x, 1), swap_lanes(near.y, 1));
  return item & 1 ? (uint4)(second.x, words.y, second.y, words.w)
                  : (uint4)(words.x, second.x, words.z, second.y);
}

INLINE int sum_row(uint item, int i);
INLINE int sum_column(uint item, int j);

// Updates a whole block of a C that is aligned for chunks.
#define UPDATES_CHUNKS
INLINE void update_chunks(view block, float alpha, float beta, float sums[ITEM_COLUMNS][ITEM_ROWS],
                          uint item) {
#pragma unroll
  for (int j = 0; j < ITEM_COLUMNS; j++) {
    global uint4 *chunks =
        (global uint4 *)entry(block, sum_row(item & ~3, 0), sum_column(item, j)) + item % 4;
#pragma unroll
    for (int i = 0; i < ITEM_ROWS; i += 8) {
      float8 values = alpha * vload8(0, sums[j] + i);
      if (beta != 0) {
        const uint4 old = transpose_words(chunks[i / 2], item);
        values += beta * (float8)(unpack_pair(old.x), unpack_pair(old.y), unpack_pair(old.z),
                                  unpack_pair(old.w));
      }
      chunks[i / 2] =
          transpose_words((uint4)(pack_pair(values.s0, values.s1), pack_pair(values.s2, values.s3),
                                  pack_pair(values.s4, values.s5), pack_pair(values.s6, values.s7)),
                          item);
    }
  }
}
