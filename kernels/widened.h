// The algorithms in any precision. f16 work that takes several passes over its result runs on f32
// copies, and so is rounded once. The views are checked, and their shapes agree.
#pragma once

#include "kernels/nodes.h"

// A tile that holds any matrix.
#define YK_WHOLE YOKE_MAX_MATRIX_SIZE

// C = alpha A B' + beta C in a part of C. A triangle's `tile` is YK_WHOLE.
void yk_multiply_views(yk_recorder *recorder, double alpha, yk_view a, yk_view b, double beta,
                       yk_view c, yk_part part, size_t tile);

// As yk_record_solve.
void yk_solve_views(yk_recorder *recorder, double alpha, yk_triangle a, yk_view b);

// As yk_record_cholesky.
void yk_factor_view(yk_recorder *recorder, yk_view a, size_t tile);
