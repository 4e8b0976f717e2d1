#include "tests/base/shapes.h"

#include <stdlib.h>

#define READ YOKE_READ
#define WRITE YOKE_READ_WRITE
#define EACH(i, n) for (size_t i = 0; (i) < (n); (i)++)

// In elements.
static void rows(sequence *own, yoke_mode mode, size_t at, size_t width, size_t count,
                 size_t pitch) {
  if (!width || !count)
    return;
  yoke_region region = {4 * at, 4 * width, count, 4 * pitch};
  if (count == 1 || width == pitch)
    region = (yoke_region){4 * at, 4 * width * count, 1, 4 * width * count};
  if (!(own->count & (own->count - 1)) &&
      !(own->steps = realloc(own->steps, (2 * own->count + 1) * sizeof(step))))
    abort();
  own->steps[own->count++] = (step){region, mode};
  size_t end = 4 * (at + (count - 1) * pitch + width);
  own->bytes = end > own->bytes ? end : own->bytes;
}

static void range(sequence *own, yoke_mode mode, size_t at, size_t length) {
  rows(own, mode, at, length, 1, length);
}

// Visits each number below n once, for an n that 7,919 does not divide.
static size_t shuffled(size_t i, size_t n) {
  return i * 7919 % n;
}

static void whole(sequence *own, size_t n) {
  EACH(i, n)
  range(own, WRITE, 0, 64);
}

static void whole_readers(sequence *own, size_t n) {
  EACH(i, n)
  range(own, READ, 0, 64);
}

static void slices(sequence *own, size_t n) {
  EACH(i, n)
  range(own, WRITE, 4 * i, 4);
}

static void tiles(sequence *own, size_t n) {
  EACH(i, n)
  rows(own, WRITE, i / 10 * 160 + i % 10 * 4, 4, 4, 40);
}

static void halos(sequence *own, size_t n) {
  EACH(i, 3 * n) {
    size_t at = i % n / 10 * 168 + i % 10 * 4;
    rows(own, READ, at, 6, 6, 42);
    rows(own, WRITE, at + 43, 4, 4, 42);
  }
}

static void lower_columns(sequence *own, size_t n) {
  EACH(i, n)
  rows(own, WRITE, i * n + i, 1, n - i, n);
}

static void upper_columns(sequence *own, size_t n) {
  EACH(i, n)
  rows(own, WRITE, i, 1, i + 1, n);
}

static void shuffled_columns(sequence *own, size_t n) {
  EACH(i, n)
  rows(own, WRITE, shuffled(i, n) * (n + 1), 1, n - shuffled(i, n), n);
}

static void lower_rows(sequence *own, size_t n) {
  EACH(i, n)
  range(own, WRITE, i * n, i + 1);
}

static void diagonals(sequence *own, size_t n) {
  EACH(i, n) {
    rows(own, WRITE, i, 1, n - i, n + 1);
    rows(own, WRITE, (i + 1) * n, 1, n - i - 1, n + 1);
  }
}

static void wavefronts(sequence *own, size_t n) {
  for (size_t i = 1; i < n; i++) {
    rows(own, READ, i - 1, 1, i, n - 1);
    rows(own, WRITE, i, 1, i + 1, n - 1);
  }
}

static void band_columns(sequence *own, size_t n) {
  EACH(i, n)
  rows(own, WRITE, i * n + i, 1, 8, n);
}

static void rows_and_columns(sequence *own, size_t n) {
  EACH(pass, 2) {
    EACH(i, n)
    range(own, WRITE, i * n, n);
    EACH(i, n)
    rows(own, WRITE, i, 1, n, n);
  }
}

static void alternating(sequence *own, size_t n) {
  EACH(i, n) {
    range(own, WRITE, i * n, n);
    rows(own, WRITE, i, 1, n, n);
  }
}

static void elimination(sequence *own, size_t n) {
  EACH(i, n) {
    range(own, WRITE, i * n + i, n - i);
    rows(own, WRITE, (i + 1) * n + i, 1, n - i - 1, n);
    rows(own, WRITE, (i + 1) * (n + 1), n - i - 1, n - i - 1, n);
  }
}

static void triangle_both_ways(sequence *own, size_t n) {
  lower_rows(own, n);
  lower_columns(own, n);
}

static void both_triangles(sequence *own, size_t n) {
  lower_columns(own, n);
  EACH(i, n)
  rows(own, WRITE, i, 1, i, n);
  EACH(i, n)
  range(own, READ, i * n, n);
}

