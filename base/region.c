#include "base/region.h"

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

// The first row that ends after `position`, which may be one that does not exist.
static size_t row_reaching(yoke_region region, size_t position) {
  size_t first_end = region.offset + region.row_bytes;
  return position < first_end ? 0 : (position - first_end) / region.pitch + 1;
}

bool yk_regions_overlap(yoke_region a, yoke_region b) {
  if (!a.rows || !b.rows)
    return false;
  if (a.rows > b.rows)
    return yk_regions_overlap(b, a);
  size_t first = row_reaching(a, b.offset);
  // With equal pitches, every row after the second meets b as the second does.
  size_t last = a.pitch == b.pitch && first + 2 < a.rows ? first + 2 : a.rows;
  for (size_t row = first; row < last; row++) {
    size_t start = a.offset + row * a.pitch, other = row_reaching(b, start);
    if (other >= b.rows)
      return false;
    if (b.offset + other * b.pitch < start + a.row_bytes)
      return true;
  }
  return false;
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
