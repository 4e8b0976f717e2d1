#include "base/region_index.h"

yk_entry *yk_entry_create(yoke_region region, const yk_marks *marks) {
  yk_entry *entry = malloc(sizeof *entry);
  if (!entry)
    return NULL;
  entry->region = region;
  entry->marks = (yk_marks){0};
  entry->children[0] = entry->children[1] = NULL;
  if (YK_APPEND(entry->marks, marks->items, marks->count))
    return entry;
  free(entry);
  return NULL;
}

void yk_entry_destroy(yk_entry *entry) {
  if (!entry)
    return;
  yk_entry_destroy(entry->children[0]);
  yk_entry_destroy(entry->children[1]);
  free(entry->marks.items);
  free(entry);
}

// A hash of the region serves as the treap's random priority, so that equal contents give equal
// trees in every process.
static uint64_t priority_of(yoke_region region) {
  uint64_t bits = region.offset;
  const uint64_t parts[] = {region.row_bytes, region.rows, 0};
  for (size_t i = 0; i < YK_COUNT(parts); i++)
    bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93u + parts[i];
  return bits;
}

static size_t row_of(yoke_region region) {
  return region.rows > 1 ? region.offset / region.pitch : 0;
}

static size_t column_of(yoke_region region, size_t grid) {
  return grid && region.row_bytes < grid ? region.offset % grid : 0;
}

static yk_bounds bounds_of(yoke_region region, size_t column, size_t grid) {
  return (yk_bounds){region.offset, yk_region_end(region), column,
                     region.row_bytes < grid ? column + region.row_bytes : 2 * grid};
}

static void include(yk_entry *entry, const yk_entry *child) {
  if (!child)
    return;
  yk_bounds *hull = &entry->hull, *core = &entry->core;
  *hull = (yk_bounds){YK_MIN(hull->start, child->hull.start), YK_MAX(hull->end, child->hull.end),
                      YK_MIN(hull->left, child->hull.left), YK_MAX(hull->right, child->hull.right)};
  *core = (yk_bounds){YK_MAX(core->start, child->core.start), YK_MIN(core->end, child->core.end),
                      YK_MAX(core->left, child->core.left), YK_MIN(core->right, child->core.right)};
  entry->least_row_bytes = YK_MIN(entry->least_row_bytes, child->least_row_bytes);
  entry->count += child->count;
}

static yk_entry *summarise(yk_entry *entry, size_t grid) {
  entry->hull = entry->core = bounds_of(entry->region, entry->column, grid);
  entry->least_row_bytes = entry->region.row_bytes;
  entry->count = 1;
  entry->memo = (yk_memo){0};
  include(entry, entry->children[0]);
  include(entry, entry->children[1]);
  return entry;
}

// Z-order keeps neighbours in the grid together. Plain ranges go by offset, whatever their grid.
static bool comes_after(yoke_region region, size_t row, size_t column, const yk_entry *entry) {
  yoke_region other = entry->region;
  if (region.offset == other.offset)
    return region.row_bytes != other.row_bytes ? region.row_bytes > other.row_bytes
                                               : region.rows > other.rows;
  if (region.rows == 1)
    return region.offset > other.offset;
  size_t rows = (row ^ entry->row) * sizeof(float), columns = column ^ entry->column;
  bool has_higher_bit = rows < columns && rows < (rows ^ columns);
  return has_higher_bit ? column > entry->column : row > entry->row;
}

static bool side_of(const yk_entry *entry, const yk_entry *root) {
  return comes_after(entry->region, entry->row, entry->column, root);
}

static yk_entry *insert(yk_entry *root, yk_entry *entry, size_t grid) {
  if (!root)
    return summarise(entry, grid);
  bool side = side_of(entry, root);
  yk_entry *child = root->children[side] = insert(root->children[side], entry, grid);
  if (child->priority <= root->priority)
    return summarise(root, grid);
  root->children[side] = child->children[!side];
  child->children[!side] = summarise(root, grid);
  return summarise(child, grid);
}

static yk_entry *concatenate(yk_entry *first, yk_entry *second, size_t grid) {
  if (!first || !second)
    return first ? first : second;
  if (first->priority > second->priority) {
    first->children[1] = concatenate(first->children[1], second, grid);
    return summarise(first, grid);
  }
  second->children[0] = concatenate(first, second->children[0], grid);
  return summarise(second, grid);
}

static yk_entry *detach(yk_entry *root, const yk_entry *entry, size_t grid) {
  if (root == entry)
    return concatenate(root->children[0], root->children[1], grid);
  bool side = side_of(entry, root);
  root->children[side] = detach(root->children[side], entry, grid);
  return summarise(root, grid);
}

static size_t pitch_of(yoke_region region) {
  return region.rows > 1 ? region.pitch : 0;
}

static yk_region_tree *tree_for(const yk_region_index *index, int kind, yoke_region region) {
  YK_EACH (tree, index->trees)
    if (tree->kind == kind && tree->pitch == pitch_of(region))
      return tree;
  return NULL;
}

