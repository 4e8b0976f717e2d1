#include "scheduler/plan/planner/sort.h"

#include <math.h>
#include <string.h>

#include "scheduler/plan/planner/scratch.h"

enum {
  FEW_ITEMS = 24,
  // Dealing into more buckets than this at once misses the cache on every item.
  MOST_BUCKETS = 2048,
  DEALING_LEVELS = 3,
};

bool yk_sorter_init(yk_sorter *sorter, size_t capacity) {
  sorter->items = yk_scratch_allocate(capacity, sizeof *sorter->items);
  sorter->spare = yk_scratch_allocate(capacity, sizeof *sorter->spare);
  sorter->bucket_ends =
      malloc(DEALING_LEVELS * (YK_MIN(capacity, MOST_BUCKETS) + 1) * sizeof *sorter->bucket_ends);
  return sorter->items && sorter->spare && sorter->bucket_ends;
}

void yk_sorter_free(yk_sorter *sorter) {
  free(sorter->items);
  free(sorter->spare);
  free(sorter->bucket_ends);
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

static void merge_sort(yk_keyed *items, yk_keyed *spare, size_t count) {
  if (count <= FEW_ITEMS) {
    insertion_sort(items, count);
    return;
  }
  size_t half = count / 2;
  merge_sort(items, spare, half);
  merge_sort(items + half, spare, count - half);
  memcpy(spare, items, half * sizeof *items);
  for (size_t left = 0, right = half, out = 0; left < half; out++)
    items[out] =
        right < count && items[right].key < spare[left].key ? items[right++] : spare[left++];
}

// Deals the items into buckets of equal spans of keys, then sorts each bucket.
static void bucket_sort(yk_keyed *items, yk_keyed *spare, size_t count, uint32_t *ends,
                        int levels) {
  double least = items[0].key, most = least;
  bool sorted = true;
  for (size_t i = 1; i < count; i++) {
    sorted &= items[i].key >= most;
    least = YK_MIN(least, items[i].key);
    most = YK_MAX(most, items[i].key);
  }
  if (sorted)
    return;
  uint32_t buckets = (uint32_t)YK_MIN(count, MOST_BUCKETS);
  double scale = (buckets - 1) / (most - least);
  if (!levels || !isnormal(scale)) {
    merge_sort(items, spare, count);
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
  for (uint32_t bucket = 0, first = 0; bucket < buckets; first = ends[bucket++]) {
    if (ends[bucket] - first <= FEW_ITEMS)
      insertion_sort(items + first, ends[bucket] - first);
    else
      bucket_sort(items + first, spare, ends[bucket] - first, ends + buckets + 1, levels - 1);
  }
}

void yk_sorter_sort(yk_sorter *sorter, size_t count) {
  if (count <= FEW_ITEMS)
    insertion_sort(sorter->items, count);
  else
    bucket_sort(sorter->items, sorter->spare, count, sorter->bucket_ends, DEALING_LEVELS);
}
