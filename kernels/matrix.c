#include "kernels/matrix.h"

size_t yoke_precision_bytes(yoke_precision precision) {
  static const size_t sizes[] = {
      [YOKE_F16] = sizeof(yoke_f16), [YOKE_F32] = sizeof(float), [YOKE_F64] = sizeof(double)};
  return (unsigned)precision <= YK_PRECISION_COUNT ? sizes[precision] : 0;
}

yoke_matrix yoke_matrix_part(yoke_matrix matrix, size_t row, size_t column, size_t rows,
                             size_t columns) {
  row = yk_smaller(row, matrix.rows);
  column = yk_smaller(column, matrix.columns);
  matrix.offset += row + column * matrix.leading;
  matrix.rows = yk_smaller(rows, matrix.rows - row);
  matrix.columns = yk_smaller(columns, matrix.columns - column);
  return matrix;
}

yoke_region yoke_matrix_region(yoke_matrix matrix) {
  const size_t bytes = yoke_precision_bytes(matrix.precision);
  return yoke_rows(matrix.offset * bytes, matrix.rows * bytes, matrix.columns,
                   matrix.leading * bytes);
}

yk_view yk_view_part(yk_view view, size_t row, size_t column, size_t rows, size_t columns) {
  view.stored = view.transposed ? yoke_matrix_part(view.stored, column, row, columns, rows)
                                : yoke_matrix_part(view.stored, row, column, rows, columns);
  return view;
}

yoke_status yk_matrix_check_shape(yoke_matrix matrix, const char *call, char name) {
  if (yoke_precision_bytes(matrix.precision) == 0)
    return yoke_fail(YOKE_ERROR_INVALID,
                     "%s: the precision of %c is %d, not YOKE_F16, YOKE_F32 or YOKE_F64", call,
                     name, (int)matrix.precision);
  if (yk_larger(yk_larger(matrix.rows, matrix.columns), matrix.leading) > YOKE_MAX_MATRIX_SIZE)
    return yoke_fail(YOKE_ERROR_INVALID,
                     "%s: %c is %zu x %zu with leading dimension %zu, and the limit for each is %u",
                     call, name, matrix.rows, matrix.columns, matrix.leading, YOKE_MAX_MATRIX_SIZE);
  if (matrix.leading < matrix.rows)
    return yoke_fail(YOKE_ERROR_INVALID, "%s: %c has %zu rows, but its leading dimension is %zu",
                     call, name, matrix.rows, matrix.leading);
  return YOKE_OK;
}

yoke_status yk_matrix_check(yoke_matrix matrix, const char *call, char name) {
  const yoke_status status = yk_matrix_check_shape(matrix, call, name);
  const size_t bytes = yoke_precision_bytes(matrix.precision);
  if (status != YOKE_OK || bytes == 0 || yk_matrix_is_empty(matrix))
    return status;
  if (!matrix.buffer)
    return yoke_fail(YOKE_ERROR_INVALID, "%s: the buffer of %c is NULL (%s)", call, name,
                     yoke_last_error());
  const size_t elements = yoke_buffer_size(matrix.buffer) / bytes;
  if (matrix.offset > elements || yk_matrix_span(matrix) > elements - matrix.offset)
    return yoke_fail(YOKE_ERROR_INVALID,
                     "%s: %c spans %zu elements from offset %zu, past the end of its buffer of %zu",
                     call, name, yk_matrix_span(matrix), matrix.offset, elements);
  return YOKE_OK;
}

// Whether the matrix has an element from `begin` up to `end`.
static bool meets_range(yoke_matrix matrix, size_t begin, size_t end) {
  const size_t first_end = matrix.offset + matrix.rows;
  const size_t column = begin < first_end ? 0 : (begin - first_end) / matrix.leading + 1;
  return column < matrix.columns && matrix.offset + column * matrix.leading < end;
}

bool yk_matrix_overlaps(yoke_matrix first, yoke_matrix second) {
  if (first.buffer != second.buffer || yk_matrix_is_empty(first) || yk_matrix_is_empty(second) ||
      !meets_range(second, first.offset, first.offset + yk_matrix_span(first)))
    return false;
  for (size_t column = 0; column < first.columns; column++) {
    const size_t begin = first.offset + column * first.leading;
    if (meets_range(second, begin, begin + first.rows))
      return true;
  }
  return false;
}
