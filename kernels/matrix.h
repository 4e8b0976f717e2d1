// Matrix views: checking the caller's, and cutting and transposing them.
#pragma once

#include <stdbool.h>
#include <yoke_blas.h>

#define YK_PRECISION_COUNT 3

static inline size_t yk_smaller(size_t first, size_t second) {
  return first < second ? first : second;
}

static inline size_t yk_larger(size_t first, size_t second) {
  return first > second ? first : second;
}

// How many pieces of at most `piece` make up `size`.
static inline size_t yk_pieces(size_t size, size_t piece) {
  return size / piece + (size % piece != 0);
}

// A stored matrix or its transpose. Each operation is written for one orientation, and gets the
// others by transposing its operands.
typedef struct yk_view {
  yoke_matrix stored;
  bool transposed;
  // If it has a buffer, the tile around `stored` that nodes name as a packed copy. All the nodes on
  // parts of a tile then share one copy.
  yoke_matrix frame;
} yk_view;

static inline yk_view yk_view_of(yoke_matrix matrix, bool transposed) {
  return (yk_view){.stored = matrix, .transposed = transposed};
}

static inline yk_view yk_view_transpose(yk_view view) {
  view.transposed = !view.transposed;
  return view;
}

static inline size_t yk_view_rows(yk_view view) {
  return view.transposed ? view.stored.columns : view.stored.rows;
}

static inline size_t yk_view_columns(yk_view view) {
  return yk_view_rows(yk_view_transpose(view));
}

// A size for yk_view_part that reaches the edge.
#define YK_REST SIZE_MAX

// As yoke_matrix_part.
yk_view yk_view_part(yk_view view, size_t row, size_t column, size_t rows, size_t columns);

static inline bool yk_matrix_is_empty(yoke_matrix matrix) {
  return matrix.rows == 0 || matrix.columns == 0;
}

// The elements from the first to the last, gaps included. The matrix is not empty.
static inline size_t yk_matrix_span(yoke_matrix matrix) {
  return (matrix.columns - 1) * matrix.leading + matrix.rows;
}

// Fails unless the precision and the sizes are valid. `call` and `name` are for messages.
yoke_status yk_matrix_check_shape(yoke_matrix matrix, const char *call, char name);

// Also fails unless the matrix is inside its buffer.
yoke_status yk_matrix_check(yoke_matrix matrix, const char *call, char name);

// Whether two checked matrices of one precision share an element.
bool yk_matrix_overlaps(yoke_matrix first, yoke_matrix second);
