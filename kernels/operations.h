// The whole-matrix operations under another public name, for its messages.
#pragma once

#include "kernels/nodes.h"

// As yoke_blas_tiled_gemm.
yoke_status yk_blas_multiply(const char *name, yoke_blas *blas, yk_destination to,
                             yoke_transpose transpose_a, yoke_transpose transpose_b, double alpha,
                             yoke_matrix a, yoke_matrix b, double beta, yoke_matrix c, size_t tile);

// As yoke_blas_tiled_cholesky.
yoke_status yk_blas_factor(const char *name, yoke_blas *blas, yk_destination to,
                           yoke_triangle triangle, yoke_matrix a, size_t tile);
