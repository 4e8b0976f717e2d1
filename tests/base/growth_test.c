// The work that each shape gives the accesses and the region map, counted in edges and pieces.
#include "base/accesses.h"
#include "base/region_map.h"
#include "tests/base/shapes.h"
#include "tests/support/support.h"

enum {
  SMALL = 400,
  LEAST_JOINED = 32
};

// A cost that is quadratic shows at either size.
static size_t large_size(void) {
  return is_long_run() ? 10 * SMALL : 4 * SMALL;
}

static bool count_edge(void *edges, yoke_region region, const yk_mark *mark) {
  (void)region, (void)mark;
  ++*(size_t *)edges;
  return true;
}

static bool count_join(void *edges, const yk_marks *members, yk_mark *out_join) {
  *(size_t *)edges += members->count;
  *out_join = members->items[0];
  return true;
}

// With every access in flight at once.
static double edges_per_access(const shape *own, size_t n) {
  static const yk_access_class class = {NULL, count_edge, count_join, LEAST_JOINED};
  sequence all = sequence_of(own, n);
  yk_accesses accesses = {0};
  size_t edges = 0;
  bool done = true;
  for (const step *next = all.steps; next < all.steps + all.count; next++) {
    bool reads = next->mode == YOKE_READ;
    done &= (reads ? yk_accesses_follow(&accesses, 0, next->region, &class, &edges)
                   : yk_accesses_overwrite(&accesses, next->region, &class, &edges)) &&
            yk_accesses_add(&accesses, reads ? YK_READERS : 0, next->region, (yk_mark){.serial = 1},
                            &class, &edges);
  }
  cr_assert(done);
  cr_expect_leq(accesses.index.count, 4 * all.count, "%s", own->name);
  yk_accesses_clear(&accesses);
  free(all.steps);
  return (double)edges / (double)all.count;
}

// Ten times the accesses may have four times the edges each, for the logarithm and for the groups
// that are too small to be joined. Joining none would give ten times.
Test(growth, edges_follow_the_number_of_accesses) {
  for (const shape *own = shapes; own->name; own++) {
    double small = edges_per_access(own, SMALL), large = edges_per_access(own, large_size());
    cr_log_info("%s: %.1f and %.1f edges each", own->name, small, large);
    cr_expect_leq(large, (own->grows_in_rows ? 1 : 4) * small, "%s", own->name);
  }
}

static char home, device;

struct copying {
  void *place;
  size_t pieces;
};

static bool add_place(void *context, yoke_region piece, yk_marks *marks) {
  (void)piece;
  struct copying *copying = context;
  copying->pieces++;
  return (marks->count && marks->items[marks->count - 1].place == copying->place) ||
         YK_PUSH(*marks, (yk_mark){.place = copying->place});
}

static bool copy_to(yk_region_map *map, yoke_region region, void *place, size_t *pieces) {
  struct copying copying = {place, 0};
  bool done = yk_region_map_has(map, region, place) ||
              yk_region_map_update(map, region, add_place, &copying);
  *pieces += copying.pieces;
  return done;
}

// As on a device with memory of its own, with a write-back at the end.
static double pieces_per_access(const shape *own, size_t n) {
  sequence all = sequence_of(own, n);
  yk_region_map map;
  size_t pieces = 0;
  bool done = yk_region_map_init(&map, all.bytes, &(yk_mark){.place = &home});
  for (const step *next = all.steps; next < all.steps + all.count; next++)
    done = done && copy_to(&map, next->region, &device, &pieces) &&
           (next->mode == YOKE_READ ||
            yk_region_map_assign(&map, next->region, &(yk_mark){.place = &device}));
  cr_assert(done && copy_to(&map, yk_range(0, all.bytes), &home, &pieces));
  cr_assert(yk_region_map_assign(&map, yk_range(0, all.bytes), NULL) && map.cells.count == 1);
  yk_region_map_destroy(&map);
  free(all.steps);
  return (double)pieces / (double)all.count;
}

Test(growth, pieces_follow_the_number_of_accesses) {
  for (const shape *own = shapes; own->name; own++) {
    double small = pieces_per_access(own, SMALL), large = pieces_per_access(own, large_size());
    cr_log_info("%s: %.1f and %.1f pieces each", own->name, small, large);
    cr_expect_leq(large, 2 * small, "%s", own->name);
  }
}
