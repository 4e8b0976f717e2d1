// Times several ways of doing one job, interleaved, so that a noisy machine treats them alike.
#ifndef YOKE_BENCH_HARNESS_TIMING_H
#define YOKE_BENCH_HARNESS_TIMING_H

#include "bench/harness/harness.h"

// One way of doing the job. Only `run` is required, and only `run` is timed.
typedef struct bench_runner {
  void *state;
  yoke_status (*prepare)(void *state); // Before each run.
  yoke_status (*run)(void *state);
  yoke_status (*finish)(void *state); // After each run, even a failed one.
  yoke_status (*check)(void *state);  // After the last run.
  void (*close)(void *state);         // Must cope with a runner that was only partly opened.
  double (*measure)(void *state);     // The latest run's figure, if not its wall time.
  bool profiled;       // The report's `devices` describe this runner's last timed run.
  bool settles_slowly; // Its fused kernels are built in the background, so it warms up for longer.
  char name[48];       // For the line of progress. It may be empty.

  double seconds; // The median, once timed.
} bench_runner;

// Monotonic seconds.
double bench_now(void);

// The processor time of all of this process's threads.
double bench_processor_seconds(void);

// Waits, for a second at most, until this process's other threads have stopped spinning.
void bench_wait_for_idle(void);

// It sorts the samples.
double bench_median(double *samples, size_t count);

// Calls `run` alone, and gives its wall time or what `measure` says.
yoke_status bench_time_run(const bench_runner *runner, double *out_seconds);

// `repeats`, or if that is 0 as many runs as fit a second, from 3 to 51.
size_t bench_round_count(size_t repeats, double run_seconds);

// Warms each runner up, times bench_round_count rounds of all of them, and checks each.
yoke_status bench_time(bench_session *session, bench_runner *runners, size_t count, size_t repeats);

// Closes and zeroes the runners. The message of an earlier failure survives it.
void bench_close(bench_runner *runners, size_t count);

#endif
