// The workloads that go through a stream, run small.
#include "tests/bench/support.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static double nodes_on_two_devices(const json_t *report) {
  return number_in(device_in(report, 0), "nodes") + number_in(device_in(report, 1), "nodes");
}

static void expect_error(const json_t *report, const char *cause) {
  cr_expect(strstr(text_in(report, "error"), cause), "%s", text_in(report, "error"));
}

Test(overhead, each_pattern_runs_through_a_stream_graphs_and_a_bare_loop) {
  static const struct {
    const char *name;
    int asked, made;
  } patterns[] = {
      {"eager", 100, 100}, {"round-trip", 20, 20}, {"solver", 81, 88}, {"long", 10, 10}};
  for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++) {
    const int nodes = patterns[i].made;
    json_t *report = report_of(
        0, "overhead --devices portable --pattern %s --nodes %d --width 3 --peers --repeats 1",
        patterns[i].name, patterns[i].asked);
    cr_expect_str_eq(text_in(report, "pattern"), patterns[i].name);
    cr_expect_eq(number_in(report, "nodes"), nodes);
    cr_expect_eq(number_in(device_in(report, 0), "nodes"), nodes);
    const json_t *each = json_object_get(report, "per_launch"),
                 *peers = json_object_get(report, "peers");
    cr_expect_float_eq(number_in(each, "seconds") * nodes / number_in(report, "seconds"), 1, 1e-9);
    cr_expect_float_eq(
        number_in(each, "graph_seconds") * nodes / number_in(report, "graph_seconds"), 1, 1e-9);
    cr_expect_float_eq(number_in(each, "raw_seconds") * nodes / number_in(peers, "raw"), 1, 1e-9);
    cr_expect_eq(json_is_real(json_object_get(each, "unfused_seconds")), i % 2 == 0);
    const double first = number_in(report, "first_tenth_seconds"),
                 last = number_in(report, "last_tenth_seconds");
    cr_expect(first > 0 && last > 0 && first + last < number_in(report, "seconds"));
    cr_expect(json_is_integer(json_object_get(report, "growth_bytes")));
  }
}

Test(overhead, a_stream_is_timed_on_each_device_alone) {
  json_t *report = report_of(0, "overhead --devices portable/2 --discrete --policy round-robin "
                                "--pattern solver --nodes 16 --scaling --repeats 1");
  cr_expect_eq(nodes_on_two_devices(report), 16);
  cr_expect_gt(number_in(report, "efficiency"), 0);
}

Test(chain, runs_fused_and_unfused_beside_both_peers) {
  json_t *report = report_of(0, "chain --devices portable --bytes 5000 --peers --repeats 1");
  cr_expect_eq(number_in(report, "bytes"), 5120);
  cr_expect_eq(number_in(device_in(report, 0), "nodes"), 8);
  cr_expect_gt(number_in(report, "unfused_seconds"), 0);
  cr_expect_gt(number_in(json_object_get(report, "peers"), "raw"), 0);
  cr_expect_gt(number_in(json_object_get(report, "peers"), "raw_fused"), 0);
}

Test(overhead, replay_is_the_default_and_an_unknown_pattern_is_refused) {
  cr_expect_str_eq(
      text_in(report_of(0, "overhead --devices portable --nodes 5 --repeats 1"), "pattern"),
      "replay");
  expect_error(report_of(2, "overhead --devices portable --pattern lazy"),
               "round-trip, solver or long, not 'lazy'");
}

// Conjugate gradients need an iteration for each distinct eigenvalue, and a 3 x 3 grid has five.
Test(cg, ends_after_as_many_iterations_as_there_are_eigenvalues) {
  json_t *report = report_of(0, "cg --devices portable --size 3 --peers --repeats 1");
  cr_expect_eq(number_in(report, "rows"), 9);
  cr_expect_eq(number_in(report, "entries"), 33);
  cr_expect_eq(number_in(report, "iterations"), 5);
  cr_expect_eq(number_in(device_in(report, 0), "nodes"), 2 + 5 * 5);
  cr_expect(json_is_true(json_object_get(report, "converged")));
  cr_expect_lt(number_in(report, "residual"), 1e-14);
  cr_expect_gt(number_in(report, "graph_seconds"), 0);
  cr_expect_gt(number_in(json_object_get(report, "peers"), "raw"), 0);
  cr_expect_null(json_object_get(report, "alone_seconds"));
}

