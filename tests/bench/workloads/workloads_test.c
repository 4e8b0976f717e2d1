// Each workload, run small. The program checks its own results; checks_test.c tests those checks.
#include "tests/bench/support.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static void expect_work_on(const json_t *report, size_t device_count) {
  cr_expect_gt(number_in(report, "seconds"), 0);
  cr_assert_eq(json_array_size(json_object_get(report, "devices")), device_count);
  for (size_t i = 0; i < device_count; i++)
    cr_expect_gt(number_in(device_in(report, i), "nodes"), 0, "device %zu did nothing", i);
}

static void expect_peer(const json_t *report, const char *name) {
  cr_expect_gt(number_in(json_object_get(report, "peers"), name), 0);
}

// StarPU cannot see sub-devices.
static void list_two_whole_devices(void) {
  setenv("POCL_DEVICES", "basic basic", 1);
}

Test(workloads, devices_lists_limits_and_skipped_platforms) {
  json_t *report = report_of(0, "devices --devices portable --memory 64M --max-alloc=1.5MiB");
  json_t *device = device_in(report, 0);
  cr_expect(strstr(text_in(device, "platform"), "Portable"));
  cr_expect_eq(number_in(device, "memory_bytes"), 64 << 20);
  cr_expect_eq(number_in(device, "allocation_bytes"), 3 << 19);
  cr_expect_str_eq(json_string_value(json_array_get(json_object_get(device, "capabilities"), 0)),
                   "cpu");
  cr_expect(json_is_array(json_object_get(device, "quirks")) &&
            json_object_get(device, "numa_node"));
  cr_expect(strstr(run_bench("devices").output, "Clover"), "Mesa's empty platform is not listed");
}

Test(workloads, the_demonstration_splits_a_lone_processor) {
  expect_work_on(report_of(0, "--size 300 --tile 64 --policy round-robin --repeats 1"), 2);
}

Test(workloads, the_demonstration_prints_who_did_what_on_a_processor_that_cannot_split) {
  setenv("POCL_DEVICES", "basic", 1);
  outcome result = run_bench("--size 100 --repeats 1");
  cr_assert_eq(result.status, 0, "%s", result.errors);
  cr_expect(strstr(result.output, "logdet") && strstr(result.output, "busy_seconds") &&
                strstr(result.output, "basic"),
            "%s", result.output);
}

Test(workloads, cholesky_gives_the_determinant_of_a_file) {
  const char *path = scratch_file(
      "a.mtx", "%%MatrixMarket matrix array integer symmetric\n3 3\n4\n12\n-16\n37\n-43\n98\n");
  json_t *report = report_of(0, "cholesky --devices portable --tile 2 --matrix '%s'", path);
  cr_expect_float_eq(number_in(report, "logdet"), log(36), 1e-12);
  cr_expect_lt(number_in(report, "residual"), 1e-14);
}

Test(workloads, cholesky_factors_bcsstk13_on_two_devices) {
  const char *data = getenv("YOKE_TEST_DATA");
  if (!data)
    cr_skip_test("YOKE_TEST_DATA is not set");
  json_t *report =
      report_of(0, "cholesky --matrix '%s/bcsstk13.mtx' --devices portable/2 --repeats 1", data);
  cr_expect_float_eq(number_in(report, "logdet") / 38330.04461650227, 1, 1e-9);
  expect_work_on(report, 2);
}

// The tile is ragged, and large enough that one operation takes several launches.
Test(workloads, cholesky_runs_beside_starpu_and_lapack) {
  if (getenv("YOKE_TEST_LONG")) // Each device compiles its own kernels, for each side.
    list_two_whole_devices();
  json_t *report =
      report_of(0, "cholesky --devices portable --size 1000 --tile 300 --peers --repeats 1");
  expect_peer(report, "starpu");
  expect_peer(report, "lapack");
}

