// A stable sort by time. It is linear for evenly spread keys, as the times in a plan are, and n log
// n at worst; with qsort, sorting would cost more than the rest of planning.
#ifndef YOKE_SCHEDULER_PLAN_PLANNER_SORT_H
#define YOKE_SCHEDULER_PLAN_PLANNER_SORT_H

#include <stdint.h>

#include "base/array.h"

typedef struct yk_keyed {
  double key;
  uint32_t index;
} yk_keyed;

typedef struct yk_sorter {
  yk_keyed *items; // The caller fills these, and finds them sorted.
  yk_keyed *spare;
  uint32_t *bucket_ends;
} yk_sorter;

// False when out of memory. Free the sorter either way.
bool yk_sorter_init(yk_sorter *sorter, size_t capacity);
void yk_sorter_free(yk_sorter *sorter);

// Sorts the first `count` items by rising key.
void yk_sorter_sort(yk_sorter *sorter, size_t count);

#endif
