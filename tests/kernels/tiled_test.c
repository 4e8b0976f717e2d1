// The whole-matrix calls: results across devices, and the graphs that they record.
#include "tests/kernels/fixture.h"

#include <criterion/criterion.h>
#include <string.h>

static fixture open_two_devices(yoke_runtime_options options, yoke_precision precision) {
  options.devices = options.devices ? options.devices : "portable*2";
  options.policy = YOKE_POLICY_ROUND_ROBIN;
  return fixture_open(options, YOKE_BLAS_AUTO, precision);
}

static void expect_work_on_every_device(const fixture *self) {
  yoke_profile *profile;
  ASSERT_OK(yoke_runtime_profile(self->runtime, &profile));
  cr_assert_geq(yoke_profile_device_count(profile), 2);
  for (size_t device = 0; device < yoke_profile_device_count(profile); device++) {
    yoke_device_totals totals = {.struct_size = sizeof totals};
    ASSERT_OK(yoke_profile_device(profile, device, &totals));
    cr_expect_gt(totals.nodes, 0, "%s did nothing", totals.name);
  }
  yoke_profile_release(profile);
}

static void check_tilings(fixture self) {
  for (unsigned form = 0; form < 4; form++)
    check_gemm(&self, form & 1, form >> 1, 101, 75, 90, -2.5, form % 3 ? 0.75 : 0, 37);
  check_gemm(&self, YOKE_NO_TRANSPOSE, YOKE_NO_TRANSPOSE, 300, 270, 140, 1, 0, 0);
  check_gemm(&self, YOKE_NO_TRANSPOSE, YOKE_NO_TRANSPOSE, 50, 40, 0, 1, 0, 16);
  check_potrf(&self, YOKE_LOWER, 6, 1);
  check_potrf(&self, YOKE_LOWER, 150, 37);
  check_potrf(&self, YOKE_UPPER, 150, 37);
  check_potrf(&self, YOKE_LOWER, 150, 1000);
  check_potrf(&self, YOKE_LOWER, 300, 0);
  check_potrf(&self, YOKE_LOWER, 560, 270);
  expect_work_on_every_device(&self);
  fixture_close(&self);
}

Test(tiled, is_right_in_shared_memory) {
  check_tilings(open_two_devices((yoke_runtime_options){0}, YOKE_F64));
}

static size_t count_cholesky_nodes(yoke_runtime_options options, size_t n, size_t tile) {
  fixture self = open_two_devices(options, YOKE_F32);
  yoke_matrix a = yoke_matrix_of(NULL, YOKE_F32, n, n);
  ASSERT_OK(yoke_buffer_create(self.runtime, n * n * sizeof(float), NULL, &a.buffer));
  ASSERT_OK(yoke_blas_tiled_cholesky(self.blas, self.graph, YOKE_LOWER, a, tile));
  const size_t count = yoke_graph_node_count(self.graph);
  yoke_buffer_release(a.buffer);
  fixture_close(&self);
  return count;
}

Test(tiled, shrinks_the_last_of_many_tiles_in_shared_memory) {
  const yoke_runtime_options shared = {0}, discrete = {.discrete = 1};
  cr_expect_gt(count_cholesky_nodes(shared, 1540, 512), count_cholesky_nodes(discrete, 1540, 512));
  cr_expect_eq(count_cholesky_nodes(shared, 1536, 512), count_cholesky_nodes(discrete, 1536, 512));
  fixture self = open_two_devices(shared, YOKE_F64);
  check_potrf(&self, YOKE_LOWER, 1540, 512);
  fixture_close(&self);
}

Test(tiled, is_right_in_discrete_memory) {
  check_tilings(open_two_devices((yoke_runtime_options){.discrete = 1}, YOKE_F64));
}

Test(tiled, is_right_across_unlike_variants) {
  check_tilings(open_two_devices((yoke_runtime_options){.devices = "portable,rusticl"}, YOKE_F32));
}

Test(tiled, is_right_across_two_contexts_of_a_gpu) {
  check_tilings(open_two_devices((yoke_runtime_options){.devices = "gpu*2"}, YOKE_F64));
}

Test(tiled, packs_tiles_whose_span_exceeds_an_allocation) {
  fixture self = open_two_devices((yoke_runtime_options){.allocation_limit = 128 << 10}, YOKE_F64);
  const size_t tile = yoke_blas_cholesky_tile(self.blas, YOKE_F64, 400);
  cr_assert_leq(tile * tile * sizeof(double), 128 << 10);
  cr_assert_gt(tile * 400 * sizeof(double), 128 << 10);
  check_potrf(&self, YOKE_LOWER, 400, 0);
  check_potrf(&self, YOKE_UPPER, 400, 0);
  check_gemm(&self, YOKE_NO_TRANSPOSE, YOKE_TRANSPOSE, 400, 130, 100, 1, 0, 0);
  fixture_close(&self);
}

