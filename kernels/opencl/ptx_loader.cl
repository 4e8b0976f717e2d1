
// Asynchronous copies of A and B into slabs, by LOADERS work-items. A *line* is a row of a
// transposed factor and a column of another, and it is copied in chunks of CHUNK elements. The core
// supplies those sizes, the slabs' layout, start_chunk and finish_chunk. The host defines the
// transposes.

#define LEFT_BYTES SLAB_BYTES(TRANSPOSE_A, BLOCK_ROWS)
#define PAIR_BYTES (LEFT_BYTES + SLAB_BYTES(TRANSPOSE_B, BLOCK_COLUMNS))
#define LOCAL_ALIGNMENT 1024 // A whole turn of f16's permutation.

// A work-item has the chunk that is `along` elements into a line, and others at fixed distances.
typedef struct {
  global const element *first, *next;
  long leading;
  int transposed, block_rows, rows;
  int line, along;
  int skew; // The bytes by which each of its chunks of f16 misses its alignment.
  bool is_aligned;
} loader;

INLINE int line_count(const loader *from) {
  return from->transposed ? from->block_rows : SLAB_DEPTH;
}

INLINE int line_length(const loader *from) {
  return from->transposed ? SLAB_DEPTH : from->block_rows;
}

// The work-items that share a line. With few, most of their addresses differ by constants.
INLINE int sharers(const loader *from) {
  const int chunks = line_length(from) / CHUNK(from->transposed),
            least = LOADERS / line_count(from);
  return least > 8 ? least : chunks < 8 ? chunks : 8;
}

INLINE uint chunk_offset(const loader *from, int line, int along) {
  return slab_offset(from->transposed, from->block_rows, from->transposed ? line : along,
                     from->transposed ? along : line);
}

INLINE loader loader_of(factor source, int block_rows, uint item) {
  const view matrix = source.matrix;
  loader from = {matrix.first,      0,          matrix.down * matrix.across,
                 source.transposed, block_rows, source.rows};
  from.line = item / sharers(&from);
  from.along = item % sharers(&from) * CHUNK(from.transposed);
  from.next = matrix.first + from.line * from.leading + from.along;
  from.skew = (size_t)from.next % 16;
  from.is_aligned = is_aligned(matrix, CHUNK(from.transposed));
  return from;
}

// The last two arguments are constants. What lies beyond the matrix becomes zeros. Chunks that pass
// through registers are all read before any is written, in batches.
#define BATCH 8
INLINE void copy_chunks(uint slab, const loader *from, int depth, bool is_whole, bool is_aligned) {
  const int chunk = CHUNK(from->transposed), lines_apart = LOADERS / sharers(from);
  const int in_line = line_length(from) / sharers(from) / chunk;
  const int all = line_count(from) / lines_apart * in_line;
  int lines = (from->transposed ? from->rows : depth) - from->line;
  int length = (from->transposed ? depth : from->rows) - from->along;
  // Otherwise the compiler works the counts out before the loop, and runs out of registers.
  if (!is_whole)
    __asm__ volatile("" : "+r"(lines), "+r"(length));
  global const element *next = from->next;
  slab += chunk_offset(from, from->line, from->along);
  pending_chunk pending[BATCH];
#pragma unroll
  for (int i = 0; i < all; i++) {
    const int line = i / in_line * lines_apart, along = i % in_line * sharers(from) * chunk;
    const int count = is_whole ? chunk : line < lines ? clamp(length - along, 0, chunk) : 0;
    const uint to = slab + chunk_offset(from, line, along);
    const bool is_direct = is_aligned && chunk * sizeof(element) == 16;
    if (is_direct)
      copy_async(to, next + along, count * sizeof(element));
    else
      pending[i % BATCH] = start_chunk(to, count ? next + along : from->first, chunk, count);
    next += (i + 1) % in_line ? 0 : lines_apart * from->leading;
#pragma unroll
    for (int j = 0; j < BATCH; j++)
      if (!is_direct && (i + 1 == all || (i + 1) % BATCH == 0) && j <= i % BATCH)
        finish_chunk(pending[j], from->skew);
  }
}

// `depth` counts from the slab's first column to the matrix's last.
INLINE void copy_slab(uint slab, loader *from, int depth) {
  const bool is_whole = depth >= SLAB_DEPTH && from->rows >= from->block_rows;
  if (is_whole && from->is_aligned)
    copy_chunks(slab, from, depth, true, true);
  else if (is_whole)
    copy_chunks(slab, from, depth, true, false);
  else if (from->is_aligned)
    copy_chunks(slab, from, depth, false, true);
  else
    copy_chunks(slab, from, depth, false, false);
  from->next += SLAB_DEPTH * (from->transposed ? 1 : from->leading);
}

INLINE void copy_pair(uint pair, loader *a, loader *b, int depth) {
  copy_slab(pair, a, depth);
  copy_slab(pair + LEFT_BYTES, b, depth);
}
