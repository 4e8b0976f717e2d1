
// Lanes read their operands straight from global memory, which suits the smallest blocks, the
// largest, and those of many sizes.

#define LOCAL_DOUBLES 1

// The scattered reads of operands are slow to miss, so whole lines come to the L2 cache before.
INLINE void fetch_block(global const double *block, int size, int item) {
  const int line = 16;
  for (int i = item * line; i < size + line - 1; i += TEAM_ITEMS * line)
    prefetch_line(block + max(min(i, size - 1), 0));
}

INLINE void fetch_product(run own, product ahead, int item) {
  fetch_block(ahead.a, own.m * ahead.k, item);
  fetch_block(ahead.b, own.n * ahead.k, item);
}

INLINE void sum_products(patch *part, run own, global const double *a, global const double *b,
                         int team, int item, int column, local double *slots) {
  global const uint *words = own.first + team * PRODUCT_WORDS;
  product next = product_at(after(own, own.first, team), a, b);
  fetch_product(own, next, item);
  for (; words <= own.last; words += TEAMS * PRODUCT_WORDS) {
    const product now = next;
    next = product_at(after(own, words, TEAMS), a, b);
#pragma unroll 1
    for (int start = 0; start < now.k; start += 4 * STEPS) {
      operands loaded;
      read_operands(&loaded, own, now.a, now.b, now.k, part, column, start + item % 4);
      if (start == 0 && words + TEAMS * PRODUCT_WORDS <= own.last)
        fetch_product(own, next, item);
      accumulate(part, &loaded);
    }
  }
}
