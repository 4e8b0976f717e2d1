#include "base/region.h"

#include "base/array.h"
#include "base/status.h"

#include <stdio.h>
#include <string.h>

yoke_status yk_region_resolve(yoke_region given, size_t buffer_size, yoke_region *out_region) {
  if (given.offset > buffer_size)
    return YK_FAIL(YOKE_ERROR_INVALID, "the region starts at byte %zu, past the end of %zu bytes",
                   given.offset, buffer_size);
  if (given.rows == 0 && given.pitch == 0)
    given =
        yoke_bytes(given.offset, given.row_bytes ? given.row_bytes : buffer_size - given.offset);
  if (given.pitch == 0)
    given.pitch = given.row_bytes;
  if (given.rows > 1 && given.pitch < given.row_bytes)
    return YK_FAIL(YOKE_ERROR_INVALID, "the region's pitch, %zu, is less than its row of %zu bytes",
                   given.pitch, given.row_bytes);
  size_t room = buffer_size - given.offset;
  if (given.rows && given.row_bytes &&
      (given.row_bytes > room || given.rows - 1 > (room - given.row_bytes) / given.pitch))
    return YK_FAIL(YOKE_ERROR_INVALID,
                   "the region (offset %zu, %zu x %zu bytes, pitch %zu) reaches past the end of "
                   "%zu bytes",
                   given.offset, given.rows, given.row_bytes, given.pitch, buffer_size);
  *out_region = yk_region(given.offset, given.row_bytes, given.rows, given.pitch);
  return YOKE_OK;
}

size_t yk_common_divisor(size_t a, size_t b) {
  return a % b ? yk_common_divisor(b, a % b) : b;
}

// The first row that ends after `position`, which may be one that does not exist.
static size_t row_reaching(yoke_region region, size_t position) {
  size_t first_end = region.offset + region.row_bytes;
  return position < first_end ? 0 : (position - first_end) / region.pitch + 1;
}

// The sum of (first + i * step) / divisor for i below `count`, modulo 2^64, by Euclid's algorithm.
static size_t floor_sum(size_t count, size_t first, size_t step, size_t divisor) {
  __extension__ typedef unsigned __int128 wide;
  size_t sum = (size_t)((wide)count * (count - 1) / 2) * (step / divisor) + first / divisor * count;
  wide top = (wide)(step % divisor) * count + first % divisor;
  if (top < divisor)
    return sum;
  return sum + floor_sum((size_t)(top / divisor), (size_t)(top % divisor), divisor, step % divisor);
}

// How many of `count` positions, `step` apart, are in the first `width` bytes of a period.
static size_t count_within(size_t count, size_t first, size_t step, size_t period, size_t width) {
  if (count == 1 || step == period)
    return first % period < width ? count : 0;
  return count + floor_sum(count, first, step, period) -
         floor_sum(count, first + period - width, step, period);
}

bool yk_regions_overlap(yoke_region a, yoke_region b) {
  size_t end = yk_region_end(b);
  if (!a.rows || !b.rows || a.offset >= end || b.offset >= yk_region_end(a))
    return false;
  if (a.rows == 1 && b.rows == 1)
    return true;
  size_t first = row_reaching(a, b.offset);
  size_t last = YK_MIN(a.rows, (end - 1 - a.offset) / a.pitch + 1);
  // A row meets b if its last byte is in the first `width` bytes of one of b's periods.
  size_t width = a.row_bytes + b.row_bytes - 1;
  size_t last_byte = a.offset + first * a.pitch + a.row_bytes - 1 - b.offset;
  return first < last &&
         (width >= b.pitch || count_within(last - first, last_byte, a.pitch, b.pitch, width));
}

bool yk_region_contains(yoke_region outer, yoke_region inner) {
  if (inner.offset < outer.offset || yk_region_end(inner) > yk_region_end(outer))
    return false;
  return outer.rows == 1 ||
         (inner.row_bytes <= outer.row_bytes &&
          count_within(inner.rows, inner.offset - outer.offset, inner.pitch, outer.pitch,
                       outer.row_bytes - inner.row_bytes + 1) == inner.rows);
}

bool yk_region_extend(yoke_region *region, yoke_region next) {
  size_t end = yk_region_end(*region);
  if (next.offset < end)
    return false;
  if (region->rows == 1 && next.rows == 1 && next.offset == end) {
    *region = yk_range(region->offset, yk_region_end(next));
    return true;
  }
  size_t pitch = region->rows > 1 ? region->pitch : next.offset - region->offset;
  if (next.row_bytes != region->row_bytes || next.offset != region->offset + region->rows * pitch ||
      (next.rows > 1 && next.pitch != pitch))
    return false;
  *region = yk_region(region->offset, region->row_bytes, region->rows + next.rows, pitch);
  return true;
}

bool yk_region_join(yoke_region *region, yoke_region other) {
  yoke_region first = other.offset < region->offset ? other : *region;
  yoke_region next = other.offset < region->offset ? *region : other;
  size_t row_bytes = first.row_bytes + next.row_bytes;
  if (first.rows == next.rows && next.offset == first.offset + first.row_bytes &&
      (first.rows == 1 || (first.pitch == next.pitch && row_bytes <= first.pitch)))
    first = yk_region(first.offset, row_bytes, first.rows, first.pitch);
  else if ((first.rows == 1 && next.rows == 1) || !yk_region_extend(&first, next))
    return false;
  *region = first;
  return true;
}

void yk_copy_rows(void *target, size_t target_pitch, const void *source, size_t source_pitch,
                  size_t row_bytes, size_t rows) {
  for (size_t row = 0; row < rows; row++)
    memcpy((char *)target + row * target_pitch, (const char *)source + row * source_pitch,
           row_bytes);
}

yk_region_text yk_region_describe(yoke_region region) {
  yk_region_text out;
  int length = snprintf(out.text, sizeof out.text, "bytes %zu to %zu", region.offset,
                        yk_region_end(region) - 1);
  if (region.rows > 1)
    snprintf(out.text + length, sizeof out.text - (size_t)length, " (%zu rows of %zu)", region.rows,
             region.row_bytes);
  return out;
}
