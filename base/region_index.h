// A spatial index of regions, each with a list of marks. They may overlap.
//
// There is a treap for each pitch, and one for plain ranges. On one grid, two regions share a byte
// exactly when their spans overlap and so do their columns. Each entry bounds both for its subtree,
// from outside and from inside, so a search can tell that it meets none of a subtree, or all of it.
#pragma once

#include "base/array.h"
#include "base/region.h"

// What these mean is the user's business.
typedef struct yk_mark {
  void *place;
  void *owner;
  uint64_t serial;
} yk_mark;

typedef YK_ARRAY(yk_mark) yk_marks;

// Half-open ranges of bytes and of columns. The columns may run on past the grid's edge.
typedef struct yk_bounds {
  size_t start, end, left, right;
} yk_bounds;

// What searches have learnt about a subtree. It is zeroed when the subtree changes.
typedef union yk_memo {
  struct {
    yk_mark join;
    size_t searches;
  } accesses;
  struct {
    const void *common[3], *sole;
  } places;
} yk_memo;

typedef struct yk_entry {
  yoke_region region;
  yk_marks marks;
  struct yk_entry *children[2];
  size_t row, column; // Of its first byte. Plain ranges count as row 0.
  uint64_t priority;
  // Of the subtree:
  size_t count, least_row_bytes;
  yk_bounds hull; // The least start and left, and the greatest end and right,
  yk_bounds core; // and the reverse.
  yk_memo memo;
} yk_entry;

typedef YK_ARRAY(yk_entry *) yk_entries;

typedef struct yk_region_tree {
  yk_entry *root;
  int kind;      // Entries of different kinds are kept apart.
  size_t pitch;  // 0 for plain ranges,
  size_t grid;   // whose columns are those of the pitch that they are mostly searched with, or 0.
  size_t misses; // Steps of searches with other pitches.
} yk_region_tree;

// Zeroed, it is empty.
typedef struct yk_region_index {
  YK_ARRAY(yk_region_tree) trees; // None is empty.
  size_t count;
} yk_region_index;

// In no index, with a copy of the marks. NULL when out of memory.
yk_entry *yk_entry_create(yoke_region region, const yk_marks *marks);

// Also frees its subtree, and accepts NULL.
void yk_entry_destroy(yk_entry *entry);

// The index has no entry of this kind and region yet, and has room for one more tree.
void yk_region_index_insert(yk_region_index *index, int kind, yk_entry *entry);

// The caller then owns the entry.
void yk_region_index_remove(yk_region_index *index, int kind, yk_entry *entry);

// The entry with just this region, if any, whose marks may then be changed.
yk_entry *yk_region_index_open(yk_region_index *index, int kind, yoke_region region);

// False when out of memory, with nothing to destroy.
bool yk_region_index_clone(const yk_region_index *index, yk_region_index *out_index);
void yk_region_index_destroy(yk_region_index *index);

// A region, made ready for a search of one tree.
typedef struct yk_query {
  yoke_region region;
  yk_bounds bounds;
  yk_region_tree *tree;
  size_t grid;     // 0 if columns do not matter.
  bool is_aligned; // With the tree's grid.
} yk_query;

// False if the spans alone show that the region meets nothing in the tree.
static inline bool yk_region_tree_may_meet(const yk_region_tree *tree, yoke_region region) {
  return region.offset < tree->root->hull.end && tree->root->hull.start < yk_region_end(region);
}

yk_query yk_query_of(yk_region_tree *tree, yoke_region region);

// A region that contains all of a subtree's.
yoke_region yk_query_hull(const yk_query *query, const yk_entry *subtree);

static inline bool yk_bounds_meet(const yk_bounds *a, const yk_bounds *b, size_t grid) {
  return a->start < b->end && b->start < a->end &&
         (!grid || (a->left < b->right && b->left < a->right) || a->left + grid < b->right ||
          b->left + grid < a->right);
}

// False only if it meets no entry of the subtree, which may be NULL.
static inline bool yk_query_may_meet(const yk_query *query, const yk_entry *subtree) {
  if (!subtree || !yk_bounds_meet(&query->bounds, &subtree->hull, query->grid))
    return false;
  if (query->is_aligned)
    return true;
  query->tree->misses++;
  return yk_regions_overlap(query->region, yk_query_hull(query, subtree));
}

static inline bool yk_query_meets(const yk_query *query, const yk_entry *entry) {
  yoke_region own = entry->region;
  if (own.offset >= query->bounds.end || yk_region_end(own) <= query->bounds.start)
    return false;
  if (!query->is_aligned)
    return yk_regions_overlap(query->region, own);
  yk_bounds columns = {0, SIZE_MAX, entry->column, entry->column + own.row_bytes};
  return yk_bounds_meet(&query->bounds, &columns, query->grid);
}

// True only if it meets every entry of the subtree.
bool yk_query_meets_all(const yk_query *query, const yk_entry *subtree);
