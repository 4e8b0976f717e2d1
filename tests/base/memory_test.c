// Each allocation of the region map and of the accesses fails in turn. The linker sends them here.
#include "base/accesses.h"
#include "base/region_map.h"
#include "tests/base/shapes.h"
#include "tests/support/support.h"

static size_t countdown; // The allocation that brings it to 0 fails.

// NOLINTBEGIN(clang-diagnostic-reserved-identifier): the linker's names.
void *__real_malloc(size_t size), *__real_realloc(void *block, size_t size);
void *__wrap_malloc(size_t size), *__wrap_realloc(void *block, size_t size);

void *__wrap_malloc(size_t size) {
  return countdown && !--countdown ? NULL : __real_malloc(size);
}

void *__wrap_realloc(void *block, size_t size) {
  return countdown && !--countdown ? NULL : __real_realloc(block, size);
}
// NOLINTEND(clang-diagnostic-reserved-identifier)

static bool add_up(void *sum, yoke_region piece, yk_marks *marks) {
  *(uint64_t *)sum += yk_region_bytes(piece) * marks->items[0].serial;
  return true;
}

static uint64_t sum_of(yk_region_map *map, yoke_region region) {
  uint64_t sum = 0;
  cr_assert(yk_region_map_visit(map, region, add_up, &sum));
  return sum;
}

Test(memory, an_assignment_that_fails_changes_nothing) {
  size_t failures = 0;
  for (const shape *own = shapes; own->name; own++) {
    sequence all = sequence_of(own, own->grows_in_rows ? 1 : 20);
    yoke_region whole = yk_range(0, all.bytes);
    yk_region_map map;
    cr_assert(yk_region_map_init(&map, all.bytes, &(yk_mark){.serial = 1}));
    for (size_t i = 0; i < all.count; i++) {
      yoke_region region = all.steps[i].region;
      uint64_t before = sum_of(&map, whole), inside = sum_of(&map, region);
      for (size_t turn = 1; countdown = turn, true; turn += 1 + turn / 16, failures++) {
        if (yk_region_map_assign(&map, region, &(yk_mark){.serial = 2 + i % 3}))
          break;
        if (countdown || sum_of(&map, whole) != before)
          cr_assert_fail("%s, step %zu, allocation %zu", own->name, i, turn);
      }
      countdown = 0;
      cr_assert_eq(sum_of(&map, whole), before - inside + (2 + i % 3) * yk_region_bytes(region));
    }
    yk_region_map_destroy(&map);
    free(all.steps);
  }
  cr_assert_gt(failures, 1000);
}

static bool follow(void *context, yoke_region region, const yk_mark *mark) {
  (void)context, (void)region;
  return mark->serial == 1;
}

static bool join(void *context, const yk_marks *members, yk_mark *out_join) {
  (void)context;
  *out_join = members->items[0];
  return true;
}

// The sanitizers see whether what is left can be freed.
Test(memory, accesses_report_every_failure) {
  static const yk_access_class class = {NULL, follow, join, 3};
  size_t failures = 0;
  for (const shape *own = shapes; own->name; own++) {
    sequence all = sequence_of(own, 10);
    for (size_t turn = 1, done = false; !done; turn++, failures += !done) {
      yk_accesses accesses = {0};
      countdown = turn;
      done = true;
      for (const step *next = all.steps; done && next < all.steps + all.count; next++) {
        bool reads = next->mode == YOKE_READ;
        done = (reads ? yk_accesses_follow(&accesses, 0, next->region, &class, NULL)
                      : yk_accesses_overwrite(&accesses, next->region, &class, NULL)) &&
               yk_accesses_add(&accesses, reads ? YK_READERS : 0, next->region,
                               (yk_mark){.serial = 1}, &class, NULL);
      }
      bool has_failed = !countdown;
      countdown = 0;
      if (done == has_failed)
        cr_assert_fail("%s, allocation %zu", own->name, turn);
      yk_accesses_clear(&accesses);
    }
    free(all.steps);
  }
  cr_assert_gt(failures, 1000);
}
