// Every operation, in every family and precision, against the host.
#include "tests/kernels/fixture.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A size at or beside a boundary of some kernel, or any size up to `limit`.
static size_t ragged_size(size_t limit) {
  const size_t boundary = (size_t)2 << random_below(9);
  return boundary < limit && random_below(2) ? boundary - 1 + random_below(3)
                                             : 1 + random_below(limit);
}

// These are exact in every precision.
static double random_scalar(void) {
  static const double scalars[] = {1, -1, 0.75, -2.5};
  return scalars[random_below(4)];
}

static void check_products(fixture *self, size_t limit) {
  for (unsigned form = 0; form < 8; form++) {
    const double beta = form & 4 ? 0 : random_scalar();
    check_gemm(self, form & 1, form >> 1 & 1, ragged_size(limit), ragged_size(limit),
               ragged_size(limit), random_scalar(), beta, UNTILED);
    check_gemmt(self, form >> 2, form & 1, form >> 1 & 1, ragged_size(limit), ragged_size(limit),
                ragged_size(limit), random_scalar(), form & 1 ? 0 : random_scalar());
    check_syrk(self, form & 1, form >> 1 & 1, ragged_size(limit), ragged_size(limit),
               random_scalar(), beta);
  }
}

static void check_triangles(fixture *self, size_t limit) {
  for (unsigned form = 0; form < 16; form++)
    check_trsm(self, form & 1, form >> 1 & 1, form >> 2 & 1, form >> 3, ragged_size(limit),
               ragged_size(limit), random_scalar());
  for (unsigned form = 0; form < 4; form++)
    check_potrf(self, form & 1, ragged_size(limit), UNTILED);
}

// Each dimension in turn crosses several blocks, bands and leaves.
static void check_long_shapes(fixture *self) {
  check_gemm(self, YOKE_NO_TRANSPOSE, YOKE_NO_TRANSPOSE, 1100, 7, 9, 1, 0, UNTILED);
  check_gemm(self, YOKE_NO_TRANSPOSE, YOKE_TRANSPOSE, 130, 1200, 3, 1, 1, UNTILED);
  check_gemm(self, YOKE_TRANSPOSE, YOKE_NO_TRANSPOSE, 3, 2, 70001, 1, 0, UNTILED);
  for (unsigned form = 0; form < 4; form++)
    check_gemmt(self, form & 1, YOKE_NO_TRANSPOSE, YOKE_TRANSPOSE, form & 2 ? 601 : 70,
                form & 2 ? 70 : 601, 5, -1, 1);
  check_syrk(self, YOKE_LOWER, YOKE_NO_TRANSPOSE, 601, 5, -1, 1);
  check_syrk(self, YOKE_UPPER, YOKE_NO_TRANSPOSE, 601, 5, -1, 1);
  check_trsm(self, YOKE_RIGHT, YOKE_LOWER, YOKE_TRANSPOSE, YOKE_NON_UNIT, 601, 9, 1);
  for (unsigned form = 0; form < 4; form++)
    check_trsm(self, form & 1, form >> 1, YOKE_NO_TRANSPOSE, YOKE_NON_UNIT, form & 1 ? 5 : 530,
               form & 1 ? 530 : 5, -2.5);
  check_potrf(self, YOKE_LOWER, 301, UNTILED);
  check_potrf(self, YOKE_UPPER, 259, UNTILED);
  check_potrf(self, YOKE_LOWER, 290, 130);
}

static void check_degenerate_cases(fixture *self) {
  for (unsigned full = 0; full < 8; full++) {
    const size_t m = full & 1, n = full >> 1 & 1, k = full >> 2;
    check_gemm(self, YOKE_NO_TRANSPOSE, YOKE_NO_TRANSPOSE, m, n, k, 1, 0.75, UNTILED);
    check_trsm(self, k, YOKE_LOWER, YOKE_NO_TRANSPOSE, YOKE_NON_UNIT, m, n, 1);
  }
  check_gemm(self, YOKE_NO_TRANSPOSE, YOKE_NO_TRANSPOSE, 70, 3, 5, 0, 0, UNTILED);
  check_gemm(self, YOKE_NO_TRANSPOSE, YOKE_NO_TRANSPOSE, 70, 3, 5, 0, 1, UNTILED);
  check_gemmt(self, YOKE_UPPER, YOKE_NO_TRANSPOSE, YOKE_TRANSPOSE, 9, 4, 3, 0, -2.5);
  check_syrk(self, YOKE_LOWER, YOKE_NO_TRANSPOSE, 9, 4, 0, -2.5);
  check_syrk(self, YOKE_UPPER, YOKE_TRANSPOSE, 9, 0, 1, 0);
  check_trsm(self, YOKE_LEFT, YOKE_UPPER, YOKE_TRANSPOSE, YOKE_UNIT, 9, 4, 0);
  check_potrf(self, YOKE_LOWER, 0, UNTILED);
  check_potrf(self, YOKE_LOWER, 1, UNTILED);
}

