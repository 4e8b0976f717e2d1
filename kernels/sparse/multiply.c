// The product of two block-sparse matrices. A first pass over the pairs of blocks chooses the
// kernels, and a second hands each block of C with its products to the batch.
#include "kernels/sparse/batch.h"
#include "kernels/sparse/pairs.h"
#include "kernels/sparse/variants.h"

#include <stdlib.h>

// A kernel takes about a second to build, so only the commonest shapes get their own. The others
// share the kernel of the first of these sizes that covers their block of C.
static const uint8_t GENERAL_SIZES[] = {16, 32, 48, YOKE_MAX_BLOCK_SIZE};
enum {
  GENERAL_KERNELS = sizeof GENERAL_SIZES,
  EXACT_KERNELS = 32,
  EXACT_PRODUCTS = 1024, // The fewest for an exact kernel.
  SIZES = YOKE_MAX_BLOCK_SIZE + 1
};

typedef struct multiplier {
  yk_pairs pairs;
  const yoke_sparse_matrix *c;
  yk_sparse_batch batch;
  bool has_target[SIZES][SIZES];              // Whether `counts` may have any for this m and n.
  uint32_t counts[SIZES][SIZES][SIZES];       // Of the products of each m, n and k.
  uint8_t exact_kernels[SIZES][SIZES][SIZES]; // 0 for none.

  // The current block row.
  uint32_t m;
  uint32_t *places; // For each block column, which of the row's blocks C has there, from 1.
  yk_products products;
} multiplier;

static void visit_row(multiplier *self, size_t row, yk_pair_visitor *visitor) {
  const yoke_sparse_pattern *c = &self->c->pattern;
  const uint32_t *columns = c->columns + c->row_starts[row];
  const uint32_t count = (uint32_t)(c->row_starts[row + 1] - c->row_starts[row]);
  self->m = c->row_sizes[row];
  for (uint32_t i = 0; i < count; i++)
    self->places[columns[i]] = i + 1;
  if (self->batch.alpha != 0)
    yk_pairs_visit(&self->pairs, row, visitor, self);
  for (uint32_t i = 0; i < count; i++)
    self->places[columns[i]] = 0;
}

static yk_stack_shape shape_of(const multiplier *self, size_t left, size_t right) {
  const yoke_sparse_pattern *a = &self->pairs.a->pattern, *b = &self->pairs.b->pattern;
  return (yk_stack_shape){(uint8_t)self->m, (uint8_t)b->column_sizes[b->columns[right]],
                          (uint8_t)a->column_sizes[a->columns[left]], true};
}

static void count_pair(void *state, size_t left, size_t right) {
  multiplier *self = state;
  const yk_stack_shape shape = shape_of(self, left, right);
  self->has_target[shape.m][shape.n] = true;
  self->counts[shape.m][shape.n][shape.k] +=
      self->places[self->pairs.b->pattern.columns[right]] != 0;
}

typedef struct ranked_shape {
  yk_stack_shape shape;
  uint32_t count;
} ranked_shape;

// Keeps `ranks` in falling order.
static void rank(ranked_shape ranks[EXACT_KERNELS], ranked_shape added) {
  for (size_t i = EXACT_KERNELS; i-- > 0 && ranks[i].count < added.count;) {
    if (i + 1 < EXACT_KERNELS)
      ranks[i + 1] = ranks[i];
    ranks[i] = added;
  }
}

// Returns the arithmetic operations of all the products.
static double rank_shapes(const multiplier *self, ranked_shape ranks[EXACT_KERNELS]) {
  double work = 0;
  for (int m = 1; m < SIZES; m++) {
    for (int n = 1; n < SIZES; n++) {
      for (int k = 1; k < SIZES && self->has_target[m][n]; k++) {
        const uint32_t count = self->counts[m][n][k];
        work += 2.0 * m * n * k * count;
        if (count >= EXACT_PRODUCTS)
          rank(ranks, (ranked_shape){{m, n, k, true}, count});
      }
    }
  }
  return work;
}

// Starts the batch and gives it its kernels, the general ones first. Those not used are not built.
static yoke_status choose_kernels(multiplier *self) {
  ranked_shape ranks[EXACT_KERNELS] = {0};
  yk_sparse_batch *batch = &self->batch;
  YK_TRY(yk_sparse_batch_start(batch, rank_shapes(self, ranks)));
  for (size_t i = 0; i < GENERAL_KERNELS; i++) {
    const yk_stack_shape shape = {GENERAL_SIZES[i], GENERAL_SIZES[i], YOKE_MAX_BLOCK_SIZE, false};
    YK_TRY(yk_sparse_kernel(batch->sparse, batch->precision, shape, &batch->kernels[i]));
  }
  for (size_t i = 0; i < EXACT_KERNELS && ranks[i].count; i++) {
    const yk_stack_shape shape = ranks[i].shape;
    const uint8_t index = self->exact_kernels[shape.m][shape.n][shape.k] = GENERAL_KERNELS + i;
    YK_TRY(yk_sparse_kernel(batch->sparse, batch->precision, shape, &batch->kernels[index]));
  }
  return YOKE_OK;
}

