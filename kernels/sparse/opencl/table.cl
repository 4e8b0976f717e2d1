// What every stack kernel starts with. The host defines REAL, and M, N and K: with EXACT the sizes
// of every product, and otherwise their limits.
//
// A work-group computes one *run*: the products that add to one block of C. No other work-group of
// the launch has that block, so there are no atomics. The table has RUN_WORDS for each run, and
// after those PRODUCT_WORDS for each product. batch.c writes it.

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
typedef REAL real;

// Helpers take arrays that must stay in registers and sizes that must be constants.
#define INLINE static inline __attribute__((always_inline))
#define PIECES(size, piece) (((size) + (piece)-1) / (piece))

#define RUN_WORDS 4
#define PRODUCT_WORDS 3

// The blocks are aligned to an element and no more.
#define STACK_PARAMETERS                                                                           \
  global const uint *table, real alpha, global const real *a, global const real *b, real beta,     \
      global real *c

typedef struct {
  global real *c;
  int m, n;
  real beta; // 1 unless this is the block's first run.
  global const uint *first, *last;
} run;

typedef struct {
  global const real *a, *b;
  int k;
} product;

INLINE run own_run(global const uint *table, real beta, global real *c) {
  const uint4 words = vload4(get_group_id(0), table);
  const run own = {c + words.s0,
                   EXACT ? M : words.s1 & 0xff,
                   EXACT ? N : words.s1 >> 8 & 0xff,
                   words.s1 >> 16 ? beta : 1,
                   table + words.s2,
                   table + words.s3};
  return own;
}

INLINE product product_at(global const uint *words, global const real *a, global const real *b) {
  const product found = {a + words[0], b + words[1], EXACT ? K : words[2]};
  return found;
}

// The product `count` places on, or else the run's last.
INLINE global const uint *after(run own, global const uint *words, int count) {
  words += count * PRODUCT_WORDS;
  return words < own.last ? words : own.last;
}
