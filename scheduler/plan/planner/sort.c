#include "scheduler/plan/planner/sort.h"

#include <math.h>
#include <string.h>

#include "base/tuning.h"

yk_sorter yk_sorter_create(size_t capacity, yk_scratch *scratch) {
  size_t ends = YK_DEALING_LEVELS * (YK_MIN(capacity, YK_MOST_BUCKETS) + 1);
  return (yk_sorter){yk_scratch_allocate(scratch, capacity, sizeof(yk_keyed)),
                     yk_scratch_allocate(scratch, capacity, sizeof(yk_keyed)),
                     yk_scratch_allocate(scratch, ends, sizeof(uint32_t))};
}

static void insertion_sort(yk_keyed *items, size_t count) {
  for (size_t i = 1; i < count; i++) {
    yk_keyed item = items[i];
    size_t place = i;
    for (; place && item.key < items[place - 1].key; place--)
      items[place] = items[place - 1];
    items[place] = item;
  }
}

static int compare(const void *first, const void *second) {
  const yk_keyed *a = first, *b = second;
  return a->key != b->key ? YK_COMPARE(a->key, b->key) : YK_COMPARE(a->index, b->index);
}

// Deals the items into buckets of equal spans of keys, then sorts each bucket.
static void bucket_sort(yk_keyed *items, yk_keyed *spare, size_t count, uint32_t *ends,
                        int levels) {
  if (count <= YK_FEW_ITEMS) {
    insertion_sort(items, count);
    return;
  }
  double least = items[0].key, most = least;
  bool sorted = true;
  for (size_t i = 1; i < count; i++) {
    sorted &= items[i].key >= most;
    least = YK_MIN(least, items[i].key);
    most = YK_MAX(most, items[i].key);
  }
  if (sorted)
    return;
  uint32_t buckets = (uint32_t)YK_MIN(count, YK_MOST_BUCKETS);
  double scale = (buckets - 1) / (most - least);
  if (!levels || !isnormal(scale)) {
    qsort(items, count, sizeof *items, compare);
    return;
  }
  memset(ends, 0, (buckets + 1) * sizeof *ends);
  for (size_t i = 0; i < count; i++) {
    spare[i] = items[i];
    ends[(uint32_t)((items[i].key - least) * scale) + 1]++;
  }
  for (uint32_t bucket = 0; bucket < buckets; bucket++)
    ends[bucket + 1] += ends[bucket];
  for (size_t i = 0; i < count; i++)
    items[ends[(uint32_t)((spare[i].key - least) * scale)]++] = spare[i];
  for (uint32_t bucket = 0, first = 0; bucket < buckets; first = ends[bucket++])
    if (ends[bucket] - first > 1)
      bucket_sort(items + first, spare, ends[bucket] - first, ends + buckets + 1, levels - 1);
}

void yk_sorter_sort(yk_sorter *sorter, size_t count) {
  bucket_sort(sorter->items, sorter->spare, count, sorter->bucket_ends, YK_DEALING_LEVELS);
}
