// Bad input is refused with its cause, adds no node, and stays with the graph.
#include "tests/sparse/fixture.h"

#include <math.h>

static rig self;

static void open_rig(void) {
  self = rig_open((yoke_runtime_options){.devices = "portable"}, YOKE_BLAS_AUTO, YOKE_F64);
}

static void close_rig(void) {
  rig_close(&self);
}

TestSuite(errors, .init = open_rig, .fini = close_rig);

static void expect_refusal(yoke_status status, const char *text) {
  FAILS(status, YOKE_ERROR_INVALID, text);
  cr_assert_eq(yoke_graph_node_count(self.graph), 0);
  FAILS(yoke_graph_run(self.graph), YOKE_ERROR_INVALID, text);
  yoke_graph_clear_error(self.graph);
}

// Spoils one field of a copy of `good`.
#define REFUSE_STACK(change, text)                                                                 \
  do {                                                                                             \
    yoke_stack bad = good;                                                                         \
    (change);                                                                                      \
    expect_refusal(yoke_sparse_stack(self.sparse, self.graph, &bad), text);                        \
  } while (0)
#define TRIPLES(...) ((const yoke_triple[]){{0, 0, 0}, {__VA_ARGS__}})

Test(errors, a_stack_is_checked_to_its_last_triple) {
  yoke_stack good = {sizeof good, YOKE_F64, 2, 3, 4, .triples = TRIPLES(92, 88, 94), 2};
  OK(yoke_buffer_create(self.runtime, 100 * sizeof(double), NULL, &good.a));
  OK(yoke_buffer_create(self.runtime, 100 * sizeof(double), NULL, &good.c));
  good.b = good.a;
  REFUSE_STACK(bad.triples = TRIPLES(93, 0, 0), "triple 1 is out of range: its block of A");
  REFUSE_STACK(bad.triples = TRIPLES(0, 89, 0), "block of B has 12 elements from index 89");
  REFUSE_STACK(bad.triples = TRIPLES(0, 0, 95), "block of C");
  REFUSE_STACK(bad.triples = TRIPLES(SIZE_MAX - 1, 0, 0), "block of A");
  REFUSE_STACK(bad.triples = TRIPLES(0, 0, 5), "triples 0 and 1 overlap");
  REFUSE_STACK(bad.triples = NULL, "triples are NULL");
  REFUSE_STACK(bad.count = SIZE_MAX, "over the limit");
  REFUSE_STACK(bad.m = 0, "from 1 to 80");
  REFUSE_STACK(bad.k = 81, "2, 3 and 81");
  REFUSE_STACK(bad.precision = 0, "precision");
  REFUSE_STACK(bad.c = bad.a, "also an operand");
  REFUSE_STACK(bad.b = NULL, "buffer B is NULL");
  REFUSE_STACK(bad.struct_size = 8, "struct_size is 8");
  expect_refusal(yoke_sparse_stack(self.sparse, self.graph, NULL), "the stack is NULL");
  expect_refusal(yoke_sparse_stack(NULL, self.graph, &good), "yoke_sparse_stack: the handle");
  FAILS(yoke_sparse_stack(self.sparse, NULL, &good), YOKE_ERROR_INVALID, "the graph is NULL");
  OK(yoke_sparse_stack(self.sparse, self.graph,
                       &(yoke_stack){0, YOKE_F64, 2, 3, 4, good.a, good.b, .c = good.c}));
  OK(yoke_sparse_stack(self.sparse, self.graph, &good));
  cr_expect_eq(yoke_graph_node_count(self.graph), 1);
  yoke_buffer_release(good.a);
  yoke_buffer_release(good.c);
}

#define REFUSE_PATTERN(change, text)                                                               \
  do {                                                                                             \
    yoke_sparse_pattern bad = good;                                                                \
    (change);                                                                                      \
    FAILS(yoke_sparse_matrix_create(self.sparse, &bad, &matrix), YOKE_ERROR_INVALID, text);        \
    cr_assert_null(matrix);                                                                        \
  } while (0)
#define LIST(type, ...) ((const type[]){__VA_ARGS__})

