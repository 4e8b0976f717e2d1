#include "tests/sparse/fixture.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

rig rig_open(yoke_runtime_options options, yoke_blas_family family, yoke_precision precision) {
  rig self = {.precision = precision};
  options.cache_path = "off";
  load_drivers_for(options.devices);
  yoke_runtime_create(&options, &self.runtime);
  if (!self.runtime && !strstr(options.devices, "portable"))
    cr_skip_test("there is no device '%s'", options.devices);
  OK(yoke_sparse_create(self.runtime, &(yoke_sparse_options){.family = family}, &self.sparse));
  OK(yoke_graph_create(self.runtime, &self.graph));
  return self;
}

// The handle goes first: the graph's nodes must not need it.
void rig_close(rig *self) {
  yoke_sparse_release(self->sparse);
  yoke_runtime_release(self->runtime);
  yoke_graph_release(self->graph);
}

size_t rig_run(rig *self) {
  const size_t nodes = yoke_graph_node_count(self->graph);
  OK(yoke_graph_run(self->graph));
  yoke_graph_release(self->graph);
  OK(yoke_graph_create(self->runtime, &self->graph));
  return nodes;
}

uint32_t pick(size_t limit) {
  static unsigned seed = 23;
  return (uint32_t)((size_t)rand_r(&seed) % limit);
}

static void *allocate(size_t count, size_t size) {
  void *array = calloc(count + 1, size);
  if (!array)
    abort();
  return array;
}

static size_t element_bytes(const rig *self) {
  return self->precision == YOKE_F64 ? sizeof(double) : sizeof(float);
}

// ---- Images ------------------------------------------------------------------------------------

static image image_create(size_t count) {
  long double *values = allocate(2 * count, sizeof *values);
  return (image){count, values, values + count};
}

// Dividing by an odd number fills the significand.
image image_random(size_t count) {
  image contents = image_create(count);
  for (size_t i = 0; i < count; i++)
    contents.values[i] = (long double)pick(2000003) / 1000001 - 1;
  return contents;
}

image image_read(const rig *self, yoke_buffer *buffer) {
  image contents = image_create(yoke_buffer_size(buffer) / element_bytes(self));
  void *data;
  OK(yoke_host_acquire(buffer, yoke_all(), YOKE_READ, &data));
  for (size_t i = 0; i < contents.count; i++) {
    contents.values[i] = self->precision == YOKE_F64 ? ((double *)data)[i] : ((float *)data)[i];
    contents.bounds[i] = fabsl(contents.values[i]);
  }
  OK(yoke_host_release(buffer, yoke_all(), YOKE_READ));
  return contents;
}

void image_free(image *contents) {
  free(contents->values);
}

void image_write(const rig *self, image *contents, yoke_buffer *buffer) {
  void *data;
  OK(yoke_host_acquire(buffer, yoke_all(), YOKE_READ_WRITE, &data));
  for (size_t i = 0; i < contents->count; i++) {
    long double *value = &contents->values[i];
    if (self->precision == YOKE_F64)
      *value = ((double *)data)[i] = (double)*value;
    else
      *value = ((float *)data)[i] = (float)*value;
    contents->bounds[i] = fabsl(*value);
  }
  OK(yoke_host_release(buffer, yoke_all(), YOKE_READ_WRITE));
}

void image_add_product(image *c, const image *a, const image *b, yoke_triple triple,
                       const uint32_t mnk[3], double alpha) {
  const size_t m = mnk[0], n = mnk[1], k = mnk[2];
  for (size_t i = 0; i < m * n; i++) {
    const long double *row = a->values + triple.a + i % m;
    const long double *column = b->values + triple.b + i / m * k;
    long double sum = 0, bound = 0;
    for (size_t step = 0; step < k; step++) {
      sum += row[step * m] * column[step];
      bound += fabsl(row[step * m] * column[step]);
    }
    c->values[triple.c + i] += alpha * sum;
    c->bounds[triple.c + i] += fabs(alpha) * bound;
  }
}

// Random terms leave an error of about one rounding of their bound, however many there are.
void image_expect(const rig *self, const image *expected, yoke_buffer *buffer, const char *what) {
  const double tolerance = 8 * (self->precision == YOKE_F64 ? DBL_EPSILON : FLT_EPSILON);
  image given = image_read(self, buffer);
  size_t i = 0;
  while (i < expected->count &&
         (isnan(expected->values[i])
              ? isnan(given.values[i])
              : fabsl(given.values[i] - expected->values[i]) <= tolerance * expected->bounds[i]))
    i++;
  cr_assert_eq(i, expected->count, "%s: element %zu is %.17Lg, not %.17Lg", what, i,
               given.values[i], expected->values[i]);
  image_free(&given);
}

