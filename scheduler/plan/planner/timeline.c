#include "scheduler/plan/planner/timeline.h"

#include <string.h>

void yk_timeline_reset(yk_timeline *timeline, double shortest, size_t gap_limit) {
  timeline->gaps.count = 0;
  timeline->end = 0;
  timeline->steps = 0;
  timeline->shortest = shortest;
  timeline->gap_limit = gap_limit;
}

yk_slot yk_timeline_search(yk_timeline *timeline, double ready, double seconds) {
  const yk_gap *gaps = timeline->gaps.items;
  size_t count = timeline->gaps.count, first = 0;
  for (size_t span = count; span > 1; span -= span / 2)
    first += gaps[first + span / 2 - 1].end < ready + seconds ? span / 2 : 0;
  size_t gap = first;
  while (gap < count && YK_MAX(ready, gaps[gap].start) + seconds > gaps[gap].end)
    gap++;
  timeline->steps += 4 + (gap - first) / 2;
  double free_from = gap < count ? gaps[gap].start : timeline->end;
  return (yk_slot){YK_MAX(ready, free_from), gap};
}

// Keeps the longer of each pair in the older half. Recent gaps and large ones are the useful ones.
static void forget_gaps(yk_timeline *timeline) {
  yk_gap *gaps = timeline->gaps.items;
  size_t count = timeline->gaps.count, kept = 0;
  for (size_t i = 0; i < count; i++) {
    yk_gap first = gaps[i], second = i < count / 2 ? gaps[++i] : first;
    gaps[kept++] = second.end - second.start > first.end - first.start ? second : first;
  }
  timeline->gaps.count = kept;
  timeline->steps += count;
}

bool yk_timeline_split(yk_timeline *timeline, yk_slot slot, double seconds) {
  size_t count = timeline->gaps.count;
  if (!YK_RESERVE(timeline->gaps, count + 1))
    return false;
  yk_gap *gaps = timeline->gaps.items;
  if (slot.gap == count) {
    gaps[count] = (yk_gap){timeline->end, slot.start};
    timeline->end = slot.start + seconds;
    timeline->gaps.count++;
  } else {
    yk_gap before = {gaps[slot.gap].start, slot.start};
    yk_gap after = {slot.start + seconds, gaps[slot.gap].end};
    bool keep_before = before.start + timeline->shortest <= before.end;
    bool keep_after = after.start + timeline->shortest <= after.end;
    size_t pieces = keep_before + keep_after, later = count - slot.gap - 1;
    if (pieces != 1) {
      memmove(gaps + slot.gap + pieces, gaps + slot.gap + 1, later * sizeof *gaps);
      timeline->steps += 2 + later / 8;
    }
    if (keep_before)
      gaps[slot.gap] = before;
    if (keep_after)
      gaps[slot.gap + keep_before] = after;
    timeline->gaps.count = count + pieces - 1;
  }
  if (timeline->gaps.count > timeline->gap_limit)
    forget_gaps(timeline);
  return true;
}
