// Workload `idle`: the processor time that this process spends while one long kernel runs on the
// strongest device, and with nothing to do. On a CPU device the first includes the kernel's core.
#include "bench/harness/raw.h"
#include "bench/harness/report.h"
#include "bench/harness/spin.h"

#include <math.h>
#include <uv.h>

enum {
  DEFAULT_MILLISECONDS = 2000
};

typedef struct waiter {
  yoke_kernel *kernel;
  yoke_buffer *words;
  yoke_graph *graph;
  yoke_profile *before, *after;
} waiter;

typedef struct stopwatch {
  double wall, processor;
} stopwatch;

static stopwatch start_stopwatch(void) {
  bench_wait_for_idle();
  return (stopwatch){bench_now(), bench_processor_seconds()};
}

// Gives the seconds since the start.
static double report_share(bench_session *session, const char *key, stopwatch start) {
  double seconds = bench_now() - start.wall;
  bench_set_number(session->report, key, (bench_processor_seconds() - start.processor) / seconds);
  return seconds;
}

static yoke_status record(bench_session *session, waiter *self, size_t device, double iterations) {
  uint32_t count = (uint32_t)fmin(iterations, UINT32_MAX);
  yoke_arg args[] = {yoke_whole(self->words, YOKE_READ_WRITE), yoke_value(&count, sizeof count)};
  yoke_launch launch = {
      .kernel = self->kernel,
      .range = {.global = {1}, .local = {1}, .work = BENCH_SPIN_OPERATIONS * count},
      .args = args,
      .arg_count = BENCH_COUNT(args)};
  yoke_graph_release(self->graph);
  yoke_graph_create(session->runtime, &self->graph);
  yoke_graph_launch(self->graph, &launch, NULL);
  return yoke_node_pin(self->graph, 0, device);
}

static yoke_status check_launches(waiter *self, uint32_t expected) {
  void *data;
  BENCH_TRY(yoke_host_acquire(self->words, yoke_all(), YOKE_READ, &data));
  uint32_t launches = *(const uint32_t *)data;
  BENCH_TRY(yoke_host_release(self->words, yoke_all(), YOKE_READ));
  return launches == expected ? YOKE_OK
                              : bench_wrong("the kernel ran %u times, not %u", launches, expected);
}

static yoke_status measure(bench_session *session, waiter *self) {
  size_t device = bench_strongest_device(session, 0);
  unsigned milliseconds = (unsigned)bench_or(session->options.milliseconds, DEFAULT_MILLISECONDS);
  double rate;
  BENCH_TRY(bench_spin_rate(session, device, &rate));
  BENCH_TRY(yoke_kernel_create(session->runtime, bench_spin_source, "spin", NULL, &self->kernel));
  BENCH_TRY(yoke_buffer_create(session->runtime, 2 * sizeof(uint32_t), NULL, &self->words));
  BENCH_TRY(record(session, self, device, 1));
  BENCH_TRY(yoke_graph_run(self->graph)); // This builds the kernel.
  BENCH_TRY(record(session, self, device, rate * milliseconds * 1e-3));

  BENCH_TRY(yoke_runtime_profile(session->runtime, &self->before));
  stopwatch start = start_stopwatch();
  BENCH_TRY(yoke_graph_run(self->graph));
  bench_set_number(session->report, "seconds", report_share(session, "waiting_cores", start));
  BENCH_TRY(yoke_runtime_profile(session->runtime, &self->after));
  bench_report_devices(session, self->before, self->after);

  start = start_stopwatch();
  uv_sleep(milliseconds);
  report_share(session, "idle_cores", start);
  return check_launches(self, 2);
}

static yoke_status run_idle(bench_session *session) {
  waiter self = {0};
  yoke_status status = measure(session, &self);
  yoke_profile_release(self.before);
  yoke_profile_release(self.after);
  yoke_graph_release(self.graph);
  yoke_buffer_release(self.words);
  yoke_kernel_release(self.kernel);
  return status;
}

const bench_workload bench_idle_workload = {
    .name = "idle",
    .summary = "Measures the host's processor time during a long kernel, and with nothing to do.",
    .kind = BENCH_DEVICES,
    .flags = {{"kernel-ms", "the length of the kernel and of the pause (2000)"}},
    .run = run_idle,
};
