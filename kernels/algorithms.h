// The blocked algorithms, which reduce each operation to products and small triangles. The views
// are checked, and their shapes agree.
#pragma once

#include "kernels/nodes.h"

// C = alpha A B' + beta C, a node for each product of two tiles.
void yk_record_tiled_product(yk_recorder *recorder, double alpha, yk_view a, yk_view b, double beta,
                             yk_view c, size_t tile);

// About half of more than a leaf's columns, in whole leaves.
size_t yk_split(const yk_recorder *recorder, size_t columns);

// Overwrites B with the X of X A' = alpha B.
void yk_record_solve(yk_recorder *recorder, double alpha, yk_triangle a, yk_view b);

// Factors the lower triangle of A by tiles, then checks the pivots on the host.
void yk_record_cholesky(yk_recorder *recorder, yk_view a, size_t tile);
