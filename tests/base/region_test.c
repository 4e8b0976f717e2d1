// Regions and their maps, against an array with an entry for each byte.
#include "base/accesses.h"
#include "base/region_map.h"
#include "tests/support/seed.h"
#include "tests/support/support.h"

enum {
  SIZE = 997
};

static size_t below(size_t limit) {
  static unsigned seed;
  seed = seed ? seed : 1 + seed_offset();
  return (size_t)rand_r(&seed) % limit;
}

static yoke_region any_region(size_t usual_pitch) {
  size_t offset = below(SIZE), room = SIZE - offset;
  size_t pitch = below(3) ? usual_pitch : 1 + below(60), row_bytes = 1 + below(YK_MIN(pitch, room));
  if (below(4) == 0)
    return yk_range(offset, offset + below(room + 1));
  return yk_region(offset, row_bytes, 1 + below((room - row_bytes) / pitch + 1), pitch);
}

static bool holds(yoke_region region, size_t at) {
  return at >= region.offset && at < yk_region_end(region) &&
         (at - region.offset) % region.pitch < region.row_bytes;
}

Test(region, two_overlap_exactly_when_they_share_a_byte) {
  int overlapping = 0, contained = 0;
  for (int round = 0; round < 20000; round++) {
    yoke_region a = any_region(24), b = any_region(24);
    size_t shared = 0;
    for (size_t at = a.offset; at < yk_region_end(a); at++)
      shared += holds(a, at) && holds(b, at);
    bool contains = shared && shared == yk_region_bytes(b);
    overlapping += shared > 0;
    contained += contains;
    if (yk_regions_overlap(a, b) != (shared > 0) ||
        (a.rows && b.rows && yk_region_contains(a, b) != contains))
      cr_assert_fail("round %d", round);
  }
  cr_assert(overlapping > 2000 && overlapping < 18000 && contained > 200);
}

Test(region, overlap_is_exact_for_more_rows_than_could_be_tried) {
  size_t n = (size_t)1 << 28;
  yoke_region diagonal = yk_region(0, 4, n, 4 * n + 4);
  cr_assert(yk_regions_overlap(diagonal, yk_region(4 * (n - 2), 4, n - 1, 4 * n)));
  cr_assert(!yk_regions_overlap(diagonal, yk_region(4 * (n - 2), 4, n - 2, 4 * n)));
  cr_assert(!yk_regions_overlap(yk_region(0, 2, n * n, 12), yk_region(2, 2, n * n, 20)));
  cr_assert(yk_region_contains(yk_region(0, 2, n * n, 4), yk_region(13, 1, n, 20)));
}

typedef struct survey {
  uint64_t values[SIZE];
  size_t visits[SIZE], pieces;
} survey;

static bool note_piece(void *context, yoke_region piece, yk_marks *marks) {
  survey *own = context;
  own->pieces++;
  for (size_t at = piece.offset; at < yk_region_end(piece); at++)
    if (holds(piece, at)) {
      own->visits[at]++;
      own->values[at] = marks->count ? marks->items[0].serial : 0;
    }
  return true;
}

Test(region_map, gives_each_byte_once_with_the_marks_it_was_last_given) {
  for (int round = 0; round < 100; round++) {
    yk_region_map map, clone;
    uint64_t expected[SIZE] = {0};
    size_t pitch = 2 + below(50), wrong = 0;
    cr_assert(yk_region_map_init(&map, SIZE, NULL));
    for (int step = 0; step < 60; step++) {
      yoke_region written = any_region(pitch), read = any_region(pitch);
      yk_mark mark = {.serial = below(3)};
      survey seen = {0};
      wrong += !yk_region_map_assign(&map, written, mark.serial ? &mark : NULL) ||
               !yk_region_map_clone(&map, &clone) ||
               !yk_region_map_visit(step % 2 ? &map : &clone, read, note_piece, &seen);
      for (size_t at = 0; at < SIZE; at++) {
        expected[at] = holds(written, at) ? mark.serial : expected[at];
        wrong += seen.visits[at] != holds(read, at) ||
                 (seen.visits[at] && seen.values[at] != expected[at]);
      }
      yk_region_map_destroy(&clone);
    }
    cr_assert_eq(wrong, 0, "round %d", round);
    yk_region_map_destroy(&map);
  }
}

static char places[4];

// The bytes of the region take the mark in addition.
static bool add_place(void *place, yoke_region piece, yk_marks *marks) {
  (void)piece;
  YK_EACH (mark, *marks)
    if (mark->place == place)
      return true;
  return YK_PUSH(*marks, (yk_mark){.place = place});
}

