#include "base/accesses.h"

#include "base/region_cut.h"
#include "base/tuning.h"

typedef struct yk_hit {
  yk_entry *entry;
  int kind;
} hit;

struct search {
  yk_accesses *accesses;
  const yk_access_class *class;
  void *context;
  const yk_query *query; // Of the tree that is being searched.
  bool is_write;
  bool has_passed_groups;
};

static bool is_open(const struct search *search, const yk_mark *mark) {
  return (mark->place || mark->owner || mark->serial) &&
         !(search->class->is_over && search->class->is_over(search->context, mark));
}

static void drop_over(const struct search *search, yk_marks *marks) {
  size_t kept = 0;
  YK_EACH (mark, *marks)
    if (is_open(search, mark))
      marks->items[kept++] = *mark;
  marks->count = kept;
}

static void remove_entry(yk_accesses *accesses, hit found) {
  yk_region_index_remove(&accesses->index, found.kind, found.entry);
  yk_entry_destroy(found.entry);
}

static bool find_over(const struct search *search, int kind, yk_entry *entry) {
  if (!entry)
    return true;
  drop_over(search, &entry->marks);
  return (entry->marks.count || YK_PUSH(search->accesses->hits, (hit){entry, kind})) &&
         find_over(search, kind, entry->children[0]) && find_over(search, kind, entry->children[1]);
}

static bool sweep(const struct search *search) {
  yk_accesses *accesses = search->accesses;
  accesses->hits.count = 0;
  YK_EACH (tree, accesses->index.trees)
    if (!find_over(search, tree->kind, tree->root))
      return false;
  YK_EACH (over, accesses->hits)
    remove_entry(accesses, *over);
  accesses->swept_count = accesses->index.count;
  accesses->steps = 0;
  return true;
}

// Growth or long searches have paid for it.
static bool is_sweep_due(const yk_accesses *accesses) {
  return accesses->index.count > 2 * accesses->swept_count + YK_SPARE_ENTRIES ||
         accesses->steps > YK_FEW_HITS * accesses->index.count;
}

static bool join_subtree(const struct search *search, yk_entry *subtree);

static bool add_members(const struct search *search, const yk_entry *entry, yk_marks *members) {
  if (!YK_APPEND(*members, entry->marks.items, entry->marks.count))
    return false;
  for (int side = 0; side < 2; side++) {
    yk_entry *child = entry->children[side];
    if (child &&
        !(child->count < search->class->least_joined
              ? add_members(search, child, members)
              : join_subtree(search, child) && YK_PUSH(*members, child->memo.accesses.join)))
      return false;
  }
  return true;
}

// The join of accesses that are all over is all zeros.
static bool join_subtree(const struct search *search, yk_entry *subtree) {
  if (subtree->memo.accesses.searches > YK_DIRECT_SEARCHES)
    return true;
  YK_SCOPED_FREE yk_marks members = {0};
  bool done = add_members(search, subtree, &members);
  drop_over(search, &members);
  done = done && (!members.count ||
                  search->class->join(search->context, &members, &subtree->memo.accesses.join));
  if (done)
    subtree->memo.accesses.searches = YK_DIRECT_SEARCHES + 1;
  return done;
}

// A write goes into a group that it covers, to remove it.
static bool is_group(const struct search *search, const yk_entry *subtree) {
  const yk_query *query = search->query;
  return subtree->count >= search->class->least_joined && search->class->join &&
         yk_query_meets_all(query, subtree) &&
         !(search->is_write && yk_region_contains(query->region, yk_query_hull(query, subtree)));
}

static bool follow_entry(const struct search *search, yk_entry *entry) {
  const yk_access_class *class = search->class;
  yk_marks *marks = &entry->marks;
  drop_over(search, marks);
  // Many readers of one region, which more writes will meet.
  if (search->query->tree->kind == YK_READERS && class->join &&
      marks->count >= class->least_joined &&
      !yk_region_contains(search->query->region, entry->region)) {
    yk_mark join;
    if (!class->join(search->context, marks, &join))
      return false;
    marks->items[0] = join;
    marks->count = 1;
  }
  YK_EACH (mark, *marks)
    if (!class->follow(search->context, entry->region, mark))
      return false;
  return YK_PUSH(search->accesses->hits, (hit){entry, search->query->tree->kind});
}

