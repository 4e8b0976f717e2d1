// The distributed workloads, which check their own results.
#include "tests/mpi/launch.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// The report lasts until the next call.
static json_t *bench(int status, int ranks, const char *flags) {
  static json_t *report;
  job done =
      launch("%d bench/yoke-bench-ranks %s --devices portable --repeats 1 --json", ranks, flags);
  cr_assert_eq(done.status, status, "%s: %s", flags, done.errors);
  json_decref(report);
  cr_assert_not_null(report = json_loads(done.output, 0, NULL), "%s", done.output);
  cr_assert_eq(json_is_true(json_object_get(report, "ok")), status == 0);
  return report;
}

static double number(const json_t *object, const char *key) {
  cr_assert(json_is_number(json_object_get(object, key)), "there is no %s", key);
  return json_number_value(json_object_get(object, key));
}

static double most_memory(const json_t *report, size_t ranks) {
  double most = 0;
  cr_assert_eq(json_array_size(json_object_get(report, "ranks")), ranks);
  for (size_t i = 0; i < ranks; i++) {
    const json_t *own = json_array_get(json_object_get(report, "ranks"), i);
    cr_assert_gt(number(json_array_get(json_object_get(report, "devices"), i), "nodes"), 0);
    most = fmax(most, number(own, "owned_bytes") + number(own, "copy_bytes"));
  }
  return most;
}

Test(bench, a_rank_holds_less_of_a_factor_as_ranks_are_added) {
  double memory = INFINITY, log_determinant = 0;
  for (int ranks = 1; ranks <= 4; ranks *= is_long_run() ? 2 : 4) {
    const json_t *report = bench(0, ranks, "cholesky --size 501 --tile 16");
    double own = most_memory(report, (size_t)ranks);
    cr_assert_lt(own, (is_long_run() ? 0.8 : 0.6) * memory);
    cr_assert(ranks == 1 || fabs(number(report, "logdet") - log_determinant) < 1e-8);
    memory = own;
    log_determinant = number(report, "logdet");
  }
}

Test(bench, a_factor_goes_in_bands_over_a_grid) {
  const json_t *report = bench(0, 2, "cholesky --size 4300 --tile 700 --grid-rows 2");
  cr_assert_lt(number(report, "residual"), 1e-13);
}

Test(bench, a_real_matrix_has_its_known_determinant) {
  char flags[4200];
  const char *data = getenv("YOKE_TEST_DATA");
  int length =
      snprintf(flags, sizeof flags, "cholesky --matrix %.4000s/bcsstk13.mtx", data ? data : "");
  if (!data || access(flags + length - strlen(data) - strlen("/bcsstk13.mtx"), R_OK) != 0)
    cr_skip_test("YOKE_TEST_DATA has no bcsstk13.mtx");
  cr_assert_float_eq(number(bench(0, 2, flags), "logdet"), 38330.04461650227, 1e-6);
}

Test(bench, a_pivot_that_fails_on_another_rank_is_the_input_s_fault) {
  char flags[4200];
  write_text(scratch_path("a.mtx"), "%%MatrixMarket matrix array real symmetric\n2 2\n1\n2\n1\n");
  snprintf(flags, sizeof flags, "cholesky --tile 1 --matrix %s", scratch_path("a.mtx"));
  const char *error = json_string_value(json_object_get(bench(2, 2, flags), "error"));
  CONTAINS(error, "rank 1");
  CONTAINS(error, "not positive definite");
}

Test(bench, scaling_times_each_rank_alone) {
  if (!is_long_run())
    cr_skip_test("set YOKE_TEST_LONG=1");
  const json_t *report = bench(0, 2, "cholesky --size 100 --tile 32 --scaling");
  const json_t *alone = json_object_get(report, "alone_seconds");
  double rates = 1 / json_number_value(json_array_get(alone, 0)) +
                 1 / json_number_value(json_array_get(alone, 1));
  cr_assert_float_eq(number(report, "efficiency") * rates * number(report, "seconds"), 1, 1e-9);
  cr_assert_gt(number(report, "raw_efficiency"), 0);
}

Test(bench, a_stencil_sends_only_its_halos) {
  const json_t *report = bench(0, 3, "stencil --size 101 --steps 7 --tile 34");
  const json_t *middle = json_array_get(json_object_get(report, "ranks"), 1);
  cr_assert_eq(number(middle, "messages_sent"), 2 * 7);
  cr_assert_eq(number(middle, "bytes_sent"), 2 * 7 * 101 * 4);
}

Test(bench, yoke_bench_hands_over_under_mpirun) {
  job done = launch("2 bench/yoke-bench gemm");
  cr_assert_eq(done.status, 2);
  const char *complaint = strstr(done.errors, "there is no workload 'gemm' on several ranks");
  cr_assert(complaint && !strstr(complaint + 1, "there is no workload"), "%s", done.errors);
}