// ---- Stacks ------------------------------------------------------------------------------------

// Between two blocks is a NaN, which spoils any result that it gets into.
static image create_blocks(const rig *self, size_t count, size_t size, yoke_buffer **out_buffer) {
  image contents = image_random(count * (size + 1) - 1);
  for (size_t gap = size; gap < contents.count; gap += size + 1)
    contents.values[gap] = NAN;
  OK(yoke_buffer_create(self->runtime, contents.count * element_bytes(self), NULL, out_buffer));
  image_write(self, &contents, *out_buffer);
  return contents;
}

size_t check_stack(rig *self, const uint32_t mnk[3], size_t targets, size_t count) {
  const size_t m = mnk[0], n = mnk[1], k = mnk[2], operands = targets + 19;
  yoke_triple *triples = allocate(count, sizeof *triples);
  yoke_stack stack = {0, self->precision, mnk[0], mnk[1], mnk[2], .triples = triples, count};
  image a = create_blocks(self, operands, m * k, &stack.a);
  image b = create_blocks(self, operands, k * n, &stack.b);
  image c = create_blocks(self, targets, m * n, &stack.c);
  for (size_t i = 0; i < count; i++)
    triples[i] = (yoke_triple){pick(operands) * (m * k + 1), pick(operands) * (k * n + 1),
                               pick(targets) * (m * n + 1)};
  triples[0] = (yoke_triple){a.count - m * k, b.count - k * n, c.count - m * n};
  triples[count - 1] = (yoke_triple){0, 0, 0};
  for (size_t i = 0; i < count; i++)
    image_add_product(&c, &a, &b, triples[i], mnk, 1);
  OK(yoke_sparse_stack(self->sparse, self->graph, &stack));
  free(triples);
  const size_t nodes = rig_run(self);

  char what[48];
  snprintf(what, sizeof what, "a stack of %zu x %zu x %zu", m, n, k);
  image_expect(self, &c, stack.c, what);
  image_free(&a);
  image_free(&b);
  image_free(&c);
  yoke_buffer_release(stack.a);
  yoke_buffer_release(stack.b);
  yoke_buffer_release(stack.c);
  return nodes;
}

// ---- Matrices ----------------------------------------------------------------------------------

blocking blocking_random(uint32_t count, const uint32_t *choices) {
  blocking side = {.count = count};
  size_t choice_count = 1;
  while (choices[choice_count])
    choice_count++;
  for (uint32_t i = 0; i < count; i++)
    side.sizes[i] = choices[i < choice_count ? i : pick(choice_count)];
  return side;
}

yoke_sparse_matrix *matrix_random(const rig *self, const blocking *rows, const blocking *columns,
                                  uint32_t percent) {
  size_t starts[MOST_BLOCK_ROWS + 1] = {0}, count = 0;
  uint32_t indices[MOST_BLOCK_ROWS * MOST_BLOCK_ROWS];
  for (uint32_t row = 0; row < rows->count; starts[++row] = count)
    for (uint32_t column = 0; column < columns->count; column++)
      if (pick(100) < percent)
        indices[count++] = column;
  const yoke_sparse_pattern pattern = {0,           self->precision, rows->count, columns->count,
                                       rows->sizes, columns->sizes,  starts,      indices};
  yoke_sparse_matrix *matrix;
  OK(yoke_sparse_matrix_create(self->sparse, &pattern, &matrix));
  image contents = image_random(yoke_sparse_matrix_offsets(matrix)[count]);
  image_write(self, &contents, yoke_sparse_matrix_buffer(matrix));
  image_free(&contents);
  return matrix;
}

static yoke_sparse_pattern pattern_of(const yoke_sparse_matrix *matrix) {
  yoke_sparse_pattern pattern = {.struct_size = sizeof pattern};
  OK(yoke_sparse_matrix_pattern(matrix, &pattern));
  return pattern;
}

// The index of the block's first element, or SIZE_MAX if the matrix lacks it.
static size_t find_block(const yoke_sparse_matrix *matrix, uint32_t row, uint32_t column) {
  const yoke_sparse_pattern pattern = pattern_of(matrix);
  for (size_t i = pattern.row_starts[row]; i < pattern.row_starts[row + 1]; i++)
    if (pattern.columns[i] == column)
      return yoke_sparse_matrix_offsets(matrix)[i];
  return SIZE_MAX;
}

