#include "base/region_map.h"

#include "base/region_cut.h"
#include "base/tuning.h"

enum {
  JOINED_PITCHES = 2 // Joins may make a plain range, and a cell with the pitch of their cause.
};

bool yk_region_map_init(yk_region_map *map, size_t size, const yk_mark *mark) {
  *map = (yk_region_map){.size = size};
  yk_entry *cell =
      yk_entry_create(yk_range(0, size), &(yk_marks){(yk_mark *)mark, mark != NULL, 1});
  if (!cell || !YK_RESERVE(map->cells.trees, 1)) {
    yk_entry_destroy(cell);
    return false;
  }
  yk_region_index_insert(&map->cells, 0, cell);
  return true;
}

bool yk_region_map_clone(const yk_region_map *map, yk_region_map *out_map) {
  *out_map = (yk_region_map){.size = map->size};
  return yk_region_index_clone(&map->cells, &out_map->cells);
}

void yk_region_map_destroy(yk_region_map *map) {
  yk_region_index_destroy(&map->cells);
  map->size = 0;
}

// Searching

struct cell_search {
  yoke_region region;
  const void *place; // Cells that have it are passed over, unless it is NULL,
  bool is_sole;      // or with this only those whose one mark is the place.
  bool (*take)(struct cell_search *search, yk_entry *cell);
  yk_region_visitor *visitor;
  void *context;
  yk_entry *cell;
};

static bool has_place(const yk_marks *marks, const void *place, bool is_sole) {
  if (is_sole)
    return marks->count == 1 && marks->items->place == place && !marks->items->owner;
  YK_EACH (mark, *marks)
    if (mark->place == place)
      return true;
  return false;
}

static bool is_passed_over(const struct cell_search *search, const yk_entry *subtree) {
  if (!subtree || subtree->memo.places.sole == search->place)
    return true;
  for (size_t i = 0; !search->is_sole && i < YK_COUNT(subtree->memo.places.common); i++)
    if (subtree->memo.places.common[i] == search->place)
      return true;
  return false;
}

static void remember_place(const struct cell_search *search, yk_entry *subtree) {
  const void **common = subtree->memo.places.common;
  if (search->is_sole) {
    subtree->memo.places.sole = search->place;
  } else {
    memmove(common + 1, common, sizeof subtree->memo.places.common - sizeof *common);
    *common = search->place;
  }
}

static bool search_subtree(struct cell_search *search, const yk_query *query, yk_entry *cell) {
  if (!yk_query_may_meet(query, cell) || (search->place && is_passed_over(search, cell)))
    return true;
  bool has = search->place && has_place(&cell->marks, search->place, search->is_sole);
  if (!search_subtree(search, query, cell->children[0]) ||
      (!has && yk_query_meets(query, cell) && !search->take(search, cell)) ||
      !search_subtree(search, query, cell->children[1]))
    return false;
  if (has && is_passed_over(search, cell->children[0]) && is_passed_over(search, cell->children[1]))
    remember_place(search, cell);
  return true;
}

static bool search_map(yk_region_map *map, struct cell_search *search) {
  if (!search->region.rows)
    return true;
  YK_EACH (tree, map->cells.trees) {
    if (!yk_region_tree_may_meet(tree, search->region))
      continue;
    yk_query query = yk_query_of(tree, search->region);
    if (!search_subtree(search, &query, tree->root))
      return false;
  }
  return true;
}

static bool is_plain(const yk_region_map *map) {
  return map->cells.trees.count == 1 && !map->cells.trees.items->pitch;
}

static bool is_everywhere(const yk_region_map *map, const void *place, bool is_sole) {
  return yk_region_map_uniform(map) && has_place(yk_region_map_uniform(map), place, is_sole);
}

static bool stop_at_cell(struct cell_search *search, yk_entry *cell) {
  search->cell = cell;
  return false;
}

// NULL outside the buffer.
static yk_entry *cell_at(yk_region_map *map, size_t position) {
  struct cell_search search = {.region = yk_region(position, 1, 1, 1), .take = stop_at_cell};
  if (position < map->size)
    search_map(map, &search);
  return search.cell;
}

static bool visit_part(void *context, yoke_region part, bool is_inside) {
  const struct cell_search *search = context;
  return !is_inside || search->visitor(search->context, part, &search->cell->marks);
}

static bool visit_cell(struct cell_search *search, yk_entry *cell) {
  search->cell = cell;
  return yk_region_contains(cell->region, search->region)
             ? visit_part(search, search->region, true)
             : yk_region_cut(cell->region, search->region, visit_part, search);
}

bool yk_region_map_visit_without(yk_region_map *map, yoke_region region, const void *place,
                                 yk_region_visitor *visitor, void *context) {
  return (place && is_everywhere(map, place, false)) ||
         search_map(
             map, &(struct cell_search){region, place, false, visit_cell, visitor, context, NULL});
}

bool yk_region_map_visit(yk_region_map *map, yoke_region region, yk_region_visitor *visitor,
                         void *context) {
  return yk_region_map_visit_without(map, region, NULL, visitor, context);
}

