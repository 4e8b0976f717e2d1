// The calls on the application's own arrays.
#include "tests/kernels/fixture.h"

#include <criterion/criterion.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static void check_arrays(yoke_runtime_options options) {
  fixture self = fixture_open(options, YOKE_BLAS_AUTO, YOKE_F64);
  for (unsigned form = 0; form < 4; form++) {
    self.precision = form == 3 ? YOKE_F16 : YOKE_F64;
    check_gemm(&self, form & 1, form >> 1, 270, 135, 60, -2.5, form % 3 ? 0.75 : 0, ARRAYS);
    check_potrf(&self, form & 1, form < 2 ? 270 : 33, ARRAYS);
  }
  check_gemm(&self, YOKE_NO_TRANSPOSE, YOKE_NO_TRANSPOSE, 5, 4, 0, 1, 0, ARRAYS);
  check_gemm(&self, YOKE_NO_TRANSPOSE, YOKE_NO_TRANSPOSE, 0, 4, 3, 1, 0, ARRAYS);
  check_potrf(&self, YOKE_LOWER, 0, ARRAYS);
  fixture_close(&self);
}

Test(arrays, are_right_in_shared_memory) {
  check_arrays((yoke_runtime_options){.devices = "portable"});
}

Test(arrays, are_right_on_two_devices_with_little_memory) {
  check_arrays((yoke_runtime_options){
      .devices = "portable*2", .policy = YOKE_POLICY_ROUND_ROBIN, .memory_limit = 1 << 20});
}

Test(arrays, are_right_on_a_gpu) {
  check_arrays((yoke_runtime_options){.devices = "gpu"});
}

static fixture open_discrete(void) {
  return fixture_open((yoke_runtime_options){.devices = "portable", .discrete = 1}, YOKE_BLAS_AUTO,
                      YOKE_F64);
}

Test(arrays, may_be_parts_of_one_array) {
  fixture self = open_discrete();
  // C is the top half of a 4 × 2 matrix, and A and B are both its bottom half.
  double all[] = {0, 0, 1, 2, 0, 0, 3, 4};
  ASSERT_OK(yoke_blas_array_gemm(self.blas, YOKE_F64, YOKE_NO_TRANSPOSE, YOKE_TRANSPOSE, 2, 2, 2, 1,
                                 all + 2, 4, all + 2, 4, 0, all, 4));
  const double expected[] = {10, 14, 1, 2, 14, 20, 3, 4};
  cr_expect_arr_eq(all, expected, sizeof all);
  fixture_close(&self);
}

enum {
  SIDE = 8,
  CALLS = 40
};

// It adds `factor` times the square at `a` to the one at `c`, CALLS times. Both are in a matrix of
// twice their height.
typedef struct adder {
  yoke_blas *blas;
  const double *a;
  double *c;
  double factor;
  pthread_barrier_t *start;
  char error[512];
} adder;

static void *add_repeatedly(void *argument) {
  adder *self = argument;
  double identity[SIDE * SIDE] = {0};
  for (size_t i = 0; i < SIDE; i++)
    identity[i * SIDE + i] = 1;
  for (int i = 0; i < CALLS; i++) {
    pthread_barrier_wait(self->start);
    if (yoke_blas_array_gemm(self->blas, YOKE_F64, YOKE_NO_TRANSPOSE, YOKE_NO_TRANSPOSE, SIDE, SIDE,
                             SIDE, self->factor, self->a, 2 * (size_t)SIDE, identity, SIDE, 1,
                             self->c, 2 * (size_t)SIDE) != YOKE_OK)
      snprintf(self->error, sizeof self->error, "%s", yoke_last_error());
  }
  return NULL;
}