Test(errors, a_pattern_is_checked) {
  const yoke_sparse_pattern good = {.precision = YOKE_F32,
                                    .block_rows = 2,
                                    .block_columns = 3,
                                    .row_sizes = LIST(uint32_t, 80, 2),
                                    .column_sizes = LIST(uint32_t, 1, 3, 5),
                                    .row_starts = LIST(size_t, 0, 2, 3),
                                    .columns = LIST(uint32_t, 0, 2, 1)};
  yoke_sparse_matrix *matrix;
  OK(yoke_sparse_matrix_create(self.sparse, &good, &matrix));
  cr_expect_arr_eq(yoke_sparse_matrix_offsets(matrix), LIST(size_t, 0, 80, 480, 486),
                   4 * sizeof(size_t));
  yoke_sparse_matrix_retain(matrix);
  yoke_sparse_matrix_release(matrix);
  cr_expect_eq(yoke_buffer_size(yoke_sparse_matrix_buffer(matrix)), 486 * sizeof(float));
  yoke_sparse_matrix_release(matrix);
  REFUSE_PATTERN(bad.row_sizes = LIST(uint32_t, 80, 81), "block row 1 has size 81");
  REFUSE_PATTERN(bad.column_sizes = LIST(uint32_t, 0, 1, 1), "block column 0 has size 0");
  REFUSE_PATTERN(bad.row_sizes = NULL, "row_sizes is NULL");
  REFUSE_PATTERN(bad.row_starts = LIST(size_t, 1, 2, 3), "start with 0");
  REFUSE_PATTERN(bad.row_starts = LIST(size_t, 0, 2, 1), "block row 1 goes from block 2 up to 1");
  REFUSE_PATTERN(bad.row_starts = LIST(size_t, 0, 99, 99), "room for 3");
  REFUSE_PATTERN(bad.columns = LIST(uint32_t, 0, 2, 3), "block (1, 3) is out of range");
  REFUSE_PATTERN(bad.columns = LIST(uint32_t, 2, 2, 1), "must rise");
  REFUSE_PATTERN(bad.columns = NULL, "columns is NULL");
  REFUSE_PATTERN(bad.precision = 7, "precision");
  FAILS(yoke_sparse_matrix_pattern(matrix, &(yoke_sparse_pattern){0}), YOKE_ERROR_INVALID,
        "the matrix is NULL");
}

#define PRODUCT(a, b, threshold) (&(yoke_sparse_product){0, a, b, threshold})

static void refuse_product(const yoke_sparse_matrix *a, const yoke_sparse_matrix *b,
                           yoke_sparse_matrix *c, double threshold, const char *text) {
  expect_refusal(yoke_sparse_multiply(self.sparse, self.graph, 1, PRODUCT(a, b, threshold), 0, c),
                 text);
}

Test(errors, matrices_must_agree) {
  const blocking two = {2, {4, 5}}, other_two = {2, {4, 6}}, three = {3, {4, 5, 6}};
  rig single = self, foreign = rig_open((yoke_runtime_options){.devices = "portable"}, 0, YOKE_F64);
  single.precision = YOKE_F32;
  yoke_sparse_matrix *all[] = {
      matrix_random(&self, &two, &two, 100),   matrix_random(&self, &two, &two, 100),
      matrix_random(&self, &two, &three, 100), matrix_random(&self, &other_two, &two, 100),
      matrix_random(&single, &two, &two, 100), matrix_random(&foreign, &two, &two, 100)};
  yoke_sparse_matrix *a = all[0], *c = all[1], *wide = all[2], *uneven = all[3], *product;
  refuse_product(wide, a, c, 0, "A's block columns number 3, and B's block rows 2");
  refuse_product(a, uneven, c, 0, "number 1 of A's block columns has size 5, and that of B's");
  refuse_product(uneven, a, c, 0, "C's block rows");
  refuse_product(a, wide, c, 0, "C's block columns");
  refuse_product(a, c, c, 0, "C is also an operand");
  refuse_product(a, all[4], c, 0, "A and B differ in precision");
  refuse_product(a, a, all[4], 0, "C differs");
  refuse_product(all[5], a, c, 0, "another runtime");
  refuse_product(a, a, all[5], 0, "another runtime");
  refuse_product(a, a, c, -1, "the threshold is -1");
  refuse_product(a, a, c, NAN, "the threshold");
  refuse_product(a, NULL, c, 0, "B is NULL");
  expect_refusal(yoke_sparse_multiply(self.sparse, self.graph, 1, NULL, 0, c), "product is NULL");
  FAILS(yoke_sparse_matrix_create_product(self.sparse, PRODUCT(wide, a, 0), &product),
        YOKE_ERROR_INVALID, "the shapes disagree");
  refuse_product(a, a, product, 0, "C is NULL (yoke_sparse_matrix_create_product: the shapes");
  for (size_t i = 0; i < sizeof all / sizeof *all; i++)
    yoke_sparse_matrix_release(all[i]);
  rig_close(&foreign);
}

