// Maps each byte of a buffer to a short list of marks, at a cost that follows the number of
// distinct pieces and not their size.
//
// The first strided region fixes a pitch. The buffer is then a grid of rows of that pitch, cut into
// bands of rows and each band into cells of columns, so that a tile of a matrix is one cell.
// Regions of another pitch are handled row by row, until the map is down to a few plain ranges
// again: a buffer that is overwritten may hold a matrix of another shape.
#ifndef YOKE_BASE_REGION_MAP_H
#define YOKE_BASE_REGION_MAP_H

#include "base/array.h"
#include "base/region.h"

// The map only copies and compares these.
typedef struct yk_mark {
  void *place;
  void *owner;
  uint64_t serial;
} yk_mark;

typedef YK_ARRAY(yk_mark) yk_marks;

typedef struct yk_region_map {
  size_t size, pitch;
  struct yk_span *bands;
  yk_marks *uniform; // The marks of every byte, while there is one cell.
} yk_region_map;

// Gets a part of the region whose bytes all have `marks`. It returns false to stop, and must not
// use the map itself.
typedef bool yk_region_visitor(void *context, yoke_region piece, yk_marks *marks);

// Every function that returns bool gives false when out of memory or when the visitor stops. The
// map stays well formed.

// Every byte starts with `mark`, or with none if that is NULL.
bool yk_region_map_init(yk_region_map *map, size_t size, const yk_mark *mark);
bool yk_region_map_clone(const yk_region_map *map, yk_region_map *out_map);

// Also accepts a zeroed map.
void yk_region_map_destroy(yk_region_map *map);

// The visitor must leave the marks as they are.
bool yk_region_map_visit(yk_region_map *map, yoke_region region, yk_region_visitor *visitor,
                         void *context);

// The visitor may change the marks, which then holds for its piece alone.
bool yk_region_map_update(yk_region_map *map, yoke_region region, yk_region_visitor *visitor,
                          void *context);

// Gives the region this one mark, or none if it is NULL.
bool yk_region_map_assign(yk_region_map *map, yoke_region region, const yk_mark *mark);

#endif
