// Cuts a region into the parts that are inside another and those that are outside it.
#pragma once

#include "base/region.h"

// Returns false to stop.
typedef bool yk_part_visitor(void *context, yoke_region part, bool is_inside);

// Whether both lie on one grid, so that cutting either by the other gives only a few parts.
static inline bool yk_regions_align(yoke_region a, yoke_region b) {
  return a.rows == 1 || b.rows == 1 || a.pitch == b.pitch;
}

// Regions that do not align give about as many parts as they have rows in their common period, or
// rows that meet, whichever is less. False if the visitor stopped.
bool yk_region_cut(yoke_region region, yoke_region by, yk_part_visitor *visitor, void *context);

// For a part that lies beside `by`: divides it in two, parallel to `by`, at the roundest column or
// row that it has, and returns the second. That is empty if the part is too small or has the wrong
// shape. Parts with ragged ends are divided alike, so their first halves can be joined.
yoke_region yk_region_halve(yoke_region *part, yoke_region by);
