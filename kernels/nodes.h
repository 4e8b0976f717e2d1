// Adds launches of the kernels to a graph or a stream. The views are checked, and their shapes
// agree.
#pragma once

#include "kernels/blas.h"

typedef struct yk_destination {
  bool is_stream;
  yoke_graph *graph;
  yoke_stream *stream;
} yk_destination;

static inline yk_destination yk_to_graph(yoke_graph *graph) {
  return (yk_destination){.graph = graph};
}

static inline yk_destination yk_to_stream(yoke_stream *stream) {
  return (yk_destination){.is_stream = true, .stream = stream};
}

// Where an operation's nodes go. It keeps the first failure, after which nothing more is added.
typedef struct yk_recorder {
  const yoke_blas *blas;
  const yk_kernel_set *kernel_set;
  yk_destination to;
  yoke_status status;
} yk_recorder;

// Adds a host function. In a graph, its node gets the name.
void yk_record_host(yk_recorder *recorder, const char *name, yoke_host_function *function,
                    const yoke_arg *args, size_t arg_count);

// The entries of a matrix that count: all, or those on one side of the diagonal and on it.
typedef enum yk_part {
  YK_PART_ALL,
  YK_PART_LOWER,
  YK_PART_UPPER
} yk_part;

static inline yk_part yk_part_transpose(yk_part part) {
  return part == YK_PART_ALL ? part : part == YK_PART_LOWER ? YK_PART_UPPER : YK_PART_LOWER;
}

// As yk_view_part. Where the devices cannot hold all of `view`, the result is framed.
yk_view yk_tile_at(const yk_recorder *recorder, yk_view view, size_t row, size_t column,
                   size_t rows, size_t columns);

// C = alpha A B' + beta C in a part of C.
void yk_record_product(yk_recorder *recorder, double alpha, yk_view a, yk_view b, double beta,
                       yk_view c, yk_part part);

// C = beta C in a part of C.
void yk_record_scale(yk_recorder *recorder, double beta, yk_view c, yk_part part);

// Copies a part of a matrix between f16 and f32. Both views are transposed alike, and not empty.
void yk_record_conversion(yk_recorder *recorder, yk_view from, yk_view to, yk_part part);

typedef struct yk_triangle {
  yk_view view;
  yk_part part;
  bool unit;
} yk_triangle;

// Overwrites B with the X of X A' = alpha B. A has at most the kernel set's `leaf` rows.
void yk_record_solve_leaf(yk_recorder *recorder, double alpha, yk_triangle a, yk_view b);

// The same with the Cholesky factor of A's lower triangle, which is itself left as it is. The
// kernel set has `units`.
void yk_record_solve_unfactored(yk_recorder *recorder, yk_view a, yk_view b);

// `tile_slots` int32_t for each `tile` columns of a matrix: 0, or the number of a bad pivot. The
// first that is not 0 has the first bad one. A launch's slots are a copy to the host, so launches
// of one leaf share a tile's only slot, and none travels between devices.
typedef struct yk_pivot_log {
  yoke_buffer *failures;
  size_t tile, tile_slots;
} yk_pivot_log;

// Factors the lower triangle of each leaf on A's diagonal. A has `before` columns to its left. It
// is one leaf, or else a whole tile with a slot for each leaf, and the kernel set has `units`.
void yk_record_factor_leaves(yk_recorder *recorder, yk_view a, size_t before, yk_pivot_log log);
