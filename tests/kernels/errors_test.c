// Bad input is refused with its cause, before any node is added.
#include "tests/kernels/fixture.h"

#include <criterion/criterion.h>
#include <string.h>

static fixture self;
static yoke_matrix all;     // 100 × 100
static yoke_matrix a, b, c; // 10 × 10, and apart

static void open_matrices(void) {
  self = fixture_open((yoke_runtime_options){.devices = "portable"}, YOKE_BLAS_AUTO, YOKE_F64);
  all = yoke_matrix_of(NULL, YOKE_F64, 100, 100);
  ASSERT_OK(yoke_buffer_create(self.runtime, sizeof(double) * 100 * 100, NULL, &all.buffer));
  a = yoke_matrix_part(all, 0, 0, 10, 10);
  b = yoke_matrix_part(all, 10, 0, 10, 10);
  c = yoke_matrix_part(all, 20, 0, 10, 10);
}

static void close_matrices(void) {
  yoke_buffer_release(all.buffer);
  fixture_close(&self);
}

TestSuite(errors, .init = open_matrices, .fini = close_matrices);

static void expect_message(const char *cause) {
  cr_expect_not_null(strstr(yoke_last_error(), cause), "\"%s\" lacks \"%s\"", yoke_last_error(),
                     cause);
}

// The call failed, added nothing, and left its error in the graph.
static void expect_refusal(yoke_status status, const char *cause) {
  cr_expect_eq(status, YOKE_ERROR_INVALID, "%s", cause);
  expect_message(cause);
  cr_expect_eq(yoke_graph_node_count(self.graph), 0);
  yoke_fail(YOKE_ERROR_HOST, "another message");
  cr_expect_eq(yoke_graph_run(self.graph), YOKE_ERROR_INVALID);
  expect_message(cause);
  yoke_graph_clear_error(self.graph);
}

static yoke_status multiply(yoke_matrix left, yoke_matrix right, yoke_matrix result) {
  return yoke_blas_gemm(self.blas, self.graph, YOKE_NO_TRANSPOSE, YOKE_NO_TRANSPOSE, 1, left, right,
                        1, result);
}

Test(errors, shapes_must_agree) {
  const yoke_matrix low = yoke_matrix_part(a, 0, 0, 9, 10), thin = yoke_matrix_part(a, 0, 0, 10, 9);
  expect_refusal(multiply(low, b, c), "op(A) is 9 x 10");
  expect_refusal(multiply(thin, b, c), "op(A) is 10 x 9");
  expect_refusal(multiply(b, thin, c), "op(B) is 10 x 9");
  expect_refusal(yoke_blas_gemmt(self.blas, self.graph, YOKE_UPPER, 0, 0, 1, b, thin, 1, c),
                 "op(B) is 10 x 9");
  expect_refusal(yoke_blas_syrk(self.blas, self.graph, YOKE_LOWER, YOKE_TRANSPOSE, 1, thin, 1, c),
                 "op(A) is 9 x 10");
  expect_refusal(yoke_blas_syrk(self.blas, self.graph, YOKE_LOWER, YOKE_TRANSPOSE, 1, b, 1, thin),
                 "C is 10 x 9, not square");
  expect_refusal(yoke_blas_trsm(self.blas, self.graph, YOKE_LEFT, YOKE_LOWER, 0, 0, 1, b, low),
                 "on the left, and B is 9 x 10");
  expect_refusal(yoke_blas_trsm(self.blas, self.graph, YOKE_LEFT, YOKE_LOWER, 0, 0, 1, thin, b),
                 "A is 10 x 9, not square");
  expect_refusal(yoke_blas_potrf(self.blas, self.graph, YOKE_LOWER, low), "not square");
  expect_refusal(yoke_blas_tiled_cholesky(self.blas, self.graph, YOKE_LOWER, thin, 0),
                 "not square");
  expect_refusal(yoke_blas_tiled_cholesky(self.blas, self.graph, 2, thin, 0),
                 "not a yoke_triangle");
}

