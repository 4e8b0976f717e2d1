#include "kernels/sparse/matrix.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static yoke_status check_sizes(const uint32_t *sizes, uint32_t count, const char *kind) {
  if (count > 0 && !sizes)
    return SPARSE_INVALID("%s_sizes is NULL", kind);
  for (uint32_t i = 0; i < count; i++)
    if (sizes[i] < 1 || sizes[i] > YOKE_MAX_BLOCK_SIZE)
      return SPARSE_INVALID("block %s %u has size %u, and sizes are from 1 to %d", kind, i,
                            sizes[i], YOKE_MAX_BLOCK_SIZE);
  return YOKE_OK;
}

static yoke_status check_row(const yoke_sparse_pattern *pattern, uint32_t row) {
  const size_t first = pattern->row_starts[row];
  for (size_t block = first; block < pattern->row_starts[row + 1]; block++) {
    if (!pattern->columns)
      return SPARSE_INVALID("columns is NULL");
    const uint32_t column = pattern->columns[block];
    if (column >= pattern->block_columns)
      return SPARSE_INVALID("block (%u, %u) is out of range: there are %u block columns", row,
                            column, pattern->block_columns);
    if (block > first && column <= pattern->columns[block - 1])
      return SPARSE_INVALID("block (%u, %u) follows (%u, %u), and a row's columns must rise", row,
                            column, row, pattern->columns[block - 1]);
  }
  return YOKE_OK;
}

static yoke_status check_pattern(const yoke_sparse_pattern *pattern) {
  YK_TRY(yk_sparse_check_precision(pattern->precision));
  YK_TRY(check_sizes(pattern->row_sizes, pattern->block_rows, "row"));
  YK_TRY(check_sizes(pattern->column_sizes, pattern->block_columns, "column"));
  const size_t *starts = pattern->row_starts;
  if (!starts || starts[0] != 0)
    return SPARSE_INVALID("row_starts must start with 0");
  for (uint32_t row = 0; row < pattern->block_rows; row++)
    if (starts[row + 1] < starts[row] || starts[row + 1] - starts[row] > pattern->block_columns)
      return SPARSE_INVALID("block row %u goes from block %zu up to %zu, and has room for %u", row,
                            starts[row], starts[row + 1], pattern->block_columns);
  for (uint32_t row = 0; row < pattern->block_rows; row++)
    YK_TRY(check_row(pattern, row));
  return YOKE_OK;
}

// Copies an array to `*next`, and moves that on.
static const void *keep(char **next, const void *array, size_t bytes) {
  char *copy = *next;
  *next += bytes;
  return bytes ? memcpy(copy, array, bytes) : copy;
}

// NULL when out of memory.
static yoke_sparse_matrix *copy_pattern(const yoke_sparse_pattern *pattern) {
  const size_t rows = pattern->block_rows, columns = pattern->block_columns;
  const size_t blocks = pattern->row_starts[rows];
  yoke_sparse_matrix *matrix = calloc(1, sizeof *matrix + (blocks + rows + 2) * sizeof(size_t) +
                                             (blocks + rows + columns) * sizeof(uint32_t));
  if (!matrix)
    return NULL;
  atomic_init(&matrix->references, 1);
  matrix->block_count = blocks;
  matrix->offsets = matrix->storage;
  char *next = (char *)(matrix->storage + blocks + 1);
  yoke_sparse_pattern *own = &matrix->pattern;
  *own = *pattern;
  own->row_starts = keep(&next, pattern->row_starts, (rows + 1) * sizeof(size_t));
  own->row_sizes = keep(&next, pattern->row_sizes, rows * sizeof(uint32_t));
  own->column_sizes = keep(&next, pattern->column_sizes, columns * sizeof(uint32_t));
  own->columns = keep(&next, pattern->columns, blocks * sizeof(uint32_t));
  return matrix;
}

