#include "icd/box.h"

#include "base/region.h"

// a + b * c, or SIZE_MAX.
static size_t add_product(size_t a, size_t b, size_t c) {
  size_t sum;
  return __builtin_mul_overflow(b, c, &sum) || __builtin_add_overflow(a, sum, &sum) ? SIZE_MAX
                                                                                    : sum;
}

cl_int icd_box_read(const size_t *origin, const size_t *extent, size_t row_pitch,
                    size_t slice_pitch, icd_box *out_box) {
  if (!origin || !extent || !extent[0] || !extent[1] || !extent[2])
    return CL_INVALID_VALUE;
  row_pitch = row_pitch ? row_pitch : extent[0];
  size_t slice = add_product(0, extent[1], row_pitch);
  slice_pitch = slice_pitch ? slice_pitch : slice;
  // Drivers take any slice pitch for one slice, and programs have come to rely on it.
  if (row_pitch < extent[0] || (slice_pitch < slice && (extent[2] > 1 || slice_pitch % row_pitch)))
    return CL_INVALID_VALUE;
  size_t offset = add_product(add_product(origin[0], origin[1], row_pitch), origin[2], slice_pitch);
  *out_box = (icd_box){offset, extent[0], extent[1], extent[2], row_pitch, slice_pitch};
  return icd_box_end(*out_box) < SIZE_MAX ? CL_SUCCESS : CL_INVALID_VALUE;
}

size_t icd_box_end(icd_box box) {
  size_t row_end = add_product(box.offset, box.row_bytes, 1);
  return add_product(add_product(row_end, box.rows - 1, box.row_pitch), box.slices - 1,
                     box.slice_pitch);
}

static bool is_one_region(icd_box box) {
  return box.slices == 1 || box.rows == 1 || box.slice_pitch == box.rows * box.row_pitch;
}

size_t icd_box_parts(icd_box a, icd_box b) {
  return is_one_region(a) && is_one_region(b) ? 1 : a.slices;
}

yoke_region icd_box_part(icd_box box, size_t part, size_t part_count) {
  size_t slices = box.slices / part_count;
  return yoke_rows(box.offset + part * box.slice_pitch, box.row_bytes, box.rows * slices,
                   box.rows == 1 && slices > 1 ? box.slice_pitch : box.row_pitch);
}

static yoke_region normal_slice(icd_box box, size_t slice) {
  return yk_region(box.offset + slice * box.slice_pitch, box.row_bytes, box.rows, box.row_pitch);
}

// The slices of each box follow one another.
bool icd_boxes_overlap(icd_box a, icd_box b) {
  for (size_t i = 0, j = 0; i < a.slices && j < b.slices;) {
    yoke_region first = normal_slice(a, i), second = normal_slice(b, j);
    if (yk_regions_overlap(first, second))
      return true;
    ++*(yk_region_end(first) < yk_region_end(second) ? &i : &j);
  }
  return false;
}

void icd_box_copy(char *target, icd_box to, const char *source, icd_box from) {
  for (size_t i = 0; i < to.slices; i++)
    yk_copy_rows(target + to.offset + i * to.slice_pitch, to.row_pitch,
                 source + from.offset + i * from.slice_pitch, from.row_pitch, to.row_bytes,
                 to.rows);
}
