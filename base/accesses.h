// The accesses to a buffer that later ones may have to follow. Each is kept as the region that it
// is, so the cost does not depend on how regions cross each other.
//
// A search reports only accesses that share a byte with its region. It may report one that later
// writes have hidden, which those writes follow anyway. When searches keep meeting all of a large
// group, such as the columns that cross every row, they get one *join* that stands for the group.
#pragma once

#include "base/region_index.h"

// The kind of the reads. Writes may be of any other kinds.
#define YK_READERS INT32_MIN

// Zeroed, it is empty.
typedef struct yk_accesses {
  yk_region_index index;
  size_t swept_count; // Of the entries that the last sweep left,
  size_t steps;       // and of the steps of long searches since.
  YK_ARRAY(struct yk_hit) hits;
} yk_accesses;

// What the marks stand for. No mark is all zeros. The functions must not use the accesses.
typedef struct yk_access_class {
  // Accesses that are over are forgotten. NULL if none ever is.
  bool (*is_over)(void *context, const yk_mark *mark);
  // Gets each access found, with what is left of its region; or a join, with one around them all.
  bool (*follow)(void *context, yoke_region region, const yk_mark *mark);
  // Makes something that follows the members. NULL for a search that wants each access by itself.
  bool (*join)(void *context, const yk_marks *members, yk_mark *out_join);
  size_t least_joined;
} yk_access_class;

// These give false when out of memory or when one of the class's functions does. Regions are not
// empty. Whoever has several accesses follows for all of them before adding any.

// Follows the accesses of one kind.
bool yk_accesses_follow(yk_accesses *accesses, int kind, yoke_region region,
                        const yk_access_class *class, void *context);

// Follows those of every kind, and forgets what the write hides where that is cheap.
bool yk_accesses_overwrite(yk_accesses *accesses, yoke_region region, const yk_access_class *class,
                           void *context);

bool yk_accesses_add(yk_accesses *accesses, int kind, yoke_region region, yk_mark mark,
                     const yk_access_class *class, void *context);

// Leaves it empty.
void yk_accesses_clear(yk_accesses *accesses);