static uint8_t kernel_for(const multiplier *self, yk_stack_shape shape) {
  uint8_t index = self->exact_kernels[shape.m][shape.n][shape.k];
  if (index == 0)
    while (GENERAL_SIZES[index] < YK_MAX(shape.m, shape.n))
      index++;
  return index;
}

static void list_pair(void *state, size_t left, size_t right) {
  multiplier *self = state;
  const uint32_t place = self->places[self->pairs.b->pattern.columns[right]];
  const yk_stack_shape shape = shape_of(self, left, right);
  if (place)
    self->products.items[self->products.count++] = (yk_product){.key = place - 1,
                                                                .a = self->pairs.a->offsets[left],
                                                                .b = self->pairs.b->offsets[right],
                                                                .k = shape.k,
                                                                .kernel = kernel_for(self, shape)};
}

static yoke_status add_row(multiplier *self, size_t row) {
  const yoke_sparse_pattern *c = &self->c->pattern;
  yk_products *list = &self->products;
  list->count = 0;
  YK_TRY(yk_products_reserve(list, yk_pairs_in_row(&self->pairs, row)));
  visit_row(self, row, list_pair);
  yk_products_sort(list);
  for (size_t block = c->row_starts[row], end = 0; block < c->row_starts[row + 1]; block++) {
    const yk_target target = {self->c->offsets[block], (uint8_t)self->m,
                              .n = (uint8_t)c->column_sizes[c->columns[block]]};
    const size_t first = end;
    while (end < list->count && list->items[end].key == block - c->row_starts[row])
      end++;
    if (end > first) {
      YK_TRY(yk_sparse_batch_add(&self->batch, target, list->items + first, end - first));
    } else if (self->batch.beta != 1) {
      const yk_product stand_in = {.kernel =
                                       kernel_for(self, (yk_stack_shape){target.m, .n = target.n})};
      YK_TRY(yk_sparse_batch_add(&self->batch, target, &stand_in, 1));
    }
  }
  return YOKE_OK;
}

static yoke_status add_rows(multiplier *self) {
  const yoke_sparse_pattern *c = &self->c->pattern;
  self->places = calloc((size_t)c->block_columns + 1, sizeof *self->places);
  if (!self->places)
    return YK_OUT_OF_MEMORY();
  if (self->batch.alpha != 0)
    YK_TRY(yk_pairs_read_norms(&self->pairs));
  for (size_t row = 0; row < c->block_rows; row++)
    visit_row(self, row, count_pair);
  YK_TRY(choose_kernels(self));
  for (size_t row = 0; row < c->block_rows; row++)
    YK_TRY(add_row(self, row));
  return YOKE_OK;
}

static yoke_status check_result(const yk_pairs *pairs, const yoke_sparse_matrix *c) {
  if (!c)
    return SPARSE_NULL("C");
  if (c == pairs->a || c == pairs->b)
    return SPARSE_INVALID("C is also an operand");
  if (c->runtime != pairs->a->runtime)
    return SPARSE_INVALID("C belongs to another runtime");
  if (c->pattern.precision != pairs->a->pattern.precision)
    return SPARSE_INVALID("C differs from A and B in precision");
  YK_TRY(yk_blockings_agree(YK_ROWS_OF("A", pairs->a), YK_ROWS_OF("C", c)));
  return yk_blockings_agree(YK_COLUMNS_OF("B", pairs->b), YK_COLUMNS_OF("C", c));
}

static yk_operand operand_of(const yoke_sparse_matrix *matrix) {
  return (yk_operand){matrix->buffer, matrix->offsets[matrix->block_count],
                      .largest_block = matrix->largest_block};
}

static yoke_status record(yoke_sparse *sparse, yoke_graph *graph, double alpha,
                          const yoke_sparse_product *product, double beta, yoke_sparse_matrix *c) {
  if (!graph)
    return SPARSE_NULL("the graph");
  yk_pairs pairs;
  YK_TRY(yk_pairs_check(sparse, product, &pairs));
  YK_TRY(check_result(&pairs, c));
  multiplier *self = calloc(1, sizeof *self);
  if (!self)
    return YK_OUT_OF_MEMORY();
  self->pairs = pairs;
  self->c = c;
  self->batch = (yk_sparse_batch){.sparse = sparse,
                                  .graph = graph,
                                  .precision = c->pattern.precision,
                                  .alpha = alpha,
                                  .beta = beta,
                                  .a = operand_of(pairs.a),
                                  .b = operand_of(pairs.b),
                                  .c = c->buffer};
  const yoke_status status = yk_sparse_batch_finish(&self->batch, add_rows(self));
  yk_pairs_free(&self->pairs);
  yk_products_free(&self->products);
  free(self->places);
  free(self);
  return status;
}

yoke_status yoke_sparse_multiply(yoke_sparse *sparse, yoke_graph *graph, double alpha,
                                 const yoke_sparse_product *product, double beta,
                                 yoke_sparse_matrix *c) {
  const yoke_status status = record(sparse, graph, alpha, product, beta, c);
  return yoke_graph_keep_error(graph, yk_sparse_name_call(__func__, status));
}