static void columns_then_rows(sequence *own, size_t n) {
  lower_columns(own, n);
  EACH(i, n)
  range(own, WRITE, i * n, n);
}

static void rows_then_columns(sequence *own, size_t n) {
  lower_rows(own, n);
  EACH(i, n)
  rows(own, WRITE, shuffled(i, n), 1, n, n);
}

static void diagonal_then_columns(sequence *own, size_t n) {
  rows(own, WRITE, 0, 1, n, n + 1);
  EACH(i, n)
  rows(own, WRITE, i, 1, n, n);
}

static void diagonals_and_columns(sequence *own, size_t n) {
  diagonals(own, n);
  EACH(i, n)
  rows(own, WRITE, i, 1, n, n);
}

static void planes(sequence *own, size_t n) {
  size_t side = n / 10;
  EACH(pass, 3) {
    EACH(i, side)
    range(own, WRITE, i * side * side, side * side);
    EACH(i, side)
    rows(own, WRITE, i * side, side, side, side * side);
    EACH(i, side)
    rows(own, WRITE, i, 1, side * side, side);
  }
}

static void fields(sequence *own, size_t n) {
  EACH(i, n)
  rows(own, WRITE, i / 2 * 300 + i % 2, 1, 100, 3);
}

static void matrices(sequence *own, size_t n) {
  EACH(i, n)
  rows(own, WRITE, own->bytes / 4 + 1, 2, 3, 3 + i);
}

static void sliding_readers(sequence *own, size_t n) {
  EACH(pass, 2) {
    EACH(i, 2 * n)
    range(own, WRITE, i, 1);
    EACH(i, n)
    range(own, READ, i, n);
  }
}

static void nested_readers(sequence *own, size_t n) {
  EACH(i, n) {
    range(own, READ, 0, i);
    range(own, WRITE, i, 1);
  }
  range(own, WRITE, 0, n);
}

static void scattered_and_whole(sequence *own, size_t n) {
  EACH(pass, 2) {
    EACH(i, n)
    range(own, WRITE, 2 * shuffled(i, n), 1);
    EACH(i, n)
    range(own, READ, 0, 2 * n);
  }
}

static void two_pitches(sequence *own, size_t n) {
  rows(own, WRITE, 0, 1, 1000 * n, 2);
  rows(own, WRITE, 0, 1, 1000 * n, 3);
}

static void coprime_pitches(sequence *own, size_t n) {
  rows(own, WRITE, 1, 2, 1000 * n, 7);
  rows(own, READ, 0, 1, 1000 * n, 11);
  rows(own, WRITE, 2, 3, 1000 * n, 5);
}

static void doubling_pitches(sequence *own, size_t n) {
  for (size_t pitch = 2; pitch <= 1024; pitch *= 2) {
    rows(own, READ, pitch / 2, 1, 2000 * n / pitch, pitch);
    rows(own, WRITE, 0, 1, 2000 * n / pitch, pitch);
  }
}

#define SHAPE(make, grows_in_rows)                                                                 \
  { #make, make, grows_in_rows }

const shape shapes[] = {SHAPE(whole, false),
                        SHAPE(whole_readers, false),
                        SHAPE(slices, false),
                        SHAPE(tiles, false),
                        SHAPE(halos, false),
                        SHAPE(lower_columns, false),
                        SHAPE(upper_columns, false),
                        SHAPE(shuffled_columns, false),
                        SHAPE(lower_rows, false),
                        SHAPE(diagonals, false),
                        SHAPE(wavefronts, false),
                        SHAPE(band_columns, false),
                        SHAPE(rows_and_columns, false),
                        SHAPE(alternating, false),
                        SHAPE(elimination, false),
                        SHAPE(triangle_both_ways, false),
                        SHAPE(both_triangles, false),
                        SHAPE(columns_then_rows, false),
                        SHAPE(rows_then_columns, false),
                        SHAPE(diagonal_then_columns, false),
                        SHAPE(diagonals_and_columns, false),
                        SHAPE(planes, false),
                        SHAPE(fields, false),
                        SHAPE(matrices, false),
                        SHAPE(sliding_readers, false),
                        SHAPE(nested_readers, false),
                        SHAPE(scattered_and_whole, false),
                        SHAPE(two_pitches, true),
                        SHAPE(coprime_pitches, true),
                        SHAPE(doubling_pitches, true),
                        {0}};

sequence sequence_of(const shape *own, size_t n) {
  sequence made = {0};
  own->make(&made, n);
  return made;
}