// A column times a row, each of 65,536 blocks.
Test(errors, too_many_products_are_refused_before_they_are_listed) {
  enum {
    SIDE = 1 << 16
  };
  static uint32_t ones[SIDE], zeros[SIDE], rising[SIDE];
  static size_t starts[SIDE + 1];
  for (uint32_t i = 0; i < SIDE; i++) {
    ones[i] = 1;
    rising[i] = i;
    starts[i + 1] = i + 1;
  }
  const yoke_sparse_pattern column = {0, YOKE_F32, SIDE, 1, ones, ones, starts, zeros};
  const yoke_sparse_pattern row = {0, YOKE_F32, 1, SIDE, ones, ones, LIST(size_t, 0, SIDE), rising};
  yoke_sparse_matrix *a, *b, *c;
  OK(yoke_sparse_matrix_create(self.sparse, &column, &a));
  OK(yoke_sparse_matrix_create(self.sparse, &row, &b));
  FAILS(yoke_sparse_matrix_create_product(self.sparse, PRODUCT(a, b, 0), &c), YOKE_ERROR_INVALID,
        "4294967296 products of blocks are over the limit");
  yoke_sparse_matrix_release(a);
  yoke_sparse_matrix_release(b);
}

Test(errors, a_family_needs_its_device) {
  yoke_sparse *sparse;
  FAILS(yoke_sparse_create(self.runtime, &(yoke_sparse_options){.family = YOKE_BLAS_PTX}, &sparse),
        YOKE_ERROR_NO_DEVICE, "YOKE_BLAS_PTX");
  cr_assert_null(sparse);
  FAILS(yoke_sparse_create(self.runtime, &(yoke_sparse_options){.family = 9}, &sparse),
        YOKE_ERROR_INVALID, "9 is not a family");
}

// Recording builds nothing, so this takes the host's code through the sanitizers cheaply.
Test(recording, cuts_a_product_to_fit_a_small_device) {
  rig small = rig_open((yoke_runtime_options){.devices = "portable/2", .memory_limit = 256 << 10},
                       YOKE_BLAS_AUTO, YOKE_F32);
  const blocking side = blocking_random(40, LIST(uint32_t, 5, 13, 80, 0));
  yoke_sparse_matrix *a = matrix_random(&small, &side, &side, 80), *c;
  OK(yoke_sparse_matrix_create_product(small.sparse, PRODUCT(a, a, 20), &c));
  OK(yoke_sparse_multiply(small.sparse, small.graph, 1, PRODUCT(a, a, 30), 0, c));
  const size_t panels = yoke_buffer_size(yoke_sparse_matrix_buffer(c)) / (64 << 10);
  cr_expect_gt(yoke_graph_node_count(small.graph), panels);
  yoke_sparse_matrix_release(a);
  yoke_sparse_matrix_release(c);
  rig_close(&small);
}

Test(recording, f64_needs_a_device_that_has_it) {
  rig weak = rig_open((yoke_runtime_options){.devices = "rusticl"}, YOKE_BLAS_AUTO, YOKE_F64);
  const blocking side = {1, {2}};
  yoke_sparse_matrix *a = matrix_random(&weak, &side, &side, 100);
  yoke_sparse_matrix *c = matrix_random(&weak, &side, &side, 100);
  FAILS(yoke_sparse_multiply(weak.sparse, weak.graph, 1, PRODUCT(a, a, 0), 0, c),
        YOKE_ERROR_NO_DEVICE, "double precision");
  yoke_sparse_matrix_release(a);
  yoke_sparse_matrix_release(c);
  rig_close(&weak);
}