static yoke_device_totals totals_of(const fixture *self) {
  yoke_profile *profile;
  yoke_device_totals totals = {.struct_size = sizeof totals};
  ASSERT_OK(yoke_runtime_profile(self->runtime, &profile));
  ASSERT_OK(yoke_profile_device(profile, 0, &totals));
  yoke_profile_release(profile);
  return totals;
}

// Updating the whole trailing matrix at each step would write back about five times the triangle.
static void check_out_of_core(const char *devices) {
  const yoke_runtime_options options = {.devices = devices, .memory_limit = 512 << 10};
  fixture self = fixture_open(options, YOKE_BLAS_AUTO, YOKE_F64);
  check_potrf(&self, YOKE_LOWER, 560, 0);
  const uint64_t triangle_bytes = sizeof(double) * 560 * 560 / 2;
  cr_expect_lt(totals_of(&self).bytes_out, triangle_bytes * 5 / 4);
  cr_expect_lt(totals_of(&self).bytes_in, triangle_bytes * 4);
  check_potrf(&self, YOKE_LOWER, 400, 100);
  check_potrf(&self, YOKE_UPPER, 400, 0);
  check_gemm(&self, YOKE_NO_TRANSPOSE, YOKE_NO_TRANSPOSE, 300, 280, 200, 1, 0.75, 0);
  self.precision = YOKE_F16;
  check_gemm(&self, YOKE_TRANSPOSE, YOKE_NO_TRANSPOSE, 150, 140, 1100, 1, 0, 0);
  check_potrf(&self, YOKE_LOWER, 330, 0);
  cr_expect_leq(totals_of(&self).peak_bytes, options.memory_limit);
  fixture_close(&self);
}

Test(tiled, reuses_tiles_out_of_core) {
  check_out_of_core("portable");
}

Test(tiled, reuses_tiles_out_of_core_on_a_gpu) {
  check_out_of_core("gpu");
}

Test(tiled, shares_a_packed_tile_among_its_leaves) {
  fixture self =
      fixture_open((yoke_runtime_options){.devices = "portable", .allocation_limit = 1 << 20},
                   YOKE_BLAS_AUTO, YOKE_F64);
  check_potrf(&self, YOKE_LOWER, 600, 300);
  cr_expect_lt(totals_of(&self).peak_bytes, sizeof(double) * 3 * 300 * 300 + 4096);
  fixture_close(&self);
}

Test(tiled, factors_by_panels_on_one_device_and_copies_only_them) {
  const yoke_runtime_options options = {.devices = "portable", .discrete = 1};
  fixture self = fixture_open(options, YOKE_BLAS_AUTO, YOKE_F64);
  check_potrf(&self, YOKE_LOWER, 530, 0);
  cr_expect_lt(totals_of(&self).bytes_in, sizeof(double) * 530 * 530 * 2 / 3);
  check_potrf(&self, YOKE_LOWER, 150, 37);
  check_potrf(&self, YOKE_UPPER, 150, 37);
  fixture_close(&self);
}

Test(tiled, sums_f16_in_f32_through_the_whole_depth) {
  fixture self = open_two_devices((yoke_runtime_options){0}, YOKE_F16);
  check_gemm(&self, YOKE_NO_TRANSPOSE, YOKE_NO_TRANSPOSE, 50, 40, 900, 1, 0.75, 16);
  check_potrf(&self, YOKE_LOWER, 100, 37);
  check_potrf(&self, YOKE_UPPER, 100, 37);
  expect_work_on_every_device(&self);
  fixture_close(&self);
}

Test(tiled, reports_the_first_bad_pivot_of_the_whole_matrix) {
  fixture self = open_two_devices((yoke_runtime_options){.discrete = 1}, YOKE_F64);
  test_matrix a = matrix_create_definite(&self, 100, YOKE_LOWER);
  *at(&a, 70, 70) = *at(&a, 99, 99) = -1;
  matrix_store(&a);
  yoke_blas_tiled_cholesky(self.blas, self.graph, YOKE_LOWER, a.view, 30);
  cr_assert_eq(yoke_graph_run(self.graph), YOKE_ERROR_HOST);
  cr_assert_not_null(strstr(yoke_last_error(), "pivot 71 "), "%s", yoke_last_error());
  matrix_destroy(&a);
  fixture_close(&self);
}

