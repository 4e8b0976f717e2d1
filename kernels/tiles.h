// How whole matrices are cut up for the devices and their memory.
#pragma once

#include "kernels/blas.h"

// Whether a device can take the matrix, gaps included, as one argument.
bool yk_tiles_fit_together(const yk_kernel_set *kernel_set, yoke_matrix matrix);

// Tiles are worked off in square groups that stay in a device's memory while the tiles that update
// them pass through. This gives the rows of a group, a multiple of `tile`, where an update reads
// two matrices of `tile` × `depth`.
size_t yk_tiles_group(const yk_kernel_set *kernel_set, yoke_precision precision, size_t tile,
                      size_t depth);

// The tile for the last `rows` of a triangle: half of `tile`, once too few of those are left to
// keep the devices busy. A caller who asked for so few from the start gets them.
size_t yk_tiles_shrink(const yk_fastest_devices *fastest, size_t tile, size_t all_rows,
                       size_t rows);

// yoke_blas_gemm_tile for matrices that start and end on the host.
size_t yk_tiles_for_arrays(const yoke_blas *blas, yoke_precision precision, size_t m, size_t n,
                           size_t k);