Test(errors, a_view_must_be_well_formed) {
  const struct {
    yoke_matrix view;
    const char *cause;
  } cases[] = {{{all.buffer, 0, 0, 10, 10, 100}, "the precision of A is 0"},
               {{all.buffer, YOKE_F32, 0, 10, 10, 100}, "differ in precision"},
               {{all.buffer, YOKE_F64, 0, 10, 10, 9}, "its leading dimension is 9"},
               {{all.buffer, YOKE_F64, 9091, 10, 10, 100}, "past the end"},
               {{all.buffer, YOKE_F64, SIZE_MAX, 10, 10, 100}, "past the end"},
               {{all.buffer, YOKE_F64, 0, 10, 10, SIZE_MAX / 9 + 1}, "the limit"},
               {{NULL, YOKE_F64, 0, 10, 10, 100}, "the buffer of A is NULL"}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    expect_refusal(multiply(cases[i].view, b, c), cases[i].cause);
  ASSERT_OK(multiply(yoke_matrix_part(all, 90, 90, 10, 10), b, c));
}

Test(errors, a_choice_must_be_one_of_its_values) {
  expect_refusal(yoke_blas_gemm(self.blas, self.graph, 'N', 0, 1, a, b, 1, c),
                 "78 is not a yoke_transpose");
  expect_refusal(yoke_blas_potrf(self.blas, self.graph, 2, a), "2 is not a yoke_triangle");
  expect_refusal(yoke_blas_trsm(self.blas, self.graph, 2, 0, 0, 0, 1, a, b), "yoke_side");
  expect_refusal(yoke_blas_trsm(self.blas, self.graph, 0, 0, 0, 2, 1, a, b), "yoke_diagonal");
}

static bool has_element(yoke_matrix matrix, size_t element) {
  return element >= matrix.offset && (element - matrix.offset) % matrix.leading < matrix.rows &&
         (element - matrix.offset) / matrix.leading < matrix.columns;
}

Test(errors, exactly_the_inputs_that_share_an_element_with_the_result_overlap) {
  size_t overlaps = 0;
  for (int round = 0; round < 500; round++) {
    const yoke_matrix input = {all.buffer, YOKE_F64, random_below(30), 2, 3, 2 + random_below(9)};
    const yoke_matrix result = {all.buffer, YOKE_F64, random_below(30), 2, 2, 2 + random_below(9)};
    bool shared = false;
    for (size_t element = 0; element < 60; element++)
      shared |= has_element(input, element) && has_element(result, element);
    const yoke_status status = yoke_blas_syrk(self.blas, self.graph, 0, 0, 1, input, 1, result);
    cr_assert_eq(status, shared ? YOKE_ERROR_INVALID : YOKE_OK, "%s", yoke_last_error());
    overlaps += shared;
  }
  cr_expect(overlaps > 50 && overlaps < 450);
  expect_message("A overlaps the result");
}

Test(errors, too_many_tiles_are_refused_at_once) {
  yoke_matrix large = yoke_matrix_of(NULL, YOKE_F32, 1000, 2000);
  ASSERT_OK(yoke_buffer_create(self.runtime, sizeof(float) * 1000 * 2000, NULL, &large.buffer));
  const yoke_matrix left = yoke_matrix_part(large, 0, 0, 1000, 1000);
  const yoke_matrix right = yoke_matrix_part(large, 0, 1000, 1000, 1000);
  expect_refusal(yoke_blas_tiled_cholesky(self.blas, self.graph, YOKE_LOWER, left, 1),
                 "use larger tiles");
  expect_refusal(yoke_blas_tiled_gemm(self.blas, self.graph, 0, 0, 1, left, left, 0, right, 1),
                 "use larger tiles");
  yoke_buffer_release(large.buffer);
}

Test(errors, a_null_handle_repeats_the_error_that_caused_it) {
  yoke_blas *blas = self.blas;
  cr_assert_eq(yoke_blas_create(self.runtime, &(yoke_blas_options){.family = 9}, &blas),
               YOKE_ERROR_INVALID);
  cr_assert_null(blas);
  expect_refusal(yoke_blas_potrf(blas, self.graph, YOKE_LOWER, a), "9 is not a family");
  cr_expect_eq(yoke_blas_potrf(self.blas, NULL, YOKE_LOWER, a), YOKE_ERROR_INVALID);
  cr_expect_eq(yoke_blas_create(NULL, NULL, &blas), YOKE_ERROR_INVALID);
}

Test(errors, a_family_needs_a_device) {
  yoke_blas *blas;
  cr_expect_eq(yoke_blas_create(self.runtime, &(yoke_blas_options){.family = YOKE_BLAS_PTX}, &blas),
               YOKE_ERROR_NO_DEVICE);
  expect_message("NVIDIA");
}

Test(errors, a_part_is_cut_off_at_the_edges) {
  const yoke_matrix corner = yoke_matrix_part(all, 95, 98, 10, SIZE_MAX);
  cr_expect(corner.offset == 9895 && corner.rows == 5 && corner.columns == 2);
  cr_expect_eq(yoke_matrix_part(all, 101, 0, 10, 10).rows, 0);
}

Test(precision, f64_needs_a_device_that_has_it) {
  self = fixture_open((yoke_runtime_options){.devices = "rusticl"}, YOKE_BLAS_AUTO, YOKE_F64);
  test_matrix matrix = matrix_create(&self, 2, 2);
  cr_expect_eq(yoke_blas_potrf(self.blas, self.graph, YOKE_LOWER, matrix.view),
               YOKE_ERROR_NO_DEVICE);
  expect_message("double precision");
  matrix_destroy(&matrix);
  fixture_close(&self);
}
