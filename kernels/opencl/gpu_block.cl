
// The shape of a GPU product, which its cores and gpu_gemm.cl share. A work-group sums a
// BLOCK_ROWS × BLOCK_COLUMNS block of C, and each of its work-items ITEM_ROWS × ITEM_COLUMNS of
// those entries. A and B pass through local memory in slabs of SLAB_DEPTH columns. The host defines
// these five.

#define GROUP_SIZE (BLOCK_ROWS / ITEM_ROWS * (BLOCK_COLUMNS / ITEM_COLUMNS))

// A slab is column-major. The padding puts the entries of a row in different banks.
#define PITCH(rows) ((rows) + 4)
#define SLAB_SIZE(rows) (PITCH(rows) * SLAB_DEPTH)