Test(region_map, passes_over_just_the_bytes_that_have_a_place) {
  for (int round = 0; round < 100; round++) {
    yk_region_map map;
    unsigned expected[SIZE] = {0};
    size_t pitch = 2 + below(50), wrong = 0;
    cr_assert(yk_region_map_init(&map, SIZE, NULL));
    for (int step = 0; step < 200; step++) {
      yoke_region region = any_region(pitch);
      size_t action = below(6), place = below(YK_COUNT(places)), lacking = 0;
      survey seen = {0};
      wrong +=
          !(action == 0 ? yk_region_map_assign(&map, region, &(yk_mark){.place = places + place})
            : action == 1
                ? yk_region_map_update(&map, region, add_place, places + place)
                : yk_region_map_visit_without(&map, region, places + place, note_piece, &seen));
      for (size_t at = 0; at < SIZE; at++) {
        if (action < 2 && holds(region, at))
          expected[at] = (action ? expected[at] : 0) | 1u << place;
        bool lacks = holds(region, at) && !(expected[at] >> place & 1);
        wrong += seen.visits[at] != lacks;
        lacking += lacks;
      }
      wrong += yk_region_map_has(&map, region, places + place) != !lacking;
    }
    cr_assert_eq(wrong, 0, "round %d", round);
    yk_region_map_destroy(&map);
  }
}

static bool count_piece(void *count, yoke_region piece, yk_marks *marks) {
  (void)piece;
  (void)marks;
  ++*(size_t *)count;
  return true;
}

Test(region_map, a_tile_is_one_piece_however_large_and_equal_tiles_join) {
  size_t side = 1 << 20, tile = side / 4, pieces = 0;
  yk_region_map map;
  cr_assert(yk_region_map_init(&map, side * side, NULL));
  for (uint64_t pass = 0; pass < 2; pass++) {
    for (size_t i = 0; i < 16; i++)
      cr_assert(yk_region_map_assign(
          &map, yk_region(i / 4 * tile * side + i % 4 * tile, tile, tile, side),
          &(yk_mark){.serial = pass ? 99 : i}));
    pieces = 0;
    cr_assert(yk_region_map_visit(&map, yk_range(0, side * side), count_piece, &pieces));
    cr_assert_eq(pieces, pass ? 1 : 16);
  }
  yk_region_map_destroy(&map);
}

Test(region_map, takes_another_pitch_once_it_has_been_overwritten) {
  size_t rows = 1000, size = rows * 2000;
  yk_region_map map;
  cr_assert(yk_region_map_init(&map, size, NULL));
  for (size_t pitch = 1999; pitch > 1000; pitch -= 300) {
    size_t pieces = 0;
    cr_assert(yk_region_map_assign(&map, yk_range(0, size), NULL));
    cr_assert(yk_region_map_assign(&map, yk_range(0, rows * pitch), &(yk_mark){.serial = 1}));
    cr_assert(yk_region_map_assign(&map, yk_region(5, 10, rows, pitch), &(yk_mark){.serial = 2}));
    cr_assert(yk_region_map_visit(&map, yk_range(0, rows * pitch), count_piece, &pieces));
    cr_assert_eq(pieces, 3, "at a pitch of %zu", pitch);
  }
  yk_region_map_destroy(&map);
}

static bool note_order(void *next, yoke_region piece, yk_marks *marks) {
  (void)marks;
  bool is_next = piece.offset == *(size_t *)next && piece.rows == 1;
  *(size_t *)next = yk_region_end(piece);
  return is_next;
}

Test(region_map, gives_plain_ranges_in_order_over_the_whole_address_space) {
  yk_region_map map;
  size_t step = SIZE_MAX / 100, visited = 0, updated = 0;
  cr_assert(yk_region_map_init(&map, SIZE_MAX, NULL));
  for (size_t i = 0; i < 100; i++)
    cr_assert(yk_region_map_assign(&map, yk_region(i * 37 % 100 * step + 9, step - 9, 1, 0),
                                   &(yk_mark){.serial = 1}));
  cr_assert(yk_region_map_visit(&map, yk_range(0, SIZE_MAX), note_order, &visited));
  cr_assert(yk_region_map_update(&map, yk_range(0, SIZE_MAX), note_order, &updated));
  cr_assert(visited == SIZE_MAX && updated == SIZE_MAX && map.cells.count == 201);
  yk_region_map_destroy(&map);
}

static size_t depth_of(const yk_entry *entry) {
  size_t left = entry ? depth_of(entry->children[0]) : 0;
  size_t right = entry ? depth_of(entry->children[1]) : 0;
  return entry ? 1 + YK_MAX(left, right) : 0;
}