static bool all_have(yk_region_map *map, yoke_region region, const void *place, bool is_sole) {
  return is_everywhere(map, place, is_sole) ||
         search_map(map, &(struct cell_search){region, place, is_sole, .take = stop_at_cell});
}

bool yk_region_map_has(yk_region_map *map, yoke_region region, const void *place) {
  return all_have(map, region, place, false);
}

// Joining

static bool same_marks(const yk_marks *a, const yk_marks *b) {
  return a->count == b->count &&
         (!a->count || memcmp(a->items, b->items, a->count * sizeof *a->items) == 0);
}

typedef enum direction {
  ALONG_COLUMNS = 1,
  ALONG_ROWS = 2
} direction;

// `pitch` is 0, or one at which two single rows may be joined.
static bool join_regions(yoke_region *region, yoke_region other, size_t pitch) {
  size_t first = YK_MIN(region->offset, other.offset),
         second = YK_MAX(region->offset, other.offset);
  if (region->rows > 1 || other.rows > 1 || second - first != pitch ||
      region->row_bytes != other.row_bytes)
    return yk_region_join(region, other);
  *region = yk_region(first, other.row_bytes, 2, pitch);
  return true;
}

static bool join_neighbour(yk_region_map *map, yk_entry *cell, size_t pitch, unsigned directions) {
  yoke_region region = cell->region;
  pitch = region.rows > 1 ? region.pitch : region.row_bytes < pitch ? pitch : 0;
  size_t positions[] = {region.offset + region.rows * pitch, region.offset - pitch,
                        region.offset + region.row_bytes, region.offset - 1};
  size_t end = directions & ALONG_ROWS ? 4 : 2;
  for (size_t i = pitch && directions & ALONG_COLUMNS ? 0 : 2; i < end; i++) {
    yk_entry *other = cell_at(map, positions[i]);
    if (!other || other == cell || !same_marks(&cell->marks, &other->marks) ||
        !join_regions(&region, other->region, pitch))
      continue;
    yk_region_index_remove(&map->cells, 0, other);
    yk_region_index_remove(&map->cells, 0, cell);
    yk_entry_destroy(other);
    cell->region = region;
    yk_region_index_insert(&map->cells, 0, cell);
    return true;
  }
  return false;
}

// Cells are joined first in the direction of the region that made them, since more like it are
// likely to follow and should cross few.
static void join_cells(yk_region_map *map, const size_t *positions, size_t count,
                       yoke_region cause) {
  unsigned passes[] = {yk_region_is_tall(cause) ? ALONG_COLUMNS : ALONG_ROWS,
                       ALONG_COLUMNS | ALONG_ROWS};
  for (size_t pass = is_plain(map) && cause.rows == 1; pass < YK_COUNT(passes); pass++)
    for (size_t i = 0; i < count; i++) {
      yk_entry *cell = cell_at(map, positions[i]);
      while (join_neighbour(map, cell, cause.rows > 1 ? cause.pitch : 0, passes[pass])) {
      }
    }
}

// Updating

// The cells are replaced only once all their successors have been made.
struct update {
  yk_region_map *map;
  yoke_region region;
  yk_region_visitor *visitor;
  void *context;
  yk_entries old, inside, outside;
  const yk_entry *cell; // The one that is being cut.
  bool has_changed;     // Its marks.
  bool has_stopped;
};

static bool collect_cell(struct cell_search *search, yk_entry *cell) {
  return YK_PUSH(*(yk_entries *)search->context, cell);
}

static int by_offset(const void *a, const void *b) {
  return YK_COMPARE((*(yk_entry *const *)a)->region.offset, (*(yk_entry *const *)b)->region.offset);
}

static yk_entry *add_cell(yk_entries *cells, yoke_region region, const yk_marks *marks) {
  yk_entry *cell = YK_RESERVE(*cells, cells->count + 1) ? yk_entry_create(region, marks) : NULL;
  return cell ? cells->items[cells->count++] = cell : NULL;
}

static void drop_cells(yk_entries *cells, size_t kept) {
  while (cells->count > kept)
    yk_entry_destroy(cells->items[--cells->count]);
}

static bool revise_inside(void *context, yoke_region part, bool is_inside) {
  struct update *update = context;
  yk_entry *cell = is_inside ? add_cell(&update->inside, part, &update->cell->marks) : NULL;
  if (!cell)
    return !is_inside;
  update->has_stopped =
      update->has_stopped || !update->visitor(update->context, part, &cell->marks);
  update->has_changed |= !same_marks(&cell->marks, &update->cell->marks);
  return true;
}

static bool keep_outside(void *context, yoke_region part, bool is_inside) {
  struct update *update = context;
  return is_inside || add_cell(&update->outside, part, &update->cell->marks);
}

