
// For a core that fills its registers one of a slab's SLAB_STEPS ahead of its sums.

// Sums the step before this one, which for the very first adds nothing.
INLINE void take_step(real sums[ITEM_COLUMNS][ITEM_ROWS], operands *pending, uint a, uint b,
                      int step, uint item) {
  operands following;
  read_step(&following, a, b, step, item);
  accumulate(sums, pending);
  *pending = following;
}

INLINE void begin_slab(real sums[ITEM_COLUMNS][ITEM_ROWS], operands *pending, uint a, uint b,
                       uint item) {
  take_step(sums, pending, a, b, 0, item);
}

INLINE void end_slab(real sums[ITEM_COLUMNS][ITEM_ROWS], operands *pending, uint a, uint b,
                     uint item) {
#pragma unroll
  for (int step = 1; step < SLAB_STEPS; step++)
    take_step(sums, pending, a, b, step, item);
}

INLINE void end_sums(real sums[ITEM_COLUMNS][ITEM_ROWS], const operands *pending) {
  accumulate(sums, pending);
}
