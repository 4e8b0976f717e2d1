#include "bench/harness/timing.h"

#include "bench/harness/progress.h"
#include "bench/harness/report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

// The first run builds the kernels and the next ones teach the scheduler their costs.
enum {
  MIN_WARM_UPS = 2,
  MAX_WARM_UPS = 6,
  MAX_SLOW_WARM_UPS = 400,
  MIN_ROUNDS = 3,
  MAX_ROUNDS = 51
};
static const double WARM_UP_SECONDS = 1, SLOW_WARM_UP_SECONDS = 4, RUNNER_SECONDS = 1;

double bench_now(void) {
  return (double)uv_hrtime() * 1e-9;
}

double bench_processor_seconds(void) {
  uv_rusage_t usage;
  uv_getrusage(&usage);
  return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
         (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1e-6;
}

void bench_wait_for_idle(void) {
  // The window is longer than a scheduler tick, at which other threads' time is counted.
  const unsigned window_milliseconds = 5;
  for (double deadline = bench_now() + 1; bench_now() < deadline;) {
    double used = bench_processor_seconds();
    uv_sleep(window_milliseconds);
    if (bench_processor_seconds() - used < window_milliseconds * 1e-4)
      return;
  }
}

yoke_status bench_time_run(const bench_runner *runner, double *out_seconds) {
  double start = bench_now();
  yoke_status status = runner->run(runner->state);
  *out_seconds = runner->measure ? runner->measure(runner->state) : bench_now() - start;
  return status;
}

size_t bench_round_count(size_t repeats, double run_seconds) {
  return bench_or(repeats,
                  (size_t)fmax(MIN_ROUNDS, fmin(RUNNER_SECONDS / run_seconds, MAX_ROUNDS)));
}

static yoke_status run_once(bench_session *session, bench_runner *runner, bool waits_for_idle,
                            double *out_seconds) {
  yoke_profile *before = NULL, *after = NULL;
  yoke_status status = YOKE_OK;
  if (waits_for_idle)
    bench_wait_for_idle();
  if (runner->prepare)
    status = runner->prepare(runner->state);
  if (status == YOKE_OK && runner->profiled)
    status = yoke_runtime_profile(session->runtime, &before);
  if (status == YOKE_OK)
    status = bench_time_run(runner, out_seconds);
  if (status == YOKE_OK && runner->profiled)
    status = yoke_runtime_profile(session->runtime, &after);
  if (after)
    bench_report_devices(session, before, after);
  yoke_status finished = runner->finish ? runner->finish(runner->state) : YOKE_OK;
  yoke_profile_release(before);
  yoke_profile_release(after);
  return status != YOKE_OK ? status : finished;
}

// Gives the wall time of the last run, with its preparation.
static yoke_status warm_up(bench_session *session, bench_runner *runner, double *out_seconds) {
  double spent = 0, unused;
  const size_t most = runner->settles_slowly ? MAX_SLOW_WARM_UPS : MAX_WARM_UPS;
  const double enough = runner->settles_slowly ? SLOW_WARM_UP_SECONDS : WARM_UP_SECONDS;
  for (size_t i = 0; i < MIN_WARM_UPS || (i < most && spent < enough); i++) {
    bench_progress("warm-up %zu%s%s", i + 1, *runner->name ? " of " : "", runner->name);
    double start = bench_now();
    BENCH_TRY(run_once(session, runner, i == 0, &unused));
    *out_seconds = bench_now() - start;
    spent += i ? *out_seconds : 0;
  }
  return YOKE_OK;
}

static int compare_doubles(const void *left, const void *right) {
  double a = *(const double *)left, b = *(const double *)right;
  return (a > b) - (a < b);
}

double bench_median(double *samples, size_t count) {
  qsort(samples, count, sizeof *samples, compare_doubles);
  return (samples[(count - 1) / 2] + samples[count / 2]) / 2;
}

yoke_status bench_time(bench_session *session, bench_runner *runners, size_t count,
                       size_t repeats) {
  double round_seconds = 0;
  for (size_t i = 0; i < count; i++) {
    double seconds = 0;
    BENCH_TRY(warm_up(session, &runners[i], &seconds));
    round_seconds += seconds;
  }
  size_t rounds = bench_round_count(repeats, round_seconds / (double)count);

  double *samples = calloc(count * rounds + 1, sizeof *samples);
  size_t *order = calloc(count + 1, sizeof *order);
  yoke_status status = samples && order ? YOKE_OK : bench_out_of_memory();
  unsigned seed = 1;
  for (size_t round = 0; round < rounds && status == YOKE_OK; round++) {
    // A runner finds the caches and clocks as the one before left them, so the order varies.
    for (size_t i = 0; i < count; i++) {
      size_t other = (size_t)rand_r(&seed) % (i + 1);
      order[i] = order[other];
      order[other] = i;
    }
    for (size_t i = 0; i < count && status == YOKE_OK; i++) {
      bench_runner *runner = &runners[order[i]];
      bench_progress("round %zu of %zu%s%s", round + 1, rounds, *runner->name ? ", " : "",
                     runner->name);
      status = run_once(session, runner, count > 1, &samples[order[i] * rounds + round]);
    }
  }
  for (size_t i = 0; i < count && status == YOKE_OK; i++) {
    runners[i].seconds = bench_median(&samples[i * rounds], rounds);
    bench_progress("checking %s", *runners[i].name ? runners[i].name : "the result");
    status = runners[i].check ? runners[i].check(runners[i].state) : YOKE_OK;
  }
  free(order);
  free(samples);
  return status;
}

void bench_close(bench_runner *runners, size_t count) {
  char *message = strdup(yoke_last_error());
  for (size_t i = count; i-- > 0;) {
    if (runners[i].close && runners[i].state)
      runners[i].close(runners[i].state);
    runners[i] = (bench_runner){0};
  }
  if (message)
    yoke_fail(YOKE_ERROR_HOST, "%s", message);
  free(message);
}