// Whether the region is best made one cell. That is worth cutting those whose marks stay the same,
// or rows and columns by turns would leave a staircase of equal cells.
static bool is_one_cell(const struct update *update, size_t replaced) {
  if (!replaced)
    return false;
  const yk_marks *marks = &update->inside.items[0]->marks;
  YK_EACH (cell, update->inside)
    if (!same_marks(&(*cell)->marks, marks))
      return false;
  for (size_t i = replaced; i < update->old.count; i++)
    if (!same_marks(&update->old.items[i]->marks, marks) ||
        !yk_regions_align(update->old.items[i]->region, update->region))
      return false;
  return true;
}

// Leaves in `old` the cells that are to be replaced.
static bool revise_cells(struct update *update) {
  yoke_region region = update->region;
  size_t replaced = 0;
  YK_EACH (old, update->old) {
    yk_entry *cell = *old;
    size_t before = update->inside.count;
    update->cell = cell;
    update->has_changed = false;
    if (!(yk_region_contains(cell->region, region)
              ? revise_inside(update, region, true)
              : yk_region_cut(cell->region, region, revise_inside, update)))
      return false;
    if (update->has_changed || yk_region_contains(region, cell->region)) {
      *old = update->old.items[replaced];
      update->old.items[replaced++] = cell;
    } else {
      drop_cells(&update->inside, before);
    }
  }
  if (is_one_cell(update, replaced)) {
    drop_cells(&update->inside, 1);
    update->inside.items[0]->region = region;
  } else {
    update->old.count = replaced;
  }
  YK_EACH (old, update->old)
    if (!yk_region_cut((update->cell = *old)->region, region, keep_outside, update))
      return false;
  return true;
}

// A region that crosses many cells, such as a column through the rows of a triangle, leaves ragged
// remainders that the next column would cross again. Halved, they join into a few.
static bool halve_remainders(struct update *update) {
  size_t count = update->outside.count;
  update->map->remainders += count > YK_MANY_CELLS ? count : 0;
  for (size_t i = 0; count > YK_MANY_CELLS && i < count; i++) {
    yk_entry *cell = update->outside.items[i];
    yoke_region rest = yk_region_halve(&cell->region, update->region);
    if (rest.rows && !add_cell(&update->outside, rest, &cell->marks))
      return false;
  }
  return true;
}

static bool replace_cells(struct update *update) {
  yk_region_index *cells = &update->map->cells;
  size_t inside = update->inside.count, count = inside + update->outside.count;
  // What is left of a plain range that another has cut has no new neighbour.
  size_t joinable = update->region.rows == 1 && is_plain(update->map) ? inside : count;
  size_t *positions = malloc((count + 1) * sizeof *positions);
  if (!positions || !YK_RESERVE(cells->trees, cells->trees.count + count + JOINED_PITCHES)) {
    free(positions);
    return false;
  }
  YK_EACH (cell, update->old) {
    yk_region_index_remove(cells, 0, *cell);
    yk_entry_destroy(*cell);
  }
  for (size_t i = 0; i < count; i++) {
    yk_entry *cell = i < inside ? update->inside.items[i] : update->outside.items[i - inside];
    positions[i] = cell->region.offset;
    yk_region_index_insert(cells, 0, cell);
  }
  update->inside.count = update->outside.count = 0;
  join_cells(update->map, positions, joinable, update->region);
  free(positions);
  return true;
}

static bool update_in_place(yk_region_map *map, yk_entry *cell, yk_region_visitor *visitor,
                            void *context) {
  yoke_region region = cell->region;
  if (map->cells.count == 1)
    return visitor(context, region, &cell->marks);
  if (!YK_RESERVE(map->cells.trees, map->cells.trees.count + JOINED_PITCHES) ||
      !visitor(context, region, &cell->marks))
    return false;
  join_cells(map, &region.offset, 1, region);
  return true;
}

bool yk_region_map_update(yk_region_map *map, yoke_region region, yk_region_visitor *visitor,
                          void *context) {
  yk_entry *cell = region.rows ? yk_region_index_open(&map->cells, 0, region) : NULL;
  if (cell)
    return update_in_place(map, cell, visitor, context);
  struct update update = {.map = map, .region = region, .visitor = visitor, .context = context};
  bool done =
      search_map(map, &(struct cell_search){region, .take = collect_cell, .context = &update.old});
  if (update.old.count > 1)
    qsort(update.old.items, update.old.count, sizeof *update.old.items, by_offset);
  done = done && revise_cells(&update) && halve_remainders(&update) &&
         (!update.old.count || replace_cells(&update));
  drop_cells(&update.inside, 0);
  drop_cells(&update.outside, 0);
  free(update.old.items);
  free(update.inside.items);
  free(update.outside.items);
  return done && !update.has_stopped;
}

static bool set_mark(void *mark, yoke_region piece, yk_marks *marks) {
  (void)piece;
  if (mark && !YK_RESERVE(*marks, 1))
    return false;
  marks->count = 0;
  return !mark || YK_PUSH(*marks, *(const yk_mark *)mark);
}

bool yk_region_map_assign(yk_region_map *map, yoke_region region, const yk_mark *mark) {
  if (mark && mark->place && !mark->owner && all_have(map, region, mark->place, true))
    return true;
  return yk_region_map_update(map, region, set_mark, (void *)mark);
}
