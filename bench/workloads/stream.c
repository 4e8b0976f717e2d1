// Workload `stream`: one split launch changes every word of a wrapped buffer, which may be larger
// than any allocation and than all the devices' memory. It runs once, since it may be huge.
#include "bench/harness/host.h"
#include "bench/harness/report.h"
#include "bench/harness/timing.h"

#include <sys/mman.h>
#include <uv.h>

extern const char bench_stream_source[];

enum {
  DEFAULT_BYTES = 256 << 20,
  GROUP = 256
};

typedef struct stream {
  uint32_t *words;
  uint64_t count;
  size_t items, steps, threads;
  yoke_kernel *kernel;
  yoke_buffer *buffer;
  yoke_graph *graph;
} stream;

static uint32_t initial_word(uint64_t index) {
  return (uint32_t)(index * 0x9e3779b97f4a7c15 >> 32);
}

static yoke_status fill_share(void *state, size_t thread) {
  const stream *self = state;
  uint64_t end = self->count * (thread + 1) / self->threads;
  for (uint64_t i = self->count * thread / self->threads; i < end; i++)
    self->words[i] = initial_word(i);
  return YOKE_OK;
}

static yoke_status check_share(void *state, size_t thread) {
  const stream *self = state;
  uint32_t factor = 1, terms = 0; // All the steps together give word * factor + term * terms.
  for (size_t step = 0; step < self->steps; step++) {
    factor *= 3;
    terms = terms * 3 + 1;
  }
  uint64_t end = self->count * (thread + 1) / self->threads;
  for (uint64_t i = self->count * thread / self->threads; i < end; i++) {
    uint32_t term = (uint32_t)(i + (i >> 32) * 5 + i / GROUP * 7 + (self->items >> 8));
    uint32_t expected = initial_word(i) * factor + term * terms;
    if (self->words[i] != expected)
      return bench_wrong("word %zu is %#x, not %#x", (size_t)i, self->words[i], expected);
  }
  return YOKE_OK;
}

static yoke_status record(yoke_runtime *runtime, stream *self) {
  BENCH_TRY(yoke_kernel_create(runtime, bench_stream_source, "stream", NULL, &self->kernel));
  BENCH_TRY(
      yoke_buffer_wrap(runtime, self->words, self->count * sizeof(uint32_t), NULL, &self->buffer));
  BENCH_TRY(yoke_graph_create(runtime, &self->graph));
  yoke_slices word = {.bytes = sizeof(uint32_t)};
  yoke_arg args[] = {yoke_sliced(self->buffer, YOKE_READ_WRITE, &word),
                     yoke_value(&self->count, sizeof self->count)};
  yoke_launch launch = {.kernel = self->kernel,
                        .range = {.global = {self->items}, .local = {GROUP}},
                        .args = args,
                        .arg_count = BENCH_COUNT(args),
                        .split = YOKE_SPLIT_X};
  for (size_t step = 0; step < self->steps; step++)
    BENCH_TRY(yoke_graph_launch(self->graph, &launch, NULL));
  return YOKE_OK;
}

// Planning builds the kernel, which keeps that out of the time.
static yoke_status report_pieces(bench_session *session, const stream *self) {
  yoke_plan *plan;
  yoke_plan_step step = {0};
  BENCH_TRY(yoke_graph_plan(self->graph, &plan));
  yoke_status status = yoke_plan_node(plan, 0, &step);
  bench_set_count(session->report, "pieces", step.piece_count);
  yoke_plan_release(plan);
  return status;
}

static yoke_status time_and_check(bench_session *session, stream *self) {
  BENCH_TRY(bench_parallel_for(fill_share, self, self->threads));
  BENCH_TRY(record(session->runtime, self));
  BENCH_TRY(report_pieces(session, self));
  double start = bench_now();
  BENCH_TRY(yoke_graph_run(self->graph));
  BENCH_TRY(yoke_host_acquire(self->buffer, yoke_all(), YOKE_READ, NULL));
  double seconds = bench_now() - start;
  bench_set_number(session->report, "seconds", seconds);
  bench_set_number(session->report, "gbytes_per_second",
                   2e-9 * (double)(self->count * sizeof(uint32_t)) * (double)self->steps / seconds);
  yoke_profile *profile;
  BENCH_TRY(yoke_runtime_profile(session->runtime, &profile));
  bench_report_devices(session, NULL, profile);
  yoke_profile_release(profile);
  return bench_parallel_for(check_share, self, self->threads);
}

static yoke_status run_stream(bench_session *session) {
  size_t count = bench_divide_up(bench_or(session->options.bytes, DEFAULT_BYTES), sizeof(uint32_t));
  size_t bytes = count * sizeof(uint32_t);
  BENCH_TRY(bench_require_memory((double)bytes));
  void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED)
    return bench_out_of_memory();
  madvise(memory, bytes, MADV_HUGEPAGE); // Page faults would be most of the time to fill it.
  stream self = {.words = memory,
                 .count = count,
                 .items = bench_divide_up(count, GROUP) * GROUP,
                 .steps = bench_or(session->options.steps, 1),
                 .threads = BENCH_MIN(uv_available_parallelism(), YOKE_MAX_DEVICES)};
  bench_set_count(session->report, "bytes", bytes);
  yoke_status status = time_and_check(session, &self);
  yoke_graph_release(self.graph);
  yoke_kernel_release(self.kernel);
  yoke_buffer_release(self.buffer);
  munmap(memory, bytes);
  return status;
}

const bench_workload bench_stream_workload = {
    .name = "stream",
    .summary = "Changes every word of one buffer, which may be larger than the devices' memory.",
    .kind = BENCH_DEVICES,
    .flags = {{"bytes", "the size of the buffer (256M)"}, {"steps", "the passes over it (1)"}},
    .run = run_stream,
};
