// A few regions that stand for many.
#pragma once

#include "base/region.h"

typedef enum yk_set_kind {
  YK_SET_LOOSE, // It may have more bytes than were added, where that saves a region.
  YK_SET_TIGHT, // It has more only once it is full.
  YK_SET_INNER  // It never has more, and has fewer once it is full.
} yk_set_kind;

enum {
  YK_SET_ROOM = 12
};

typedef struct yk_region_set {
  yk_set_kind kind;
  size_t count;
  yoke_region regions[YK_SET_ROOM];
} yk_region_set;

// It never grows beyond the first and the last byte that were added.
void yk_set_add(yk_region_set *set, yoke_region region);

// Leaves at most that many regions, which is not 0.
void yk_set_reduce(yk_region_set *set, size_t most);

// Whether one of its regions has all of this one, or has some.
bool yk_set_contains(const yk_region_set *set, yoke_region region);
bool yk_set_overlaps(const yk_region_set *set, yoke_region region);

// From its first byte to its last. Empty if it is.
yoke_region yk_set_hull(const yk_region_set *set);
