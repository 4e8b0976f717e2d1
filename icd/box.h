// Boxes of bytes, as OpenCL's rectangles and images have them, and the regions that make them up.
#pragma once

#include "icd/object.h"

typedef struct icd_box {
  size_t offset;
  size_t row_bytes, rows, slices;
  size_t row_pitch, slice_pitch;
} icd_box;

static inline icd_box icd_line(size_t offset, size_t size) {
  return (icd_box){offset, size, 1, 1, size, size};
}

// From a clEnqueue...Rect function's arguments, which it checks.
cl_int icd_box_read(const size_t *origin, const size_t *extent, size_t row_pitch,
                    size_t slice_pitch, icd_box *out_box);

// One past its last byte, or SIZE_MAX if that is beyond counting.
size_t icd_box_end(icd_box box);

// Into how many regions two boxes of the same extent must both be cut: 1, or one for each slice.
size_t icd_box_parts(icd_box a, icd_box b);
yoke_region icd_box_part(icd_box box, size_t part, size_t part_count);

bool icd_boxes_overlap(icd_box a, icd_box b);

// For two of the same extent.
void icd_box_copy(char *target, icd_box to, const char *source, icd_box from);
