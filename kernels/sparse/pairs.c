#include "kernels/sparse/pairs.h"

#include <stdlib.h>

yoke_status yk_blockings_agree(yk_blocking first, yk_blocking second) {
  if (first.count != second.count)
    return SPARSE_INVALID("the shapes disagree: %s number %u, and %s %u", first.name, first.count,
                          second.name, second.count);
  for (uint32_t i = 0; i < first.count; i++)
    if (first.sizes[i] != second.sizes[i])
      return SPARSE_INVALID("the shapes disagree: number %u of %s has size %u, and that of %s %u",
                            i, first.name, first.sizes[i], second.name, second.sizes[i]);
  return YOKE_OK;
}

size_t yk_pairs_in_row(const yk_pairs *pairs, size_t row) {
  const yoke_sparse_pattern *a = &pairs->a->pattern, *b = &pairs->b->pattern;
  size_t count = 0;
  for (size_t left = a->row_starts[row]; left < a->row_starts[row + 1]; left++)
    count += b->row_starts[a->columns[left] + 1] - b->row_starts[a->columns[left]];
  return count;
}

yoke_status yk_pairs_check(const yoke_sparse *sparse, const yoke_sparse_product *given,
                           yk_pairs *out_pairs) {
  if (!sparse)
    return SPARSE_NULL("the handle");
  if (!given)
    return SPARSE_INVALID("the product is NULL");
  yoke_sparse_product product;
  YK_TRY(YK_READ_SIZED(&product, given, threshold));
  const yoke_sparse_matrix *a = product.a, *b = product.b;
  if (!a || !b)
    return SPARSE_NULL(a ? "B" : "A");
  if (a->runtime != sparse->runtime || b->runtime != sparse->runtime)
    return SPARSE_INVALID("A or B belongs to another runtime");
  if (a->pattern.precision != b->pattern.precision)
    return SPARSE_INVALID("A and B differ in precision");
  if (!(product.threshold >= 0))
    return SPARSE_INVALID("the threshold is %g, and must be 0 or more", product.threshold);
  YK_TRY(yk_blockings_agree(YK_COLUMNS_OF("A", a), YK_ROWS_OF("B", b)));
  *out_pairs = (yk_pairs){.a = a, .b = b, .threshold = product.threshold};
  size_t count = 0;
  for (size_t row = 0; row < a->pattern.block_rows; row++)
    count += yk_pairs_in_row(out_pairs, row);
  if (count > YOKE_MAX_PRODUCTS)
    return SPARSE_INVALID("%zu products of blocks are over the limit of %u", count,
                          YOKE_MAX_PRODUCTS);
  return YOKE_OK;
}

yoke_status yk_pairs_read_norms(yk_pairs *pairs) {
  if (pairs->threshold == 0)
    return YOKE_OK;
  YK_TRY(yk_sparse_matrix_norms(pairs->a, &pairs->a_norms));
  if (pairs->b != pairs->a)
    return yk_sparse_matrix_norms(pairs->b, &pairs->b_norms);
  pairs->b_norms = pairs->a_norms;
  return YOKE_OK;
}

void yk_pairs_free(yk_pairs *pairs) {
  if (pairs->b_norms != pairs->a_norms)
    free(pairs->b_norms);
  free(pairs->a_norms);
}

// ---- The pattern of the product ----------------------------------------------------------------

typedef struct outline {
  const uint32_t *b_columns;
  bool *is_reached; // For each block column, in the current block row.
  size_t *row_starts;
  uint32_t *columns;
  size_t count, capacity;
} outline;

static void reach_column(void *state, size_t left, size_t right) {
  (void)left;
  outline *self = state;
  const uint32_t column = self->b_columns[right];
  if (!self->is_reached[column])
    self->columns[self->count++] = column;
  self->is_reached[column] = true;
}

static int compare_columns(const void *first, const void *second) {
  const uint32_t left = *(const uint32_t *)first, right = *(const uint32_t *)second;
  return (left > right) - (left < right);
}

static yoke_status outline_row(outline *self, const yk_pairs *pairs, size_t row) {
  const size_t first = self->count, most = first + pairs->b->pattern.block_columns;
  if (most >= self->capacity) {
    uint32_t *columns = reallocarray(self->columns, 2 * most + 1, sizeof *columns);
    if (!columns)
      return YK_OUT_OF_MEMORY();
    self->columns = columns;
    self->capacity = 2 * most + 1;
  }
  yk_pairs_visit(pairs, row, reach_column, self);
  qsort(self->columns + first, self->count - first, sizeof *self->columns, compare_columns);
  for (size_t block = first; block < self->count; block++)
    self->is_reached[self->columns[block]] = false;
  self->row_starts[row + 1] = self->count;
  return YOKE_OK;
}

static yoke_status create_product(yoke_sparse *sparse, const yoke_sparse_product *product,
                                  yoke_sparse_matrix **out_matrix) {
  if (!out_matrix)
    return SPARSE_INVALID("out_matrix is NULL");
  *out_matrix = NULL;
  yk_pairs pairs;
  YK_TRY(yk_pairs_check(sparse, product, &pairs));
  yoke_sparse_pattern pattern = pairs.a->pattern;
  pattern.block_columns = pairs.b->pattern.block_columns;
  pattern.column_sizes = pairs.b->pattern.column_sizes;
  outline self = {.b_columns = pairs.b->pattern.columns,
                  .is_reached = calloc((size_t)pattern.block_columns + 1, sizeof(bool)),
                  .row_starts = calloc((size_t)pattern.block_rows + 1, sizeof(size_t))};
  yoke_status status =
      self.is_reached && self.row_starts ? yk_pairs_read_norms(&pairs) : YK_OUT_OF_MEMORY();
  for (size_t row = 0; row < pattern.block_rows && status == YOKE_OK; row++)
    status = outline_row(&self, &pairs, row);
  pattern.row_starts = self.row_starts;
  pattern.columns = self.columns;
  if (status == YOKE_OK)
    status = yk_sparse_matrix_create(sparse, &pattern, out_matrix);
  free(self.is_reached);
  free(self.row_starts);
  free(self.columns);
  yk_pairs_free(&pairs);
  return status;
}

yoke_status yoke_sparse_matrix_create_product(yoke_sparse *sparse,
                                              const yoke_sparse_product *product,
                                              yoke_sparse_matrix **out_matrix) {
  return yk_sparse_name_call(__func__, create_product(sparse, product, out_matrix));
}