Test(workloads, scaling_times_each_device_alone) {
  json_t *report =
      report_of(0, "cholesky --devices portable/2 --size 128 --scaling --peers --repeats 1");
  json_t *alone = json_object_get(report, "alone_seconds");
  cr_assert_eq(json_array_size(alone), 2);
  double rates = 1 / json_number_value(json_array_get(alone, 0)) +
                 1 / json_number_value(json_array_get(alone, 1));
  cr_expect_float_eq(number_in(report, "efficiency") * number_in(report, "seconds") * rates, 1,
                     1e-9);
  cr_expect_gt(number_in(report, "raw_efficiency"), 0);
  cr_expect(strstr(text_in(json_object_get(report, "skipped_peers"), "starpu"), "POCL_DEVICES"));
}

Test(workloads, gemm_keeps_its_matrices_on_discrete_devices) {
  json_t *report = report_of(0, "gemm --devices portable/2 --discrete --policy round-robin "
                                "--precision f64 --size 150 --tile 64 --repeats 1");
  expect_work_on(report, 2);
  cr_expect_float_eq(number_in(report, "gflops") * number_in(report, "seconds"),
                     2 * 150e-3 * 150e-3 * 150e-3, 1e-12);
  cr_expect_gt(number_in(device_in(report, 0), "peak_bytes"), 0);
}

Test(workloads, gemm_takes_f16_and_only_the_peer_that_is_named) {
  json_t *report = report_of(
      0, "gemm --devices portable --precision f16 --size 150 --peer openblas --repeats 1");
  cr_expect_eq(json_object_size(json_object_get(report, "skipped_peers")), 1);
  cr_expect(strstr(text_in(json_object_get(report, "skipped_peers"), "openblas"), "f16"));
}

Test(workloads, gemm_takes_a_shape_or_sweeps_nine) {
  json_t *report =
      report_of(0, "gemm --devices portable --shape 70,3,129,TN --peer openblas --repeats 1");
  cr_expect_float_eq(number_in(report, "gflops") * number_in(report, "seconds"),
                     2e-9 * 70 * 3 * 129, 1e-12);
  report = report_of(0, "gemm --devices portable --sweep --size 32 --peer openblas --repeats 1");
  const json_t *ratios = json_object_get(report, "over_openblas");
  const char *shape;
  json_t *rate;
  double product = 1, least = INFINITY;
  json_object_foreach (json_object_get(report, "sweep"), shape, rate) {
    product *= number_in(ratios, shape);
    least = fmin(least, number_in(ratios, shape));
  }
  cr_expect_float_eq(pow(product, 1.0 / 9) / number_in(ratios, "geometric_mean"), 1, 1e-6);
  cr_expect_eq(number_in(ratios, "least"), least);
  cr_expect_eq(number_in(ratios, "shapes"), 9);
  cr_expect_gt(number_in(ratios, "67,67,67,NN"), 0);
  static const char *const wrong[] = {"1,2", "1,2,0", "1,2,-3", "1,2,3,", "1,2,3,TX", "1x2x3"};
  for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++)
    cr_expect(strstr(text_in(report_of(2, "gemm --devices portable --shape %s", wrong[i]), "error"),
                     "--shape takes"));
}

Test(workloads, a_resident_factorization_copies_only_its_pivots) {
  json_t *report =
      report_of(0, "cholesky --devices portable --discrete --resident --size 300 --repeats 1");
  cr_expect_eq(number_in(device_in(report, 0), "bytes_in"), 0);
  cr_expect_lt(number_in(device_in(report, 0), "bytes_out"), 100);
}

Test(workloads, tune_finds_what_gemm_then_uses) {
  json_t *tuned =
      json_object_get(report_of(0, "tune --devices portable --precision f64 --trials 3"), "tuned");
  cr_assert_eq(json_array_size(tuned), 1);
  json_t *row = json_incref(json_array_get(tuned, 0)); // The next report frees this one.
  cr_expect_geq(number_in(row, "gflops"), number_in(row, "built_in_gflops"));
  json_t *report = report_of(0, "gemm --devices portable --precision f64 --size 64 --repeats 1");
  cr_expect_str_eq(text_in(report, "parameters"), text_in(row, "parameters"));
  json_decref(row);
}

