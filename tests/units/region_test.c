// Regions and their maps, against an array with an entry for each byte.
#include "base/region_map.h"
#include "base/spans.h"
#include "tests/support/support.h"

enum {
  SIZE = 997
};

static size_t below(size_t limit) {
  static unsigned seed = 1;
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
  int overlapping = 0;
  for (int round = 0; round < 20000; round++) {
    yoke_region a = any_region(24), b = any_region(24);
    bool shares = false;
    for (size_t at = a.offset; at < yk_region_end(a); at++)
      shares |= holds(a, at) && holds(b, at);
    overlapping += shares;
    if (yk_regions_overlap(a, b) != shares)
      cr_assert_fail("round %d", round);
  }
  cr_assert(overlapping > 2000 && overlapping < 18000);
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

static size_t depth_of(const yk_span *span) {
  size_t left = span ? depth_of(span->left) : 0, right = span ? depth_of(span->right) : 0;
  return span ? 1 + YK_MAX(left, right) : 0;
}

Test(spans, stay_balanced_however_often_they_are_cloned) {
  const size_t count = 2000, length = 4096;
  yk_span *root = yk_spans_create(count * length);
  for (size_t i = 0; i < count; i++)
    cr_assert(yk_spans_isolate(&root, i * length, (i + 1) * length));
  for (int round = 0; round < 100; round++) {
    yk_span *clone = yk_spans_clone(root);
    cr_assert_lt(depth_of(clone), 50, "in round %d", round);
    yk_spans_destroy(clone);
  }
  yk_spans_destroy(root);
}