yoke_status yk_sparse_matrix_create(yoke_sparse *sparse, const yoke_sparse_pattern *pattern,
                                    yoke_sparse_matrix **out_matrix) {
  yoke_sparse_matrix *matrix = copy_pattern(pattern);
  if (!matrix)
    return YK_OUT_OF_MEMORY();
  matrix->runtime = sparse->runtime;
  for (size_t row = 0, block = 0; row < pattern->block_rows; row++) {
    for (; block < pattern->row_starts[row + 1]; block++) {
      const size_t size =
          (size_t)pattern->row_sizes[row] * pattern->column_sizes[pattern->columns[block]];
      matrix->offsets[block + 1] = matrix->offsets[block] + size;
      matrix->largest_block = YK_MAX(matrix->largest_block, size);
    }
  }
  const size_t elements = YK_MAX(matrix->offsets[matrix->block_count], 1);
  const yoke_buffer_options options = {.struct_size = sizeof options, .name = "sparse matrix"};
  const yoke_status status = yoke_buffer_create(
      sparse->runtime, elements * yk_element_bytes(pattern->precision), &options, &matrix->buffer);
  if (status == YOKE_OK)
    *out_matrix = matrix;
  else
    free(matrix);
  return status;
}

static yoke_status create(yoke_sparse *sparse, const yoke_sparse_pattern *given,
                          yoke_sparse_matrix **out_matrix) {
  if (!out_matrix)
    return SPARSE_INVALID("out_matrix is NULL");
  *out_matrix = NULL;
  if (!sparse)
    return SPARSE_NULL("the handle");
  if (!given)
    return SPARSE_INVALID("the pattern is NULL");
  yoke_sparse_pattern pattern;
  YK_TRY(YK_READ_SIZED(&pattern, given, columns));
  YK_TRY(check_pattern(&pattern));
  return yk_sparse_matrix_create(sparse, &pattern, out_matrix);
}

yoke_status yoke_sparse_matrix_create(yoke_sparse *sparse, const yoke_sparse_pattern *pattern,
                                      yoke_sparse_matrix **out_matrix) {
  return yk_sparse_name_call(__func__, create(sparse, pattern, out_matrix));
}

void yoke_sparse_matrix_retain(yoke_sparse_matrix *matrix) {
  if (matrix)
    atomic_fetch_add(&matrix->references, 1);
}

void yoke_sparse_matrix_release(yoke_sparse_matrix *matrix) {
  if (!matrix || atomic_fetch_sub(&matrix->references, 1) != 1)
    return;
  yoke_buffer_release(matrix->buffer);
  free(matrix);
}

yoke_status yoke_sparse_matrix_pattern(const yoke_sparse_matrix *matrix,
                                       yoke_sparse_pattern *out_pattern) {
  return yk_sparse_name_call(__func__, matrix
                                           ? YK_WRITE_SIZED(out_pattern, &matrix->pattern, columns)
                                           : SPARSE_NULL("the matrix"));
}

yoke_buffer *yoke_sparse_matrix_buffer(const yoke_sparse_matrix *matrix) {
  return matrix ? matrix->buffer : NULL;
}

const size_t *yoke_sparse_matrix_offsets(const yoke_sparse_matrix *matrix) {
  return matrix ? matrix->offsets : NULL;
}

static double value_at(const void *values, yoke_precision precision, size_t index) {
  return precision == YOKE_F64 ? ((const double *)values)[index] : ((const float *)values)[index];
}

// The slow way is for squares that leave a double's range.
static double norm_of(const void *values, yoke_precision precision, size_t start, size_t end) {
  double squares = 0, largest = 0;
  for (size_t i = start; i < end; i++) {
    const double size = fabs(value_at(values, precision, i));
    squares += size * size;
    largest = YK_MAX(size, largest);
  }
  if (largest == 0 || isnormal(squares * DBL_EPSILON))
    return sqrt(squares);
  squares = 0;
  for (size_t i = start; i < end; i++) {
    const double share = value_at(values, precision, i) / largest;
    squares += share * share;
  }
  return largest * sqrt(squares);
}

yoke_status yk_sparse_matrix_norms(const yoke_sparse_matrix *matrix, double **out_norms) {
  double *norms = *out_norms = calloc(matrix->block_count + 1, sizeof *norms);
  if (!norms)
    return YK_OUT_OF_MEMORY();
  void *values;
  YK_TRY(yoke_host_acquire(matrix->buffer, yoke_all(), YOKE_READ, &values));
  for (size_t i = 0; i < matrix->block_count; i++)
    norms[i] =
        norm_of(values, matrix->pattern.precision, matrix->offsets[i], matrix->offsets[i + 1]);
  return yoke_host_release(matrix->buffer, yoke_all(), YOKE_READ);
}
