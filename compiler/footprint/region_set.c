#include "compiler/footprint/region_set.h"

#include "base/array.h"
#include "compiler/footprint/shapes.h"

static yoke_region hull_of(yoke_region a, yoke_region b) {
  return yk_range(YK_MIN(a.offset, b.offset), YK_MAX(yk_region_end(a), yk_region_end(b)));
}

// A rectangle around the two, if they have one pitch and it keeps within their hull. `a` is first.
static bool find_box(yoke_region a, yoke_region b, yoke_region *out_box, bool *out_is_exact) {
  size_t pitch = a.rows > 1 ? a.pitch : b.pitch;
  if ((a.rows == 1 && b.rows == 1) || (b.rows > 1 && b.pitch != pitch))
    return false;
  size_t row = (b.offset - a.offset) / pitch, column = (b.offset - a.offset) % pitch;
  size_t width = YK_MAX(a.row_bytes, column + b.row_bytes);
  *out_box = yk_region(a.offset, width, YK_MAX(a.rows, row + b.rows), pitch);
  *out_is_exact = (!row && a.rows == b.rows && column <= a.row_bytes) ||
                  (!column && a.row_bytes == b.row_bytes && row <= a.rows);
  return width <= pitch && yk_region_end(*out_box) <= yk_region_end(hull_of(a, b));
}

// The least region that has both, and the bytes that it adds at least.
static size_t join(yoke_region a, yoke_region b, yoke_region *out_joined, bool *out_is_exact) {
  if (a.offset > b.offset)
    return join(b, a, out_joined, out_is_exact);
  if ((*out_is_exact = yk_region_contains(a, b) || yk_region_contains(b, a))) {
    *out_joined = yk_region_bytes(a) >= yk_region_bytes(b) ? a : b;
  } else if (!find_box(a, b, out_joined, out_is_exact)) {
    *out_joined = hull_of(a, b);
    *out_is_exact = a.rows == 1 && b.rows == 1 && b.offset <= yk_region_end(a);
  }
  size_t bytes = yk_region_bytes(a) + yk_region_bytes(b);
  return YK_MAX(yk_region_bytes(*out_joined), bytes) - bytes;
}

static yoke_region take(yk_region_set *set, size_t index) {
  yoke_region region = set->regions[index];
  set->regions[index] = set->regions[--set->count];
  return region;
}

static void lose_one(yk_region_set *set) {
  size_t best[2] = {0, 1}, least = SIZE_MAX;
  yoke_region joined;
  for (size_t i = 0; i < set->count; i++)
    for (size_t j = i + 1; j <= set->count; j++) {
      size_t cost = set->kind == YK_SET_INNER ? yk_region_bytes(set->regions[i])
                    : j < set->count ? join(set->regions[i], set->regions[j], &joined, &(bool){0})
                                     : SIZE_MAX;
      if (cost < least) {
        least = cost;
        best[0] = i;
        best[1] = j;
      }
    }
  if (set->kind == YK_SET_INNER) {
    take(set, best[0]);
    return;
  }
  yoke_region second = take(set, best[1]);
  join(take(set, best[0]), second, &joined, &(bool){0});
  yk_set_add(set, joined);
}

void yk_set_add(yk_region_set *set, yoke_region region) {
  for (size_t i = 0; region.rows && i < set->count;) {
    yoke_region joined;
    bool is_exact;
    size_t added = join(set->regions[i], region, &joined, &is_exact);
    if (is_exact || (set->kind == YK_SET_LOOSE && added < YK_LEAST_PITCH)) {
      take(set, i);
      region = joined;
      i = 0;
    } else {
      i++;
    }
  }
  if (region.rows)
    set->regions[set->count++] = region;
  if (set->count == YK_SET_ROOM)
    lose_one(set);
}

void yk_set_reduce(yk_region_set *set, size_t most) {
  while (set->count > most)
    lose_one(set);
}

bool yk_set_contains(const yk_region_set *set, yoke_region region) {
  for (size_t i = 0; i < set->count; i++)
    if (yk_region_contains(set->regions[i], region))
      return true;
  return false;
}

bool yk_set_overlaps(const yk_region_set *set, yoke_region region) {
  for (size_t i = 0; i < set->count; i++)
    if (yk_regions_overlap(set->regions[i], region))
      return true;
  return false;
}

yoke_region yk_set_hull(const yk_region_set *set) {
  yoke_region hull = {0};
  for (size_t i = 0; i < set->count; i++)
    hull = hull_of(i ? hull : set->regions[0], set->regions[i]);
  return hull;
}