static long double norm(const image *contents, size_t offset, size_t size) {
  long double squares = 0;
  for (size_t i = offset; i < offset + size; i++)
    squares += contents->values[i] * contents->values[i];
  return sqrtl(squares);
}

// `call->a` and `call->b` hold `a` and `b`. Returns whether the threshold keeps any product.
static bool add_block(const multiplication *call, const image *a, const image *b, image *c,
                      uint32_t row, uint32_t column) {
  const yoke_sparse_pattern right = pattern_of(call->b);
  bool is_reached = false;
  for (uint32_t inner = 0; inner < right.block_rows; inner++) {
    const yoke_triple triple = {find_block(call->a, row, inner), find_block(call->b, inner, column),
                                find_block(call->c, row, column)};
    const uint32_t m = pattern_of(call->a).row_sizes[row];
    const uint32_t n = right.column_sizes[column], k = right.row_sizes[inner];
    if (triple.a == SIZE_MAX || triple.b == SIZE_MAX ||
        norm(a, triple.a, (size_t)m * k) * norm(b, triple.b, (size_t)k * n) < call->threshold)
      continue;
    is_reached = true;
    if (triple.c != SIZE_MAX && call->alpha != 0)
      image_add_product(c, a, b, triple, (const uint32_t[]){m, n, k}, call->alpha);
  }
  return is_reached;
}

size_t check_multiply(rig *self, multiplication call) {
  const bool creates = !call.c;
  const yoke_sparse_product product = {sizeof product, call.a, call.b, call.threshold};
  if (creates)
    OK(yoke_sparse_matrix_create_product(self->sparse, &product, &call.c));
  yoke_buffer *result = yoke_sparse_matrix_buffer(call.c);
  const yoke_sparse_pattern pattern = pattern_of(call.c);
  image a = image_read(self, yoke_sparse_matrix_buffer(call.a));
  image b = image_read(self, yoke_sparse_matrix_buffer(call.b)), c = image_read(self, result);
  c.count = yoke_sparse_matrix_offsets(call.c)[pattern.row_starts[pattern.block_rows]];
  for (size_t i = 0; i < c.count && call.beta == 0; i++)
    c.values[i] = NAN;
  image_write(self, &c, result);
  for (size_t i = 0; i < c.count; i++) {
    c.values[i] = call.beta == 0 ? 0 : call.beta * c.values[i];
    c.bounds[i] = fabsl(c.values[i]);
  }
  for (uint32_t row = 0; row < pattern.block_rows; row++) {
    for (uint32_t column = 0; column < pattern.block_columns; column++) {
      const bool is_reached = add_block(&call, &a, &b, &c, row, column);
      if (creates && is_reached != (find_block(call.c, row, column) != SIZE_MAX))
        cr_assert_fail("the product's pattern is wrong at block (%u, %u)", row, column);
    }
  }
  OK(yoke_sparse_multiply(self->sparse, self->graph, call.alpha, &product, call.beta, call.c));
  const size_t nodes = rig_run(self);
  image_expect(self, &c, result, "a product of matrices");
  image_free(&a);
  image_free(&b);
  image_free(&c);
  if (creates)
    yoke_sparse_matrix_release(call.c);
  return nodes;
}

size_t check_matrices(rig *self, uint32_t side, const uint32_t *choices) {
  const blocking rows = blocking_random(side, choices), inner = blocking_random(side + 2, choices);
  const blocking columns = blocking_random(side + 1, choices);
  yoke_sparse_matrix *a = matrix_random(self, &rows, &inner, 50);
  yoke_sparse_matrix *b = matrix_random(self, &inner, &columns, 50);
  yoke_sparse_matrix *c = matrix_random(self, &rows, &columns, 70);
  // A block's norm is about the root of a third of its area, so this drops a good share.
  const double threshold = rows.sizes[0] * inner.sizes[1] / 3.0;
  const size_t nodes = check_multiply(self, (multiplication){1, a, b, 0, NULL, 0});
  check_multiply(self, (multiplication){-0.75, a, b, 1, NULL, threshold});
  check_multiply(self, (multiplication){2, a, b, -0.5, c, threshold});
  check_multiply(self, (multiplication){1, a, b, 0, c, threshold});
  yoke_sparse_matrix_release(a);
  yoke_sparse_matrix_release(b);
  yoke_sparse_matrix_release(c);
  return nodes;
}