static void add_on_two_threads(yoke_blas *blas, const double *first_a, double *first_c,
                               const double *second_a, double *second_c) {
  pthread_barrier_t start;
  pthread_barrier_init(&start, NULL, 2);
  adder first = {blas, first_a, first_c, 1, &start, ""},
        second = {blas, second_a, second_c, 2, &start, ""};
  pthread_t thread;
  cr_assert_eq(pthread_create(&thread, NULL, add_repeatedly, &first), 0);
  add_repeatedly(&second);
  pthread_join(thread, NULL);
  pthread_barrier_destroy(&start);
  cr_assert(!*first.error && !*second.error, "%s%s", first.error, second.error);
}

// Each element is its own index, times the factor for its half of the rows.
static void expect_multiples(const double *matrix, double top, double bottom) {
  for (size_t i = 0; i < 2 * (size_t)SIDE * SIDE; i++)
    cr_assert_eq(matrix[i], (double)i * (i / SIDE % 2 ? bottom : top), "element %zu is %g", i,
                 matrix[i]);
}

Test(arrays, may_overlap_those_of_another_thread) {
  fixture self = open_discrete();
  double x[2 * SIDE * SIDE], y[2 * SIDE * SIDE] = {0}, z[2 * SIDE * SIDE] = {0};
  for (size_t i = 0; i < sizeof x / sizeof *x; i++)
    x[i] = (double)i;
  add_on_two_threads(self.blas, x, y, x + SIDE, y + SIDE); // The results' columns interleave.
  expect_multiples(y, CALLS, 2 * CALLS);
  add_on_two_threads(self.blas, x, y, x, y); // The result is the same.
  expect_multiples(y, 4 * CALLS, 2 * CALLS);
  add_on_two_threads(self.blas, x, y, y + SIDE, z + SIDE); // An input lies within a result's span.
  expect_multiples(y, 5 * CALLS, 2 * CALLS);
  expect_multiples(z, 0, 4 * CALLS * CALLS);
  expect_multiples(x, 1, 1);
  fixture_close(&self);
}

static void expect_failure(yoke_status status, yoke_status expected, const char *cause) {
  cr_expect_eq(status, expected, "%s", cause);
  cr_expect_not_null(strstr(yoke_last_error(), cause), "%s", yoke_last_error());
}

Test(arrays, name_what_is_wrong_and_keep_their_values) {
  fixture self = open_discrete();
  double a[] = {1, 2, 2, 1, 7};
  const struct {
    yoke_precision precision;
    yoke_triangle triangle;
    size_t n, leading;
    void *data;
    const char *cause;
  } cases[] = {{0, 0, 2, 2, a, "yoke_blas_array_cholesky: the precision of A is 0"},
               {YOKE_F64, 'L', 2, 2, a, "yoke_blas_array_cholesky: 76 is not a yoke_triangle"},
               {YOKE_F64, 0, 2, 1, a, "its leading dimension is 1"},
               {YOKE_F64, 0, SIZE_MAX, SIZE_MAX, a, "the limit"},
               {YOKE_F64, 0, 2, 2, NULL, "A is NULL"},
               {YOKE_F64, 0, 2, 2, (char *)a + 4, "not aligned"}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    expect_failure(yoke_blas_array_cholesky(self.blas, cases[i].precision, cases[i].triangle,
                                            cases[i].n, cases[i].data, cases[i].leading),
                   YOKE_ERROR_INVALID, cases[i].cause);
  expect_failure(yoke_blas_array_cholesky(NULL, YOKE_F64, YOKE_LOWER, 2, a, 2), YOKE_ERROR_INVALID,
                 "the yoke_blas is NULL");
  expect_failure(
      yoke_blas_array_gemm(self.blas, YOKE_F64, 0, 0, 2, 2, 2, 1, a, 2, a, 2, 0, a + 1, 2),
      YOKE_ERROR_INVALID, "A overlaps the result");
  cr_expect_arr_eq(a, ((double[]){1, 2, 2, 1, 7}), sizeof a);
  expect_failure(yoke_blas_array_cholesky(self.blas, YOKE_F64, YOKE_LOWER, 2, a, 2),
                 YOKE_ERROR_HOST, "not positive definite: pivot 2 ");
  fixture_close(&self);
}