Test(workloads, gemm_runs_beside_its_peers) {
  if (!getenv("YOKE_TEST_LONG"))
    cr_skip_test("CLBlast takes long to build; set YOKE_TEST_LONG=1");
  json_t *report = report_of(0, "gemm --devices portable/2 --size 101 --peers --repeats 1");
  expect_peer(report, "clblast");
  expect_peer(report, "openblas");
  cr_expect(strstr(text_in(json_object_get(report, "skipped_peers"), "cublas"), "NVIDIA"));
}

Test(workloads, stencil_is_right_across_two_platforms) {
  json_t *report = report_of(0, "stencil --devices portable,rusticl --policy round-robin "
                                "--size 131 --steps 5 --repeats 1");
  expect_work_on(report, 2);
  cr_expect_str_neq(text_in(device_in(report, 0), "platform"),
                    text_in(device_in(report, 1), "platform"));
}

Test(workloads, stencil_moves_only_its_halos_whether_swapped_or_unrolled) {
  for (int unrolls = 0; unrolls < 2; unrolls++) {
    json_t *report = report_of(0,
                               "stencil --devices portable/2 --discrete --policy round-robin "
                               "--size 100 --steps 7 --repeats 1 %s",
                               unrolls ? "--unroll" : "");
    for (size_t i = 0; i < 2; i++)
      cr_expect_eq(number_in(device_in(report, i), "bytes_in"), sizeof(float) * 100 * 7);
    cr_expect_eq(number_in(report, "halo_bytes"), 2 * sizeof(float) * 100 * 7);
    cr_expect_eq(number_in(report, "moved_bytes"), number_in(report, "halo_bytes"));
  }
}

static void expect_within_caps(const json_t *report, double memory, double allocation) {
  expect_work_on(report, 2);
  for (size_t i = 0; i < 2; i++) {
    cr_expect_leq(number_in(device_in(report, i), "peak_bytes"), memory);
    cr_expect_leq(number_in(device_in(report, i), "largest_allocation"), allocation);
  }
}

Test(workloads, stencil_is_right_on_a_grid_that_fits_no_device) {
  expect_within_caps(report_of(0, "stencil --devices portable/2 --size 4096 --memory 16M "
                                  "--max-alloc 4M --policy round-robin --steps 2 --repeats 1"),
                     16 << 20, 4 << 20);
}

Test(workloads, stream_passes_a_buffer_through_devices_that_cannot_hold_it) {
  expect_within_caps(report_of(0, "stream --devices portable/2 --bytes 10000001 --memory 2M "
                                  "--max-alloc 1M --policy round-robin --steps 2"),
                     2 << 20, 1 << 20);
}

Test(workloads, nbody_is_right_on_two_devices_and_on_each_alone) {
  json_t *report = report_of(0, "nbody --devices portable/2 --discrete --policy round-robin "
                                "--size 301 --steps 3 --scaling --repeats 1");
  expect_work_on(report, 2);
  cr_expect_float_eq(number_in(report, "gflops") * number_in(report, "seconds"),
                     20e-9 * 301 * 301 * 3, 1e-12);
  cr_expect_gt(number_in(report, "efficiency"), 0);
}

Test(workloads, inferred_moves_what_the_declared_form_does) {
  json_t *report = report_of(0, "inferred --devices portable/2 --discrete --policy round-robin "
                                "--pattern histogram --repeats 1");
  double moved = number_in(json_object_get(report, "moved_bytes"), "histogram");
  cr_expect_geq(moved, 1 << 23);
  cr_expect_eq(moved, number_in(json_object_get(report, "declared_moved_bytes"), "histogram"));
}

