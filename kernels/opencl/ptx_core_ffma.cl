
// Makes gpu_core_fma.cl a core of ptx_pipeline.cl, for f32. It needs column-major slabs, so a
// transposed factor is copied entry by entry.

#define CHUNK(transposed) ((transposed) ? 1 : 4)
#define SLAB_BYTES(transposed, rows) (SLAB_SIZE(rows) * 4)

INLINE uint slab_offset(int transposed, int rows, uint row, uint column) {
  return (row + column * PITCH(rows)) * 4;
}

INLINE void read_step(operands *to, uint a, uint b, int step, uint item) {
  read_operands(to, (local const real *)(size_t)a + step * PITCH(BLOCK_ROWS),
                (local const real *)(size_t)b + step * PITCH(BLOCK_COLUMNS), item);
}

#define SLAB_STEPS SLAB_DEPTH
