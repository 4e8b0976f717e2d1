
// The shape of a GPU product, which its cores, its pipelines and gpu_gemm.cl share. A work-group
// sums a BLOCK_ROWS × BLOCK_COLUMNS block of C, and each of its work-items ITEM_ROWS × ITEM_COLUMNS
// of those entries. A and B pass through local memory in slabs of SLAB_DEPTH columns. The host
// defines these five, and the work-group's sides GROUP_X, GROUP_Y and GROUP_Z. Any work-items
// beyond GROUP_SIZE only copy.

#define GROUP_SIZE (BLOCK_ROWS / ITEM_ROWS * (BLOCK_COLUMNS / ITEM_COLUMNS))

// A slab is column-major. The padding puts the entries of a row in different banks.
#define PITCH(rows) ((rows) + 4)
#define SLAB_SIZE(rows) (PITCH(rows) * SLAB_DEPTH)

// A or B, from the first row and column that a work-group needs.
typedef struct {
  view matrix;
  int transposed;
  int rows; // To the matrix's last.
} factor;

INLINE factor factor_of(global const element *first, int4 layout, int top, int done, int rows) {
  factor whole = {view_from(view_of(first, layout), top, done), layout.TRANSPOSED, rows - top};
  return whole;
}

// Whether every line of the matrix starts at a multiple of so many elements.
INLINE bool is_aligned(view matrix, int elements) {
  return ((size_t)matrix.first / sizeof(element) | matrix.down * matrix.across) % elements == 0;
}