Test(workloads, unchanged_runs_a_launch_that_is_larger_than_the_devices) {
  json_t *report = report_of(0, "unchanged --devices portable/2 --memory 2M --pattern triad "
                                "--bytes 6M --peers --repeats 1");
  cr_expect_gt(number_in(json_object_get(report, "over_bare"), "triad"), 0);
}

Test(workloads, plan_records_each_shape_for_real_devices) {
  static const char *const shapes[] = {"cholesky", "chains", "fan", "random"};
  for (size_t i = 0; i < 4; i++) {
    json_t *report =
        report_of(0, "plan --devices portable/2 --discrete --nodes 220 --shape %s", shapes[i]);
    cr_expect_eq(number_in(report, "nodes"), 220);
    cr_expect_gt(number_in(report, "makespan"), 0);
  }
  report_of(2, "plan --devices portable --gpus 2");
}

Test(workloads, a_trace_holds_the_nodes) {
  const char *path = scratch_path("trace.json");
  report_of(0, "stencil --devices portable --size 1 --steps 2 --repeats 1 --trace '%s'", path);
  json_t *trace = json_load_file(path, 0, NULL);
  cr_assert_not_null(trace);
  char *text = json_dumps(trace, 0);
  cr_expect(strstr(text, "stencil"));
  free(text);
  json_decref(trace);
}

Test(workloads, overhead_runs_beside_a_bare_loop_and_starpu, .init = list_two_whole_devices) {
  json_t *report =
      report_of(0, "overhead --devices portable --nodes 100 --width 3 --peers --repeats 2");
  cr_expect_eq(number_in(device_in(report, 0), "nodes") + number_in(device_in(report, 1), "nodes"),
               100);
  cr_expect_gt(number_in(report, "first_seconds"), 0);
  expect_peer(report, "raw");
  expect_peer(report, "starpu");
}

// Task i waits for all before it, so the later ones have more than a kernel takes as inputs.
static const char *write_dense_graph(int task_count) {
  json_t *tasks = json_array(), *dependencies = json_array();
  for (int i = 0; i < task_count; i++) {
    json_array_append_new(tasks,
                          json_pack("{s:o, s:i}", "name", json_sprintf("t%d", i), "cost", i));
    for (int j = 0; j < i; j++)
      json_array_append_new(dependencies,
                            json_pack("{s:o, s:o, s:i}", "source", json_sprintf("t%d", j), "target",
                                      json_sprintf("t%d", i), "size", 1));
  }
  json_t *graph =
      json_pack("{s:{s:o, s:o}, s:{s:[{s:s, s:i}], s:[]}}", "task_graph", "tasks", tasks,
                "dependencies", dependencies, "network", "nodes", "name", "n", "speed", 1, "edges");
  const char *path = scratch_path("graph.json");
  cr_assert_eq(json_dump_file(graph, path, 0), 0);
  json_decref(graph);
  return path;
}

Test(workloads, taskgraph_runs_beside_starpu, .init = list_two_whole_devices) {
  json_t *report =
      report_of(0,
                "taskgraph --devices portable --policy round-robin --task-us 50 --peers "
                "--repeats 1 --graph '%s'",
                write_dense_graph(8));
  expect_work_on(report, 2);
  cr_expect_gt(number_in(report, "predicted_seconds"), 0);
  expect_peer(report, "starpu");
}

Test(workloads, transfer_copies_the_whole_buffer_by_every_route) {
  json_t *report = report_of(0, "transfer --devices portable --bytes 1M --peers --repeats 1");
  cr_expect_eq(number_in(device_in(report, 0), "bytes_in"), 1 << 20);
  cr_expect_eq(json_object_size(json_object_get(report, "rates")), 8);
  expect_peer(report, "pinned_in");
  expect_peer(report, "pageable_out");
}

Test(workloads, idle_reports_both_shares) {
  json_t *report = report_of(0, "idle --devices portable --kernel-ms 50");
  expect_work_on(report, 1);
  cr_expect_gt(number_in(report, "waiting_cores"), 0);
  cr_expect_geq(number_in(report, "idle_cores"), 0);
}
