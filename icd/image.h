// Images. To yoke, a 1D array's layers are rows, and a 2D array's are slices.
#pragma once

#include "icd/memory.h"

// The box of its pixels that a command names, in bytes. CL_INVALID_VALUE if it is not within.
cl_int icd_image_box(cl_mem image, const size_t *origin, const size_t *extent, icd_box *out_box);

// A box of the same extent in the program's memory, from pitches as the program gives them.
cl_int icd_image_host_box(cl_mem image, icd_box box, size_t row_pitch, size_t slice_pitch,
                          icd_box *out_box);

// What OpenCL calls its slice pitch, if its rows and slices lie as in the box.
size_t icd_image_slice_pitch(cl_mem image, icd_box box);

// Where a box of it lies in its host pointer's memory.
icd_box icd_image_in_host_pointer(cl_mem image, icd_box box);