// The query may meet the subtree.
static bool follow_subtree(struct search *search, yk_entry *entry) {
  const yk_query *query = search->query;
  for (;; entry = entry->children[1]) {
    if (is_group(search, entry)) {
      const yk_mark *join = &entry->memo.accesses.join;
      search->has_passed_groups = true;
      if (entry->memo.accesses.searches >= YK_DIRECT_SEARCHES)
        return join_subtree(search, entry) &&
               (!is_open(search, join) ||
                search->class->follow(search->context, yk_query_hull(query, entry), join));
      entry->memo.accesses.searches++;
    }
    if ((yk_query_may_meet(query, entry->children[0]) &&
         !follow_subtree(search, entry->children[0])) ||
        (yk_query_meets(query, entry) && !follow_entry(search, entry)))
      return false;
    if (!yk_query_may_meet(query, entry->children[1]))
      return true;
  }
}

// Leaves the entries that it met one by one in `hits`.
static bool follow_trees(struct search *search, int kind, yoke_region region) {
  yk_accesses *accesses = search->accesses;
  if (is_sweep_due(accesses) && !sweep(search))
    return false;
  accesses->hits.count = 0;
  YK_EACH (tree, accesses->index.trees) {
    if ((!search->is_write && tree->kind != kind) || !yk_region_tree_may_meet(tree, region))
      continue;
    // Most buffers are always used whole.
    bool is_same = tree->root->count == 1 && yk_region_equal(tree->root->region, region);
    yk_query query = is_same ? (yk_query){region, .tree = tree} : yk_query_of(tree, region);
    search->query = &query;
    bool done = is_same
                    ? follow_entry(search, tree->root)
                    : !yk_query_may_meet(&query, tree->root) || follow_subtree(search, tree->root);
    search->query = NULL;
    if (!done)
      return false;
  }
  accesses->steps += accesses->hits.count > YK_FEW_HITS ? accesses->hits.count : 0;
  return true;
}

bool yk_accesses_follow(yk_accesses *accesses, int kind, yoke_region region,
                        const yk_access_class *class, void *context) {
  struct search search = {accesses, class, context, .is_write = false};
  return follow_trees(&search, kind, region);
}

static bool add_marks(const struct search *search, int kind, yoke_region region,
                      const yk_marks *added) {
  yk_region_index *index = &search->accesses->index;
  yk_entry *entry = yk_region_index_open(index, kind, region);
  if (!entry) {
    if (!YK_RESERVE(index->trees, index->trees.count + 1) ||
        !(entry = yk_entry_create(region, added)))
      return false;
    yk_region_index_insert(index, kind, entry);
    return true;
  }
  // A long list is swept only when it is full, which keeps the cost for each mark constant.
  yk_marks *marks = &entry->marks;
  if (marks->count >= YK_SHORT_LIST && marks->count + added->count > marks->capacity) {
    drop_over(search, marks);
    if (!YK_RESERVE(*marks, 2 * marks->count))
      return false;
  }
  return YK_APPEND(*marks, added->items, added->count);
}

struct remainder {
  const struct search *search;
  hit whole;
};

static bool keep_outside(void *context, yoke_region part, bool is_inside) {
  const struct remainder *remainder = context;
  return is_inside ||
         add_marks(remainder->search, remainder->whole.kind, part, &remainder->whole.entry->marks);
}

bool yk_accesses_overwrite(yk_accesses *accesses, yoke_region region, const yk_access_class *class,
                           void *context) {
  struct search search = {accesses, class, context, .is_write = true};
  if (!follow_trees(&search, 0, region))
    return false;
  bool may_cut = !search.has_passed_groups && accesses->hits.count <= YK_FEW_HITS;
  YK_EACH (found, accesses->hits) {
    yk_entry *entry = found->entry;
    if (yk_region_equal(entry->region, region)) {
      entry->marks.count = 0;
    } else if (yk_region_contains(region, entry->region)) {
      remove_entry(accesses, *found);
    } else if (may_cut && entry->marks.count && yk_regions_align(entry->region, region)) {
      if (!yk_region_cut(entry->region, region, keep_outside, &(struct remainder){&search, *found}))
        return false;
      remove_entry(accesses, *found);
    }
  }
  return true;
}

bool yk_accesses_add(yk_accesses *accesses, int kind, yoke_region region, yk_mark mark,
                     const yk_access_class *class, void *context) {
  struct search search = {accesses, class, context, .is_write = false};
  return add_marks(&search, kind, region, &(yk_marks){&mark, 1, 1});
}

void yk_accesses_clear(yk_accesses *accesses) {
  yk_region_index_destroy(&accesses->index);
  free(accesses->hits.items);
  *accesses = (yk_accesses){0};
}
