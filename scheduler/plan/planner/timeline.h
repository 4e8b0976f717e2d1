// When a resource that does one thing at a time, a device or a bus, is free.
#pragma once

#include <stdint.h>

#include "base/array.h"

typedef struct yk_gap {
  double start, end;
} yk_gap;

typedef struct yk_timeline {
  YK_ARRAY(yk_gap) gaps; // Idle stretches before `end`, in order.
  double end;            // It is free from here on.
  double shortest;       // No job is shorter, so shorter gaps are not kept.
  size_t gap_limit;      // Beyond this many, small old gaps are forgotten. At least 4.
  uint64_t steps;        // The effort spent on gaps.
} yk_timeline;

typedef struct yk_slot {
  double start;
  size_t gap; // The count of gaps, for a slot after them all.
} yk_slot;

// Empties the timeline, keeping its storage.
void yk_timeline_reset(yk_timeline *timeline, double shortest, size_t gap_limit);

yk_slot yk_timeline_search(yk_timeline *timeline, double ready, double seconds);

// The earliest free stretch of `seconds` from `ready` on.
static inline yk_slot yk_timeline_find(yk_timeline *timeline, double ready, double seconds) {
  size_t count = timeline->gaps.count;
  if (count && ready + seconds <= timeline->gaps.items[count - 1].end)
    return yk_timeline_search(timeline, ready, seconds);
  return (yk_slot){YK_MAX(ready, timeline->end), count};
}

bool yk_timeline_split(yk_timeline *timeline, yk_slot slot, double seconds);

// Takes a slot found since the last change. False when out of memory.
static inline bool yk_timeline_reserve(yk_timeline *timeline, yk_slot slot, double seconds) {
  if (slot.gap < timeline->gaps.count || timeline->end + timeline->shortest <= slot.start)
    return yk_timeline_split(timeline, slot, seconds);
  timeline->end = slot.start + seconds;
  return true;
}
