// Arithmetic on regions in normal form: one row with `pitch` equal to `row_bytes`, or several rows
// with gaps between them, or no bytes at all with `rows` and `row_bytes` 0.
#pragma once

#include <stdbool.h>
#include <yoke.h>

static inline yoke_region yk_region(size_t offset, size_t row_bytes, size_t rows, size_t pitch) {
  if (rows == 0 || row_bytes == 0)
    return (yoke_region){offset, 0, 0, 0};
  if (rows == 1 || row_bytes == pitch)
    return (yoke_region){offset, rows * row_bytes, 1, rows * row_bytes};
  return (yoke_region){offset, row_bytes, rows, pitch};
}

static inline yoke_region yk_range(size_t start, size_t end) {
  return yk_region(start, end - start, 1, 0);
}

static inline size_t yk_region_bytes(yoke_region region) {
  return region.rows * region.row_bytes;
}

// One past the last byte.
static inline size_t yk_region_end(yoke_region region) {
  return region.rows ? region.offset + (region.rows - 1) * region.pitch + region.row_bytes
                     : region.offset;
}

// Whether it is more like a column than a row, in a matrix of floats.
static inline bool yk_region_is_tall(yoke_region region) {
  return region.rows > 1 && region.rows * sizeof(float) > region.row_bytes;
}

static inline bool yk_region_equal(yoke_region a, yoke_region b) {
  return a.offset == b.offset && a.row_bytes == b.row_bytes && a.rows == b.rows &&
         a.pitch == b.pitch;
}

// The greatest one. `b` is not 0.
size_t yk_common_divisor(size_t a, size_t b);

// Checks a region as the application gave it against a buffer's size, and brings it to normal form.
yoke_status yk_region_resolve(yoke_region given, size_t buffer_size, yoke_region *out_region);

// Whether the two share a byte. Neither this nor the next goes through the rows.
bool yk_regions_overlap(yoke_region a, yoke_region b);

// Neither is empty.
bool yk_region_contains(yoke_region outer, yoke_region inner);

// Grows `*region` by `next` if together they are one region that `next` ends.
bool yk_region_extend(yoke_region *region, yoke_region next);

// Grows `*region` by one that lies beside, above or below it, if together they are one region with
// no pitch that neither had.
bool yk_region_join(yoke_region *region, yoke_region other);

void yk_copy_rows(void *target, size_t target_pitch, const void *source, size_t source_pitch,
                  size_t row_bytes, size_t rows);

typedef struct yk_region_text {
  char text[128];
} yk_region_text;

// "bytes 8 to 23", for messages.
yk_region_text yk_region_describe(yoke_region region);
