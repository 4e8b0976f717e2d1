// Maps each byte of a buffer to a short list of marks, at a cost that follows the number of
// distinct pieces and not their size.
//
// The buffer is divided into cells, each a region with a pitch of its own, so that a tile, a column
// or a diagonal is one cell. An update cuts only the cells whose marks it changes, and joins
// neighbours that have become equal. The map only copies and compares marks.
#pragma once

#include "base/region_index.h"

typedef struct yk_region_map {
  size_t size;
  yk_region_index cells;
  size_t remainders; // That updates have cut off cells, many at a time. Its user may reset this.
} yk_region_map;

// Gets a part of the region whose bytes all have `marks`. It returns false to stop, and must not
// use the map itself. If every region has been a plain range, the parts come in order.
typedef bool yk_region_visitor(void *context, yoke_region piece, yk_marks *marks);

// Every function that returns bool gives false when out of memory or when the visitor stops. The
// map stays well formed.

// Every byte starts with `mark`, or with none if that is NULL.
bool yk_region_map_init(yk_region_map *map, size_t size, const yk_mark *mark);
bool yk_region_map_clone(const yk_region_map *map, yk_region_map *out_map);

// False for a map that is zeroed or destroyed.
static inline bool yk_region_map_exists(const yk_region_map *map) {
  return map->cells.count > 0;
}

// The marks of every byte, if there is only one cell, or NULL.
static inline yk_marks *yk_region_map_uniform(const yk_region_map *map) {
  return map->cells.count == 1 ? &map->cells.trees.items->root->marks : NULL;
}

// Also accepts a zeroed map.
void yk_region_map_destroy(yk_region_map *map);

// The visitor must leave the marks as they are. Visiting needs no memory.
bool yk_region_map_visit(yk_region_map *map, yoke_region region, yk_region_visitor *visitor,
                         void *context);

// Visits only the pieces that have no mark with this place. Passing the others again is cheap,
// however many they are.
bool yk_region_map_visit_without(yk_region_map *map, yoke_region region, const void *place,
                                 yk_region_visitor *visitor, void *context);

// Whether every byte of the region has a mark with this place.
bool yk_region_map_has(yk_region_map *map, yoke_region region, const void *place);

// The visitor may change the marks, which then holds for its piece alone.
bool yk_region_map_update(yk_region_map *map, yoke_region region, yk_region_visitor *visitor,
                          void *context);

// Gives the region this one mark, or none if it is NULL. Marks with a place and no owner are taken
// to be equal if their places are.
bool yk_region_map_assign(yk_region_map *map, yoke_region region, const yk_mark *mark);
