// Matrices on the host and in buffers, and checks of the operations against long double.
#ifndef YK_TESTS_KERNELS_FIXTURE_H
#define YK_TESTS_KERNELS_FIXTURE_H

#include <stdbool.h>
#include <yoke_blas.h>

typedef struct fixture {
  yoke_runtime *runtime;
  yoke_blas *blas;
  yoke_graph *graph;
  yoke_stream *stream; // If a test makes one, the tiled operations go there.
  yoke_precision precision;
  bool aligns; // New matrices have columns that start at multiples of 16 bytes.
} fixture;

// The cache is off unless the options name one. Skips the test when the machine lacks the devices
// or the family.
fixture fixture_open(yoke_runtime_options options, yoke_blas_family family,
                     yoke_precision precision);
void fixture_close(fixture *self);

// Runs the graph, expects success and starts a new one.
void fixture_run(fixture *self);

#define ASSERT_OK(call) cr_assert_eq((call), YOKE_OK, "%s", yoke_last_error())

// From a sequence that is the same in every run.
size_t random_below(size_t limit);

// A matrix with gaps between its columns, at an odd offset unless the fixture `aligns`. The rest of
// its buffer is NaN, which spreads if it is read and is missed if it is overwritten.
typedef struct test_matrix {
  yoke_matrix view;
  double *values; // What the host last stored or loaded: rows × columns, without gaps.
} test_matrix;

// Its values are random, between -1 and 1, and not yet stored.
test_matrix matrix_create(const fixture *self, size_t rows, size_t columns);

// Positive definite, with NaN in the other triangle.
test_matrix matrix_create_definite(const fixture *self, size_t n, yoke_triangle triangle);
void matrix_destroy(test_matrix *matrix);

static inline double *at(const test_matrix *matrix, size_t row, size_t column) {
  return &matrix->values[row + column * matrix->view.rows];
}

// Rounds `values` to the precision and writes the buffer.
void matrix_store(test_matrix *matrix);

// Each of these records one operation on random matrices, runs it and checks every element of the
// result's buffer, against the error bound of its arithmetic.

// A `tile` of UNTILED calls the operation on tiles.
#define UNTILED SIZE_MAX

// A `tile` of ARRAYS calls the operation on arrays.
#define ARRAYS (SIZE_MAX - 1)

void check_gemm(fixture *self, yoke_transpose transpose_a, yoke_transpose transpose_b, size_t m,
                size_t n, size_t k, double alpha, double beta, size_t tile);
void check_gemmt(fixture *self, yoke_triangle triangle, yoke_transpose transpose_a,
                 yoke_transpose transpose_b, size_t m, size_t n, size_t k, double alpha,
                 double beta);
void check_syrk(fixture *self, yoke_triangle triangle, yoke_transpose transpose, size_t n, size_t k,
                double alpha, double beta);
void check_trsm(fixture *self, yoke_side side, yoke_triangle triangle, yoke_transpose transpose,
                yoke_diagonal diagonal, size_t m, size_t n, double alpha);
void check_potrf(fixture *self, yoke_triangle triangle, size_t n, size_t tile);

// Products in the given transposes, with whole blocks, edges and a ragged depth, on unaligned and
// on aligned matrices.
void check_blocks(fixture *self, yoke_transpose transpose_a, yoke_transpose transpose_b);

// Checks that the buffer of `a` holds the factor of its `values`.
void check_factor(const test_matrix *a, yoke_triangle triangle);

#endif