// The grid has more work-groups than a work-group has work-items.
Test(cg, gives_the_same_bits_on_two_devices_and_times_each_alone) {
  const double residual =
      number_in(report_of(0, "cg --devices portable --size 70 --steps 9 --repeats 1"), "residual");
  json_t *report = report_of(
      0, "cg --devices portable/2 --discrete --policy round-robin --size 70 --steps 9 --repeats 1");
  cr_expect_eq(number_in(report, "residual"), residual);
  cr_expect_eq(number_in(report, "iterations"), 9);
  cr_expect(json_is_false(json_object_get(report, "converged")));
  const json_t *alone = json_object_get(report, "alone_seconds");
  cr_assert_eq(json_array_size(alone), 2);
  cr_expect_eq(
      number_in(report, "best_alone_seconds"),
      fmin(json_real_value(json_array_get(alone, 0)), json_real_value(json_array_get(alone, 1))));
  cr_expect_gt(number_in(report, "best_alone_seconds"), 0);
}

Test(cg, converges_on_bcsstk13) {
  const char *data = getenv("YOKE_TEST_DATA");
  if (!data)
    cr_skip_test("YOKE_TEST_DATA is not set");
  json_t *report =
      report_of(0, "cg --matrix '%s/bcsstk13.mtx' --devices portable --repeats 1", data);
  cr_expect_eq(number_in(report, "entries"), 83883);
  cr_expect_lt(number_in(report, "residual"), 2e-8);
}

Test(cg, a_matrix_that_it_cannot_solve_is_told_why) {
  static const char *const cases[][2] = {
      {"%%MatrixMarket matrix array real general\n1 2\n1\n1\n", "not square"},
      {"%%MatrixMarket matrix array real general\n2 2\n4\n1\n2\n4\n",
       "(1, 2) is 2 and (2, 1) is 1"},
      {"%%MatrixMarket matrix coordinate real general\n2 2 3\n1 1 4\n2 2 4\n2 1 1\n",
       "(2, 1) is 1 and (1, 2) is 0"},
      {"%%MatrixMarket matrix coordinate real symmetric\n1000000000 1000000000 1\n1 1 4\n",
       "only 1 entries"},
      {"%%MatrixMarket matrix array real symmetric\n2 2\n4\n1\n0\n", "diagonal entry 2 is 0"},
      {"%%MatrixMarket matrix array real symmetric\n2 2\n1\n2\n1\n", "not positive definite"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    expect_error(
        report_of(2, "cg --devices portable --matrix '%s'", scratch_file("a.mtx", cases[i][0])),
        cases[i][1]);
  expect_error(report_of(2, "cg --devices portable --size 1000000"), "too large");
  expect_error(report_of(2, "cg --devices portable --size 3 --matrix a.mtx"), "not both");
}

Test(cholesky, a_stream_makes_the_launches_of_the_graph) {
  static const char command[] =
      "cholesky --devices portable/2 --discrete --size 300 --tile 64 --repeats 1";
  json_t *report = report_of(0, "%s", command);
  const double nodes = nodes_on_two_devices(report), logdet = number_in(report, "logdet");
  cr_expect_null(json_object_get(report, "graph_seconds"));
  report = report_of(0, "%s --stream", command);
  cr_expect_eq(nodes_on_two_devices(report), nodes);
  cr_expect_eq(number_in(report, "logdet"), logdet);
  cr_expect_gt(number_in(report, "graph_seconds"), 0);
  expect_error(report_of(2, "%s --stream --scaling", command), "--scaling");
}