void yk_region_index_insert(yk_region_index *index, int kind, yk_entry *entry) {
  yk_region_tree *tree = tree_for(index, kind, entry->region);
  if (!tree) {
    tree = &index->trees.items[index->trees.count++];
    *tree = (yk_region_tree){NULL, kind, pitch_of(entry->region), pitch_of(entry->region), 0};
  }
  entry->row = row_of(entry->region);
  entry->column = column_of(entry->region, tree->grid);
  entry->priority = priority_of(entry->region);
  tree->root = insert(tree->root, entry, tree->grid);
  index->count++;
}

void yk_region_index_remove(yk_region_index *index, int kind, yk_entry *entry) {
  yk_region_tree *tree = tree_for(index, kind, entry->region);
  if (!(tree->root = detach(tree->root, entry, tree->grid)))
    *tree = index->trees.items[--index->trees.count];
  entry->children[0] = entry->children[1] = NULL;
  index->count--;
}

yk_entry *yk_region_index_open(yk_region_index *index, int kind, yoke_region region) {
  const yk_region_tree *tree = tree_for(index, kind, region);
  size_t row = row_of(region), column = column_of(region, pitch_of(region));
  for (yk_entry *entry = tree ? tree->root : NULL; entry;
       entry = entry->children[comes_after(region, row, column, entry)]) {
    entry->memo = (yk_memo){0};
    if (yk_region_equal(entry->region, region))
      return entry;
  }
  return NULL;
}

// On failure, `*out_copy` is a part of the subtree.
static bool copy_subtree(const yk_entry *entry, yk_entry **out_copy) {
  yk_entry *copy = *out_copy = entry ? yk_entry_create(entry->region, &entry->marks) : NULL;
  if (!copy)
    return !entry;
  yk_marks marks = copy->marks;
  *copy = *entry;
  copy->marks = marks;
  copy->children[1] = NULL;
  return copy_subtree(entry->children[0], &copy->children[0]) &&
         copy_subtree(entry->children[1], &copy->children[1]);
}

bool yk_region_index_clone(const yk_region_index *index, yk_region_index *out_index) {
  *out_index = (yk_region_index){.count = index->count};
  YK_EACH (tree, index->trees)
    if (!YK_PUSH(out_index->trees, *tree) ||
        !copy_subtree(tree->root, &out_index->trees.items[out_index->trees.count - 1].root)) {
      yk_region_index_destroy(out_index);
      return false;
    }
  return true;
}

void yk_region_index_destroy(yk_region_index *index) {
  YK_EACH (tree, index->trees)
    yk_entry_destroy(tree->root);
  free(index->trees.items);
  *index = (yk_region_index){0};
}

static void set_grid(yk_entry *entry, size_t grid) {
  if (!entry)
    return;
  set_grid(entry->children[0], grid);
  set_grid(entry->children[1], grid);
  entry->column = column_of(entry->region, grid);
  summarise(entry, grid);
}

yk_query yk_query_of(yk_region_tree *tree, yoke_region region) {
  // The searches that went without pay for the change.
  if (!tree->pitch && region.rows > 1 && region.pitch != tree->grid &&
      tree->misses > 2 * tree->root->count) {
    set_grid(tree->root, tree->grid = region.pitch);
    tree->misses = 0;
  }
  bool is_aligned = region.rows == 1 || region.pitch == tree->grid;
  size_t grid = !is_aligned ? 0 : region.rows > 1 ? tree->grid : tree->pitch;
  return (yk_query){region, bounds_of(region, column_of(region, grid), grid), tree, grid,
                    is_aligned};
}

yoke_region yk_query_hull(const yk_query *query, const yk_entry *subtree) {
  yk_bounds hull = subtree->hull;
  size_t grid = query->tree->grid;
  if (hull.right - hull.left >= grid)
    return yk_range(hull.start, hull.end);
  size_t start = hull.start - hull.start % grid + hull.left;
  return yk_region(start, hull.right - hull.left, (hull.end - 1 - start) / grid + 1, grid);
}

bool yk_query_meets_all(const yk_query *query, const yk_entry *subtree) {
  if (query->is_aligned)
    return yk_bounds_meet(&query->bounds, &subtree->core, query->grid);
  // The rows that lie in every entry's span move sideways through the grid by equal steps, as a
  // diagonal does through columns. No entry may fit between two of them.
  yoke_region region = query->region;
  const yk_bounds *core = &subtree->core;
  size_t grid = query->tree->grid, pitch = region.pitch, width = region.row_bytes;
  if (!grid || core->end < region.offset + width)
    return false;
  size_t first = (YK_MAX(core->start, region.offset) - region.offset + pitch - 1) / pitch;
  size_t last = YK_MIN((core->end - width - region.offset) / pitch, region.rows - 1);
  size_t forward = pitch % grid, step = YK_MIN(forward, grid - forward);
  if (first > last || step >= width + subtree->least_row_bytes)
    return false;
  size_t left = (region.offset + (step == forward ? first : last) * pitch) % grid;
  size_t swept = (last - first) * step + width;
  return swept >= grid || yk_bounds_meet(&(yk_bounds){0, SIZE_MAX, left, left + swept}, core, grid);
}
