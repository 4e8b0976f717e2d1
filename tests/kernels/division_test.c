// Small blocks and slices, for products whose large blocks would leave compute units idle.
#include "kernels/blas.h"
#include "kernels/division.h"
#include "tests/kernels/fixture.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

static const yk_shape large = {.block_rows = 128, .block_columns = 128};
static const yk_shape small = {.block_rows = 64, .block_columns = 64};

static yk_product_division divide(size_t m, size_t n, size_t k, uint64_t span_bytes) {
  const yk_kernel_set card = {
      .fastest.span_bytes = span_bytes, .units = 132, .shapes = {&large, &small}};
  return yk_divide_product(&card, yoke_matrix_of(NULL, YOKE_F32, m, n), 1, k);
}

Test(division, fills_the_units_and_leaves_large_products_alone) {
  const uint64_t roomy = UINT64_C(1) << 34;
  const yk_product_division whole = divide(8192, 8192, 8192, roomy),
                            few = divide(704, 704, 64, roomy);
  const yk_product_division deep = divide(256, 256, 32768, roomy);
  cr_expect(!whole.is_small && whole.slices == 1);
  cr_expect(few.is_small && few.slices == 1);
  cr_expect_geq(deep.slices * (deep.is_small ? 16 : 4), 120);
  cr_expect_eq(divide(256, 256, 32768, 1 << 20).slices, 1, "its sums would crowd a small memory");
}

Test(division, leaves_no_slice_empty) {
  for (size_t k = 1; k < 20000; k += 37) {
    const size_t slices = divide(60, 60, k, UINT64_MAX).slices;
    cr_assert_lt((slices - 1) * yk_pieces(k, slices * YK_SLICE_UNIT) * YK_SLICE_UNIT, k);
  }
}

static uint64_t nodes_of(const fixture *self, const char *prefix) {
  yoke_profile *profile;
  uint64_t nodes = 0;
  ASSERT_OK(yoke_runtime_profile(self->runtime, &profile));
  for (size_t i = 0; i < yoke_profile_kernel_count(profile); i++) {
    yoke_kernel_totals totals = {0};
    ASSERT_OK(yoke_profile_kernel(profile, i, &totals));
    nodes += strncmp(totals.name, prefix, strlen(prefix)) == 0 ? totals.nodes : 0;
  }
  yoke_profile_release(profile);
  return nodes;
}

static void check_slices(const char *devices, yoke_blas_family family, yoke_precision precision) {
  fixture self = fixture_open((yoke_runtime_options){.devices = devices}, family, precision);
  self.blas->kernel_sets[precision - 1].units = 132; // Whatever the machine has.
  check_gemm(&self, YOKE_NO_TRANSPOSE, YOKE_TRANSPOSE, 70, 9, 4001, 0.75, 0, UNTILED);
  check_gemmt(&self, YOKE_LOWER, YOKE_NO_TRANSPOSE, YOKE_TRANSPOSE, 30, 20, 4099, -1, -2.5);
  ASSERT_OK(yoke_stream_create(self.runtime, &self.stream));
  check_gemm(&self, YOKE_NO_TRANSPOSE, YOKE_TRANSPOSE, 5, 67, 4096, 1, 0.75, 0);
  cr_expect_eq(nodes_of(&self, "add_slices"), 3);
  fixture_close(&self);
}

Test(slices, add_up_in_graphs_and_streams_on_pocl) {
  check_slices("portable", YOKE_BLAS_GPU, YOKE_F64);
}

Test(slices, add_up_in_graphs_and_streams_on_a_gpu) {
  for (yoke_precision precision = 1; precision <= YK_PRECISION_COUNT; precision++)
    check_slices("gpu", YOKE_BLAS_AUTO, precision);
}

// Makes the kernels as if the first of two CPU devices were a GPU.
static void pose_as_gpu(fixture *self) {
  yk_kernel_set *kernel_set = &self->blas->kernel_sets[self->precision - 1];
  yk_kernel_set_destroy(kernel_set);
  *kernel_set = (yk_kernel_set){.choice_count = 2};
  yk_blas_device devices[2];
  for (size_t i = 0; i < 2; i++)
    ASSERT_OK(
        yk_blas_device_describe(self->runtime, i, YOKE_BLAS_AUTO, self->precision, &devices[i]));
  devices[0].kind = YK_KIND_GPU;
  devices[0].info.compute_units = 132;
  for (size_t i = 0; i < 2; i++)
    kernel_set->choices[i] = (yk_choice){i, yk_shapes_for(&devices[i]).items[0]};
  ASSERT_OK(yk_kernel_set_init(kernel_set, self->runtime, devices, 2));
}

Test(slices, and_deferred_leaves_run_on_a_cpu_beside_a_gpu) {
  if (!getenv("YOKE_TEST_LONG"))
    cr_skip_test("it builds both families; set YOKE_TEST_LONG=1");
  const yoke_runtime_options options = {.devices = "portable*2", .policy = YOKE_POLICY_ROUND_ROBIN};
  fixture self = fixture_open(options, YOKE_BLAS_AUTO, YOKE_F32);
  pose_as_gpu(&self);
  for (size_t round = 0; round < 3; round++) {
    check_gemm(&self, YOKE_NO_TRANSPOSE, YOKE_TRANSPOSE, 70, 9, 4001, 0.75, 0, UNTILED);
    check_gemmt(&self, YOKE_UPPER, YOKE_NO_TRANSPOSE, YOKE_TRANSPOSE, 30, 20, 4099, -1, -2.5);
    check_potrf(&self, round == 1 ? YOKE_UPPER : YOKE_LOWER, 200 + 64 * round, 0);
  }
  cr_expect_geq(nodes_of(&self, "add_slices"), 6);
  cr_expect_gt(nodes_of(&self, "solve_unfactored"), 0);
  fixture_close(&self);
}
