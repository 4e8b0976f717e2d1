#include "scheduler/plan/planner/scratch.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
  HUGE_PAGE_BYTES = 2 << 20
};

// Large arrays are touched once all over and then read at random, so that with small pages the
// faults and address translations would make a large graph cost more per task than a small one.
void *yk_scratch_allocate(yk_scratch *scratch, size_t count, size_t element_size) {
  char *array = yk_allocate(count, element_size);
  if (!array || !YK_PUSH(scratch->arrays, array)) {
    free(array);
    scratch->failed = true;
    return NULL;
  }
  size_t bytes = count * element_size, skipped = -(uintptr_t)array % HUGE_PAGE_BYTES;
  if (bytes >= 2 * (size_t)HUGE_PAGE_BYTES)
    madvise(array + skipped, (bytes - skipped) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES, MADV_HUGEPAGE);
  return array;
}

void yk_scratch_free(yk_scratch *scratch) {
  YK_EACH (array, scratch->arrays)
    free(*array);
  free(scratch->arrays.items);
}
