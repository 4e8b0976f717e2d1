// Workload `tune`.
#include "bench/harness/report.h"
#include "bench/inputs/dense.h"

#include <stdio.h>
#include <string.h>

// The report's row for one device and precision. The first trial that works is the built-in one.
static void note_trial(void *row, const yoke_blas_trial *trial) {
  fprintf(stderr, "  %2zu/%zu  %-44s", trial->number, trial->count, trial->parameters);
  if (trial->failure)
    fprintf(stderr, "left out: %.*s\n", (int)BENCH_MIN(strcspn(trial->failure, "\n"), 100),
            trial->failure);
  else
    fprintf(stderr, "%10.1f GFLOP/s%s\n", trial->gflops, trial->is_best ? "  best so far" : "");
  if (!trial->is_best)
    return;
  bench_set_count(row, "size", trial->size);
  if (!json_object_get(row, "built_in_gflops"))
    bench_set_number(row, "built_in_gflops", trial->gflops);
  bench_set_number(row, "gflops", trial->gflops);
  bench_set_text(row, "parameters", trial->parameters);
}

static yoke_status tune(bench_session *session, yoke_blas *blas, size_t device,
                        size_t element_size) {
  const char *precision = bench_precision_name(element_size);
  fprintf(stderr, "Device %zu (%s), %s\n", device, bench_device(session, device).name, precision);
  json_t *row = json_pack("{s:I, s:s}", "device", (json_int_t)device, "precision", precision);
  if (json_array_append_new(json_object_get(session->report, "tuned"), row) != 0)
    return bench_out_of_memory();
  const yoke_blas_tuning tuning = {.device = device,
                                   .precision = bench_precision(element_size),
                                   .size = session->options.size,
                                   .trials = session->options.trials,
                                   .progress = note_trial,
                                   .user = row};
  return yoke_blas_tune(blas, &tuning);
}

// Equal devices share what is stored.
static bool is_like_previous(const bench_session *session, size_t device) {
  for (size_t earlier = 0; earlier < device; earlier++)
    if (bench_are_alike(session, earlier, device))
      return true;
  return false;
}

static yoke_status tune_all(bench_session *session, yoke_blas *blas) {
  for (size_t device = 0; device < yoke_runtime_device_count(session->runtime); device++) {
    const size_t widest = bench_device(session, device).capabilities & YOKE_DEVICE_FP64 ? 8 : 4;
    for (size_t size = 2; size <= widest && !is_like_previous(session, device); size *= 2)
      if (size == bench_or(session->options.element_size, size))
        BENCH_TRY(tune(session, blas, device, size));
  }
  return YOKE_OK;
}

static yoke_status run_tune(bench_session *session) {
  const double start = bench_now();
  bench_dense dense;
  yoke_status status = bench_dense_open(session, sizeof(float), &dense);
  json_object_del(session->report, "precision");
  json_object_set_new(session->report, "tuned", json_array());
  if (status == YOKE_OK)
    status = tune_all(session, dense.blas);
  bench_set_number(session->report, "seconds", bench_now() - start);
  yoke_blas_release(dense.blas);
  return status;
}

const bench_workload bench_tune_workload = {
    .name = "tune",
    .summary =
        "Finds each device's fastest matrix product, and keeps it in the cache for later use.",
    .kind = BENCH_DEVICES,
    .takes_f16 = true,
    .flags = {{"precision", "(all that a device has)"},
              {"size", "the rows of the trial matrices (chosen for each device)"},
              {"trials", "the most parameter sets to try for each (all)"}},
    .run = run_tune,
};
