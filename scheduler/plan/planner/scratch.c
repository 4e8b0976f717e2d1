#include "scheduler/plan/planner/scratch.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
  HUGE_PAGE_BYTES = 2 << 20
};

// Large arrays are touched once all over and then read at random, so that with small pages the
// faults and address translations would make a large graph cost more per task than a small one.
void *yk_scratch_allocate(size_t count, size_t element_size) {
  size_t bytes;
  if (__builtin_mul_overflow(count ? count : 1, element_size, &bytes))
    return NULL;
  char *array = malloc(bytes);
  if (array && bytes >= 2 * (size_t)HUGE_PAGE_BYTES) {
    size_t skipped = -(uintptr_t)array % HUGE_PAGE_BYTES;
    madvise(array + skipped, (bytes - skipped) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES, MADV_HUGEPAGE);
  }
  return array;
}