Test(tiled, runs_on_a_stream) {
  for (int discrete = 0; discrete < 2; discrete++) {
    fixture self = open_two_devices((yoke_runtime_options){.discrete = discrete},
                                    discrete ? YOKE_F16 : YOKE_F64);
    ASSERT_OK(yoke_stream_create(self.runtime, &self.stream));
    check_gemm(&self, YOKE_NO_TRANSPOSE, YOKE_NO_TRANSPOSE, 50, 40, 90, 1, 0.75, 16);
    check_potrf(&self, YOKE_LOWER, 100, 37);
    check_potrf(&self, YOKE_UPPER, 100, 37);
    expect_work_on_every_device(&self);
    fixture_close(&self);
  }
}

Test(tiled, a_stream_keeps_refusals_and_gets_a_bad_pivot_at_its_finish) {
  fixture self = open_two_devices((yoke_runtime_options){0}, YOKE_F64);
  ASSERT_OK(yoke_stream_create(self.runtime, &self.stream));
  test_matrix a = matrix_create_definite(&self, 100, YOKE_LOWER);
  *at(&a, 70, 70) = -1;
  matrix_store(&a);
  cr_expect_eq(yoke_blas_stream_cholesky(self.blas, NULL, YOKE_LOWER, a.view, 30),
               YOKE_ERROR_INVALID);
  cr_expect(strstr(yoke_last_error(), "the stream is NULL"), "%s", yoke_last_error());
  const yoke_matrix thin = yoke_matrix_part(a.view, 0, 0, 100, 99);
  cr_expect_eq(yoke_blas_stream_cholesky(self.blas, self.stream, YOKE_LOWER, thin, 30),
               YOKE_ERROR_INVALID);
  cr_expect(strstr(yoke_last_error(), "not square"), "%s", yoke_last_error());
  yoke_fail(YOKE_ERROR_HOST, "another message");
  cr_expect_eq(yoke_stream_finish(self.stream), YOKE_ERROR_INVALID);
  cr_expect(strstr(yoke_last_error(), "not square"), "%s", yoke_last_error());
  yoke_stream_clear_error(self.stream);
  ASSERT_OK(yoke_blas_stream_cholesky(self.blas, self.stream, YOKE_LOWER, a.view, 30));
  cr_assert_eq(yoke_stream_finish(self.stream), YOKE_ERROR_HOST);
  cr_expect(strstr(yoke_last_error(), "pivot 71 "), "%s", yoke_last_error());
  matrix_destroy(&a);
  fixture_close(&self);
}

Test(tiled, runs_after_the_handle_is_released) {
  fixture self = open_two_devices((yoke_runtime_options){0}, YOKE_F64);
  test_matrix a = matrix_create_definite(&self, 50, YOKE_LOWER);
  matrix_store(&a);
  yoke_blas_tiled_cholesky(self.blas, self.graph, YOKE_LOWER, a.view, 20);
  yoke_blas_release(self.blas);
  self.blas = NULL;
  fixture_run(&self);
  check_factor(&a, YOKE_LOWER);
  matrix_destroy(&a);
  fixture_close(&self);
}

Test(default_tile, is_the_whole_problem_for_one_device_in_shared_memory) {
  fixture self = fixture_open((yoke_runtime_options){.devices = "portable"}, 0, YOKE_F64);
  cr_expect_eq(yoke_blas_gemm_tile(self.blas, YOKE_F64, 1000, 3000, 2000), 3000);
  cr_expect_eq(yoke_blas_cholesky_tile(self.blas, YOKE_F64, 2003), 2003);
  cr_expect_eq(yoke_blas_cholesky_tile(self.blas, YOKE_F64, 0), 1);
  cr_expect_eq(yoke_blas_cholesky_tile(self.blas, 0, 2003), 0);
  cr_expect_eq(yoke_blas_cholesky_tile(NULL, YOKE_F64, 2003), 0);
  fixture_close(&self);
}

Test(default_tile, gives_each_of_several_devices_many_tiles) {
  fixture self = open_two_devices((yoke_runtime_options){0}, YOKE_F64);
  const size_t tile = yoke_blas_cholesky_tile(self.blas, YOKE_F64, 2003);
  cr_expect(tile >= 128 && tile <= 2003 / 6, "%zu", tile);
  cr_expect_leq(yoke_blas_gemm_tile(self.blas, YOKE_F32, 4096, 4096, 4096), 1024);
  fixture_close(&self);
}

Test(default_tile, leaves_room_for_several_tiles_in_a_small_memory) {
  const yoke_runtime_options options = {.devices = "portable", .memory_limit = 8 << 20};
  fixture self = fixture_open(options, YOKE_BLAS_AUTO, YOKE_F64);
  const size_t tile = yoke_blas_gemm_tile(self.blas, YOKE_F64, 4096, 4096, 4096);
  cr_expect(tile >= 128 && 6 * tile * tile * sizeof(double) <= options.memory_limit, "%zu", tile);
  fixture_close(&self);
}
