// A stable sort by time. It is linear for evenly spread keys, as the times in a plan are, and n log
// n at worst; with qsort, sorting would cost more than the rest of planning.
#pragma once

#include <stdint.h>

#include "scheduler/plan/planner/scratch.h"

typedef struct yk_keyed {
  double key;
  uint32_t index;
} yk_keyed;

typedef struct yk_sorter {
  yk_keyed *items; // The caller fills these, and finds them sorted.
  yk_keyed *spare;
  uint32_t *bucket_ends;
} yk_sorter;

// Check the scratch before its first use.
yk_sorter yk_sorter_create(size_t capacity, yk_scratch *scratch);

// Sorts the first `count` items by rising key. They come in the order of their indices.
void yk_sorter_sort(yk_sorter *sorter, size_t count);