Test(region_map, stays_balanced_when_filled_in_order_and_cloned) {
  const size_t count = 2000;
  for (size_t length = 1; length < 1 << 24; length *= 4) {
    yk_region_map map, clone;
    cr_assert(yk_region_map_init(&map, count * length, NULL));
    for (size_t i = 0; i < count; i++)
      cr_assert(
          yk_region_map_assign(&map, yk_region(i * length, length, 1, 0), &(yk_mark){.serial = i}));
    cr_assert(yk_region_map_clone(&map, &clone));
    cr_assert_eq(clone.cells.count, count);
    cr_assert_lt(depth_of(clone.cells.trees.items->root), 50, "for a length of %zu", length);
    yk_region_map_destroy(&clone);
    yk_region_map_destroy(&map);
  }
}

enum {
  ACCESSES = 256,
  WORDS = ACCESSES / 64
};

typedef struct access_set {
  uint64_t words[WORDS];
} access_set;

// A mark's serial is one more than the index of the set of accesses that it stands for.
typedef struct model {
  YK_ARRAY(access_set) sets;
  access_set followed, over;
  size_t joins;
} model;

static bool has(const access_set *set, size_t index) {
  return set->words[index / 64] >> index % 64 & 1;
}

static void unite(access_set *set, const access_set *other) {
  for (size_t i = 0; i < WORDS; i++)
    set->words[i] |= other->words[i];
}

static bool is_over(void *context, const yk_mark *mark) {
  const model *own = context;
  uint64_t open = 0;
  for (size_t i = 0; i < WORDS; i++)
    open |= own->sets.items[mark->serial - 1].words[i] & ~own->over.words[i];
  return !open;
}

static bool follow(void *context, yoke_region region, const yk_mark *mark) {
  (void)region;
  model *own = context;
  unite(&own->followed, &own->sets.items[mark->serial - 1]);
  return true;
}

static bool join(void *context, const yk_marks *members, yk_mark *out_join) {
  model *own = context;
  access_set all = {0};
  YK_EACH (member, *members)
    unite(&all, &own->sets.items[member->serial - 1]);
  own->joins++;
  *out_join = (yk_mark){.serial = own->sets.count + 1};
  return YK_PUSH(own->sets, all);
}

// Rows and columns, which make groups, among regions of any shape.
static yoke_region crossing_region(size_t pitch, size_t index) {
  size_t rows = SIZE / pitch;
  size_t top = below(3), sloped = pitch - 2 + below(5);
  yoke_region region = below(5) == 0    ? any_region(pitch)
                       : below(5) == 0  ? yk_region(top * pitch + below(pitch), 1 + below(2),
                                                    SIZE / sloped - 5, sloped)
                       : index / 20 % 2 ? yk_region(below(rows) * pitch, pitch - below(3), 1, 0)
                                        : yk_region(below(pitch), 1, rows - below(3), pitch);
  return region.rows ? region : yk_range(0, 1);
}

Test(accesses, order_just_those_that_conflict) {
  static const yk_access_class class = {is_over, follow, join, 3};
  size_t joins = 0;
  for (int round = 0; round < 100; round++) {
    yk_accesses accesses = {0};
    model own = {0};
    yoke_region regions[ACCESSES];
    bool writes[ACCESSES];
    access_set earlier[ACCESSES]; // What each follows, directly or not.
    size_t pitch = 10 + below(30), wrong = 0, ended = 0;
    for (size_t i = 0; i < ACCESSES; i++) {
      for (; round % 2 && ended < i && below(5) < 2; ended++)
        own.over.words[ended / 64] |= UINT64_C(1) << ended % 64;
      regions[i] = crossing_region(pitch, i);
      writes[i] = below(4) <= (size_t)round % 3;
      own.followed = (access_set){0};
      wrong += !(writes[i] ? yk_accesses_overwrite(&accesses, regions[i], &class, &own)
                           : yk_accesses_follow(&accesses, 0, regions[i], &class, &own));
      earlier[i] = own.followed;
      for (size_t j = i; j-- > ended;) {
        bool conflicts = (writes[i] || writes[j]) && yk_regions_overlap(regions[i], regions[j]);
        wrong += conflicts ? !has(&earlier[i], j) : has(&own.followed, j);
        if (has(&own.followed, j))
          unite(&earlier[i], &earlier[j]);
      }
      access_set alone = {0};
      alone.words[i / 64] = UINT64_C(1) << i % 64;
      wrong += !YK_PUSH(own.sets, alone) ||
               !yk_accesses_add(&accesses, writes[i] ? 0 : YK_READERS, regions[i],
                                (yk_mark){.serial = own.sets.count}, &class, &own);
    }
    cr_assert_eq(wrong, 0, "round %d", round);
    joins += own.joins;
    yk_accesses_clear(&accesses);
    free(own.sets.items);
  }
  cr_assert_gt(joins, 1000);
}
