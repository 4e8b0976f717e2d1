// The workloads `stack` and `blocksparse`, and their check.
#include "bench/inputs/sparse.h"
#include "tests/bench/support.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define QUICKLY "--devices portable --repeats 1"

Test(sparse_workloads, stack_runs_and_says_why_its_peers_cannot) {
  json_t *report = report_of(0, "stack --products 500 --peers " QUICKLY);
  cr_expect_float_eq(number_in(report, "gflops") * number_in(report, "seconds"),
                     500 * 2e-9 * 23 * 23 * 23, 1e-12);
  cr_expect(strstr(text_in(json_object_get(report, "skipped_peers"), "cublas"), "NVIDIA"));
}

// A is (0 -1 0; 1 0 -20; 0 20 0), and A A is (-1 0 20; 0 -401 0; 20 0 -400).
Test(sparse_workloads, blocksparse_squares_a_file) {
  char *path = strdup(scratch_file(
      "a.mtx", "%%MatrixMarket matrix coordinate real skew-symmetric\n3 3 2\n2 1 1\n2 3 -20\n"));
  json_t *report = report_of(0, "blocksparse --matrix '%s' --block 2,5 " QUICKLY, path);
  cr_expect_float_eq(number_in(report, "frobenius"), sqrt(1 + 800 + 401 * 401 + 160000), 1e-10);
  report = report_of(0, "blocksparse --matrix '%s' --block 1 --threshold 21 " QUICKLY, path);
  cr_expect_float_eq(number_in(report, "frobenius"), 400 * sqrt(2), 1e-10);
  cr_expect_eq(number_in(report, "products"), 2);
  free(path);
}

Test(sparse_workloads, blocksparse_takes_a_matrix_too_large_to_hold_dense) {
  const char *path = scratch_file("a.mtx", "%%MatrixMarket matrix coordinate real general\n"
                                           "500000 500000 2\n1 500000 3\n500000 7 -2\n");
  json_t *report = report_of(0, "blocksparse --matrix '%s' --block 16 " QUICKLY, path);
  cr_expect_eq(number_in(report, "frobenius"), 6);
}

Test(sparse_workloads, blocksparse_draws_the_share_of_blocks_asked_for) {
  json_t *report = report_of(0, "blocksparse --size 700 --block 7 --fill 0.2 " QUICKLY);
  cr_expect_float_eq(number_in(report, "products") / (1e6 * 0.2 * 0.2), 1, 0.15);
  report = report_of(0, "blocksparse --size 20 --block 7 --fill 1 " QUICKLY);
  cr_expect_eq(number_in(report, "products"), 27);
}

Test(sparse_workloads, blocksparse_gives_the_known_norm_for_bcsstk13) {
  const char *data = getenv("YOKE_TEST_DATA");
  if (!data)
    cr_skip_test("YOKE_TEST_DATA is not set");
  json_t *report = report_of(0, "blocksparse --matrix '%s/bcsstk13.mtx' --block 23 " QUICKLY, data);
  cr_expect_float_eq(number_in(report, "frobenius") / 1.6540833657023892e25, 1, 1e-10);
}

Test(sparse_workloads, bad_input_is_named) {
  static const char *const cases[][2] = {
      {"stack --block 81", "from 1 to 80"},
      {"stack --block 4,5", "M,N,K"},
      {"blocksparse --block 4,", "not '4,'"},
      {"blocksparse --fill 1.5", "at most 1"},
      {"blocksparse --threshold nan", "0 or more"},
      {"blocksparse --size 9 --matrix a.mtx", "not both"},
      {"blocksparse --size 1000000 --fill 1", "too large"},
  };
  for (size_t i = 0; i < BENCH_COUNT(cases); i++) {
    const char *error = text_in(report_of(2, "%s " QUICKLY, cases[i][0]), "error");
    cr_expect(strstr(error, cases[i][1]), "%s: %s", cases[i][0], error);
  }
  static const char *const files[][2] = {
      {"%%MatrixMarket matrix array real general\n1 2\n1\n2\n", "square"},
      {"%%MatrixMarket matrix array real general\n1 1\n1e200\n", "too large for this precision"},
      {"%%MatrixMarket matrix coordinate real general\n2 2 9000000000000\n", "too many"},
  };
  for (size_t i = 0; i < BENCH_COUNT(files); i++) {
    const char *path = scratch_file("bad.mtx", files[i][0]);
    const char *error = text_in(report_of(2, "blocksparse --matrix '%s' " QUICKLY, path), "error");
    cr_expect(strstr(error, files[i][1]), "%s", error);
  }
}

Test(sparse_workloads, the_check_finds_one_wrong_entry) {
  const bench_sparse sparse = {.precision = YOKE_F64, .element_size = sizeof(double)};
  const double errors[] = {0, 1e-15, 1e-12, NAN};
  for (size_t i = 0; i < BENCH_COUNT(errors); i++) {
    bench_sum x[2], given[2] = {0}, expected[2] = {0};
    bench_probe(x, 0, 2);
    bench_apply_block(&sparse, (const double[]){1, 2, 3, 4}, 0, 2, 2, x, expected);
    bench_apply_block(&sparse, (const double[]){1, 2, 3, 4 + errors[i]}, 0, 2, 2, x, given);
    cr_expect_eq(bench_compare_sums(&sparse, "it", given, expected, 2, 2),
                 i < 2 ? YOKE_OK : YOKE_ERROR_HOST, "with an error of %g", errors[i]);
  }
}
