#include "base/region_map.h"

#include "base/spans.h"

enum {
  FEW_PIECES = 16
};

struct walk {
  yk_region_map *map;
  yk_region_visitor *visitor;
  void *context;
  bool changes;
};

// Half-open ranges of rows and columns in the map's grid.
typedef struct box {
  size_t top, bottom, left, right;
} box;

static bool is_single(const yk_span *root) {
  return !root->left && !root->right;
}

static void note_uniformity(yk_region_map *map) {
  bool uniform = is_single(map->bands) && is_single(map->bands->cells);
  map->uniform = uniform ? &map->bands->cells->marks : NULL;
}

static bool init_grid(yk_region_map *map, size_t size, size_t pitch) {
  *map = (yk_region_map){size, pitch, yk_spans_create(size ? (size - 1) / pitch + 1 : 1), NULL};
  if (!map->bands || !(map->bands->cells = yk_spans_create(pitch))) {
    yk_region_map_destroy(map);
    return false;
  }
  note_uniformity(map);
  return true;
}

bool yk_region_map_init(yk_region_map *map, size_t size, const yk_mark *mark) {
  if (!init_grid(map, size, YK_MAX(size, 1)))
    return false;
  if (!mark || YK_PUSH(map->bands->cells->marks, *mark))
    return true;
  yk_region_map_destroy(map);
  return false;
}

bool yk_region_map_clone(const yk_region_map *map, yk_region_map *out_map) {
  *out_map = (yk_region_map){map->size, map->pitch, yk_spans_clone(map->bands), NULL};
  if (out_map->bands)
    note_uniformity(out_map);
  return out_map->bands != NULL;
}

void yk_region_map_destroy(yk_region_map *map) {
  yk_spans_destroy(map->bands);
  *map = (yk_region_map){0};
}

static yk_span *enter(const struct walk *walk, yk_span **root, size_t start, size_t end) {
  return walk->changes ? yk_spans_isolate(root, start, end) : yk_spans_find(*root, start);
}

static bool walk_band(const struct walk *walk, yk_span *band, box area) {
  size_t pitch = walk->map->pitch;
  size_t top = YK_MAX(band->start, area.top), rows = YK_MIN(band->end, area.bottom) - top;
  yk_span *first = enter(walk, &band->cells, area.left, area.right);
  if (!first)
    return false;
  for (yk_span *cell = first; cell && cell->start < area.right; cell = cell->next) {
    size_t left = YK_MAX(cell->start, area.left), width = YK_MIN(cell->end, area.right) - left;
    if (!walk->visitor(walk->context, yk_region(top * pitch + left, width, rows, pitch),
                       &cell->marks))
      return false;
  }
  if (walk->changes)
    yk_spans_join(&band->cells, first, area.right);
  return true;
}

static bool walk_box(const struct walk *walk, box area) {
  if (area.top == area.bottom || area.left == area.right)
    return true;
  yk_span *first = enter(walk, &walk->map->bands, area.top, area.bottom);
  if (!first)
    return false;
  for (yk_span *band = first; band && band->start < area.bottom; band = band->next)
    if (!walk_band(walk, band, area))
      return false;
  if (walk->changes)
    yk_spans_join(&walk->map->bands, first, area.bottom);
  return true;
}

static bool walk_range(const struct walk *walk, size_t start, size_t end) {
  size_t pitch = walk->map->pitch, top = start / pitch, bottom = end / pitch;
  size_t left = start % pitch, right = end % pitch;
  if (top == bottom)
    return walk_box(walk, (box){top, top + 1, left, right});
  return (!left || walk_box(walk, (box){top, top + 1, left, pitch})) &&
         walk_box(walk, (box){top + (left > 0), bottom, 0, pitch}) &&
         walk_box(walk, (box){bottom, bottom + 1, 0, right});
}

static bool walk_region(const struct walk *walk, yoke_region region) {
  size_t pitch = walk->map->pitch;
  if (region.rows > 1 && region.pitch == pitch) {
    size_t top = region.offset / pitch, bottom = top + region.rows;
    size_t left = region.offset % pitch, right = left + region.row_bytes;
    // Rows that run over the grid's edge go on in the next row of the grid.
    return walk_box(walk, (box){top, bottom, left, YK_MIN(right, pitch)}) &&
           (right <= pitch || walk_box(walk, (box){top + 1, bottom + 1, 0, right - pitch}));
  }
  for (size_t row = 0, start = region.offset; row < region.rows; row++, start += region.pitch)
    if (!walk_range(walk, start, start + region.row_bytes))
      return false;
  return true;
}

static bool copy_marks(void *source, yoke_region piece, yk_marks *marks) {
  (void)piece;
  marks->count = 0;
  YK_EACH (mark, *(const yk_marks *)source)
    if (!YK_PUSH(*marks, *mark))
      return false;
  return true;
}

static bool copy_piece(void *target, yoke_region piece, yk_marks *marks) {
  return walk_region(&(struct walk){target, copy_marks, marks, true}, piece);
}

static bool has_few_plain_ranges(const yk_region_map *map) {
  size_t count = 0;
  for (const yk_span *band = yk_spans_find(map->bands, 0); band; band = band->next)
    for (const yk_span *cell = yk_spans_find(band->cells, 0); cell; cell = cell->next)
      if (++count > FEW_PIECES || (cell->next && band->end - band->start > 1))
        return false;
  return true;
}

// A grid gives up its pitch only if that is cheaper than going through the region row by row.
static bool should_adopt_pitch(const yk_region_map *map, yoke_region region) {
  return region.rows > 1 && region.pitch != map->pitch &&
         (map->pitch >= map->size || (region.rows > FEW_PIECES && has_few_plain_ranges(map)));
}

static bool adopt_pitch(yk_region_map *map, size_t pitch) {
  yk_region_map grid;
  if (!init_grid(&grid, map->size, pitch))
    return false;
  if (!walk_range(&(struct walk){map, copy_piece, &grid, false}, 0, map->size)) {
    yk_region_map_destroy(&grid);
    return false;
  }
  yk_region_map_destroy(map);
  *map = grid;
  return true;
}

static bool walk_map(const struct walk *walk, yoke_region region) {
  yk_region_map *map = walk->map;
  if (!region.rows)
    return true;
  if (map->uniform && (!walk->changes || region.row_bytes == map->size))
    return walk->visitor(walk->context, region, map->uniform);
  bool walked = (!should_adopt_pitch(map, region) || adopt_pitch(map, region.pitch)) &&
                walk_region(walk, region);
  note_uniformity(map);
  return walked;
}

bool yk_region_map_visit(yk_region_map *map, yoke_region region, yk_region_visitor *visitor,
                         void *context) {
  return walk_map(&(struct walk){map, visitor, context, false}, region);
}

bool yk_region_map_update(yk_region_map *map, yoke_region region, yk_region_visitor *visitor,
                          void *context) {
  return walk_map(&(struct walk){map, visitor, context, true}, region);
}

bool yk_region_map_assign(yk_region_map *map, yoke_region region, const yk_mark *mark) {
  yk_mark copy = mark ? *mark : (yk_mark){0};
  yk_marks marks = {&copy, mark != NULL, 1};
  return yk_region_map_update(map, region, copy_marks, &marks);
}