// One graph is replayed on bad matrices and then on a good one.
static void check_bad_pivots(fixture *self, size_t n) {
  test_matrix a = matrix_create_definite(self, n, YOKE_LOWER);
  yoke_blas_potrf(self->blas, self->graph, YOKE_LOWER, a.view);
  const struct {
    size_t index;
    double value;
  } faults[] = {{n - 1, -1}, {0, 0}, {n / 2, NAN}, {7, INFINITY}};
  for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
    double *entry = at(&a, faults[i].index, faults[i].index);
    const double good = *entry;
    *entry = faults[i].value;
    matrix_store(&a);
    *entry = good;
    char expected[64];
    snprintf(expected, sizeof expected, "not positive definite: pivot %zu ", faults[i].index + 1);
    cr_assert_eq(yoke_graph_run(self->graph), YOKE_ERROR_HOST);
    cr_assert_not_null(strstr(yoke_last_error(), expected), "%s", yoke_last_error());
  }
  matrix_store(&a);
  fixture_run(self);
  check_factor(&a, YOKE_LOWER);
  matrix_destroy(&a);
}

// The cases of a variant share a process, and so its builds. oclgrind is too slow for the long
// ones.
static void check_variant(const char *devices, yoke_blas_family family, yoke_precision precision) {
  const bool is_long = getenv("YOKE_TEST_LONG"), is_simulated = strcmp(devices, "oclgrind") == 0;
  if (!is_long && precision == YOKE_F16 && family == YOKE_BLAS_GPU &&
      strcmp(devices, "portable") == 0)
    cr_skip_test("PoCL takes long to build what rusticl checks too; set YOKE_TEST_LONG=1");
  const size_t limit = is_simulated ? 70 : is_long ? 600 : 150;
  fixture self = fixture_open((yoke_runtime_options){.devices = devices}, family, precision);
  for (int round = 0; round < (is_long ? 4 : 1); round++) {
    self.aligns = round % 2;
    check_products(&self, limit);
    check_triangles(&self, limit);
  }
  self.aligns = false;
  if (!is_simulated)
    check_long_shapes(&self);
  for (unsigned form = 0; form < 4 && !is_simulated; form++)
    check_blocks(&self, form & 1, form >> 1);
  check_degenerate_cases(&self);
  check_bad_pivots(&self, is_simulated ? 70 : 270);
  fixture_close(&self);
}

#define VARIANT_TESTS(suite, devices, family)                                                      \
  Test(suite, f16_agrees_with_the_host) {                                                          \
    check_variant(devices, family, YOKE_F16);                                                      \
  }                                                                                                \
  Test(suite, f32_agrees_with_the_host) {                                                          \
    check_variant(devices, family, YOKE_F32);                                                      \
  }                                                                                                \
  Test(suite, f64_agrees_with_the_host) {                                                          \
    check_variant(devices, family, YOKE_F64);                                                      \
  }

VARIANT_TESTS(cpu_family_on_pocl, "portable", YOKE_BLAS_CPU)
VARIANT_TESTS(gpu_family_on_pocl, "portable", YOKE_BLAS_GPU)
VARIANT_TESTS(gpu_family_on_a_gpu, "gpu", YOKE_BLAS_GPU)
VARIANT_TESTS(ptx_family_on_a_gpu, "gpu", YOKE_BLAS_PTX)
VARIANT_TESTS(cpu_family_on_oclgrind, "oclgrind", YOKE_BLAS_CPU)
VARIANT_TESTS(gpu_family_on_oclgrind, "oclgrind", YOKE_BLAS_GPU)

Test(rusticl, f16_agrees_with_the_host) {
  check_variant("rusticl", YOKE_BLAS_AUTO, YOKE_F16);
}

Test(rusticl, f32_agrees_with_the_host) {
  check_variant("rusticl", YOKE_BLAS_AUTO, YOKE_F32);
}
