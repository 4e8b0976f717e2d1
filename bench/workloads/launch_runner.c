#include "bench/workloads/launch_runner.h"

#include "bench/harness/report.h"
#include "bench/harness/spin.h"
#include "bench/inputs/launches.h"

#include <stdlib.h>
#include <uv.h>

enum {
  ROUNDS_PER_SAMPLE = 1 << 16 // Of resident memory, which takes a few launches' time to read.
};

typedef struct chain {
  yoke_buffer *block;
  yoke_arg args[2];
  yoke_launch launches[BENCH_TICKS];
  yoke_graph *graph;
  yoke_run *latest;
} chain;

typedef struct launch_runner {
  const bench_launches *problem;
  bool reported;
  yoke_runtime *runtime;
  yoke_kernel *kernels[BENCH_TICKS];
  yoke_stream *stream; // NULL for graphs and acquires.
  chain *chains;
  size_t runs;
  double first_tenth, last_tenth; // Seconds, in the latest run.
  size_t resident, peak;          // Bytes, before the latest run and during it.
  size_t growth;                  // The most in any run.
} launch_runner;

static yoke_status acquire_count(yoke_buffer *block, uint32_t *out_count) {
  void *data;
  BENCH_TRY(yoke_host_acquire(block, yoke_bytes(0, sizeof *out_count), YOKE_READ, &data));
  *out_count = *(const uint32_t *)data;
  return yoke_host_release(block, yoke_bytes(0, sizeof *out_count), YOKE_READ);
}

static yoke_status check_chain(const launch_runner *self, size_t rounds, size_t index) {
  yoke_buffer *block = self->chains[index].block;
  uint32_t count = 0;
  BENCH_TRY(self->stream
                ? yoke_stream_read(self->stream, block, yoke_bytes(0, sizeof count), &count)
                : acquire_count(block, &count));
  return bench_launches_check(self->problem, self->stream ? "the stream" : "an acquire", self->runs,
                              rounds, index, count);
}

// ---- Through a stream --------------------------------------------------------------------------

static size_t resident_bytes(void) {
  size_t bytes = 0;
  uv_resident_set_memory(&bytes);
  return bytes;
}

static yoke_status note_resident(void *state) {
  launch_runner *self = state;
  self->resident = self->peak = resident_bytes();
  return YOKE_OK;
}

static yoke_status note_growth(void *state) {
  launch_runner *self = state;
  const size_t bytes = resident_bytes();
  self->peak = BENCH_MAX(self->peak, bytes);
  self->growth = BENCH_MAX(self->growth, self->peak - self->resident);
  return YOKE_OK;
}

static yoke_status stream_rounds(launch_runner *self, size_t first, size_t end) {
  const bench_launches *problem = self->problem;
  for (size_t round = first; round < end; round++) {
    const size_t index = round % problem->chains;
    for (size_t i = 0; i < problem->round_launches; i++)
      BENCH_TRY(yoke_stream_launch(
          self->stream, &self->chains[index].launches[bench_launches_kernel(problem, round, i)]));
    if (problem->wait == BENCH_WAIT_READ)
      BENCH_TRY(check_chain(self, round + 1, index));
    else if (problem->wait == BENCH_WAIT_FINISH)
      BENCH_TRY(yoke_stream_finish(self->stream));
    if ((round + 1) % ROUNDS_PER_SAMPLE == 0)
      BENCH_TRY(note_growth(self));
  }
  return YOKE_OK;
}

static yoke_status run_stream(void *state) {
  launch_runner *self = state;
  const size_t rounds = self->problem->rounds, tenth = rounds / 10;
  double start = bench_now();
  BENCH_TRY(stream_rounds(self, 0, tenth));
  self->first_tenth = bench_now() - start;
  BENCH_TRY(stream_rounds(self, tenth, rounds - tenth));
  start = bench_now();
  BENCH_TRY(stream_rounds(self, rounds - tenth, rounds));
  self->last_tenth = bench_now() - start;
  self->runs++;
  return self->problem->wait == BENCH_WAIT_NONE ? yoke_stream_finish(self->stream) : YOKE_OK;
}

// ---- Through graphs and acquires ---------------------------------------------------------------

static yoke_status record_round(const launch_runner *self, size_t round, chain *own) {
  yoke_graph_release(own->graph);
  BENCH_TRY(yoke_graph_create(self->runtime, &own->graph));
  for (size_t i = 0; i < self->problem->round_launches; i++)
    BENCH_TRY(yoke_graph_launch(
        own->graph, &own->launches[bench_launches_kernel(self->problem, round, i)], NULL));
  return YOKE_OK;
}

// Only the last run of each chain is awaited.
static yoke_status run_fresh_graphs(void *state) {
  launch_runner *self = state;
  const bench_launches *problem = self->problem;
  for (size_t round = 0; round < problem->rounds; round++) {
    chain *own = &self->chains[round % problem->chains];
    const bool is_last = round + problem->chains >= problem->rounds;
    if (is_last) {
      yoke_run_release(own->latest);
      own->latest = NULL;
    }
    BENCH_TRY(record_round(self, round, own));
    BENCH_TRY(yoke_graph_submit(own->graph, NULL, is_last ? &own->latest : NULL));
  }
  self->runs++;
  for (size_t i = 0; i < problem->chains; i++)
    BENCH_TRY(yoke_run_wait(self->chains[i].latest, YOKE_FOREVER));
  return YOKE_OK;
}

static yoke_status run_recorded_graphs(void *state) {
  launch_runner *self = state;
  const bench_launches *problem = self->problem;
  for (size_t round = 0; round < problem->rounds; round++) {
    const size_t index = round % problem->chains;
    if (problem->wait == BENCH_WAIT_FINISH) {
      BENCH_TRY(yoke_graph_run(self->chains[index].graph));
    } else {
      BENCH_TRY(yoke_graph_submit(self->chains[index].graph, NULL, NULL));
      BENCH_TRY(check_chain(self, round + 1, index));
    }
  }
  self->runs++;
  return YOKE_OK;
}

// ---- Both --------------------------------------------------------------------------------------

static yoke_status check_chains(void *state) {
  const launch_runner *self = state;
  json_t *report = self->problem->session->report;
  if (self->reported && self->problem->rounds >= 10) {
    bench_set_number(report, "first_tenth_seconds", self->first_tenth);
    bench_set_number(report, "last_tenth_seconds", self->last_tenth);
  }
  if (self->reported)
    bench_set_count(report, "growth_bytes", self->growth);
  for (size_t i = 0; i < self->problem->chains; i++)
    BENCH_TRY(check_chain(self, 0, i));
  return YOKE_OK;
}

static void close_runner(void *state) {
  launch_runner *self = state;
  for (size_t i = 0; self->chains && i < self->problem->chains; i++) {
    yoke_run_release(self->chains[i].latest);
    yoke_graph_release(self->chains[i].graph);
    yoke_buffer_release(self->chains[i].block);
  }
  yoke_stream_release(self->stream);
  for (size_t i = 0; i < BENCH_TICKS; i++)
    yoke_kernel_release(self->kernels[i]);
  yoke_runtime_release(self->runtime);
  free(self->chains);
  free(self);
}

static yoke_status open_chain(const launch_runner *self, chain *own) {
  const uint32_t *iterations = &self->problem->iterations;
  BENCH_TRY(yoke_buffer_create(self->runtime, BENCH_CHAIN_BYTES, NULL, &own->block));
  own->args[0] = yoke_whole(own->block, YOKE_READ_WRITE);
  own->args[1] = yoke_value(iterations, sizeof *iterations);
  for (size_t i = 0; i < BENCH_TICKS; i++)
    own->launches[i] = (yoke_launch){
        .kernel = self->kernels[i],
        .range = {.global = {1}, .local = {1}, .work = BENCH_SPIN_OPERATIONS * *iterations},
        .args = own->args,
        .arg_count = *iterations ? 2 : 1};
  return YOKE_OK;
}

static yoke_status open_runner(const bench_launches *problem, bench_setup setup,
                               bench_runner *out_runner) {
  launch_runner *self = calloc(1, sizeof *self);
  *out_runner = (bench_runner){.state = self, .check = check_chains, .close = close_runner};
  if (!self)
    return bench_out_of_memory();
  *self =
      (launch_runner){problem, setup.reported, .chains = calloc(problem->chains, sizeof(chain))};
  if (!self->chains)
    return bench_out_of_memory();
  BENCH_TRY(bench_setup_runtime(problem->session, setup, &self->runtime));
  for (size_t i = 0; i < bench_launches_kernel_count(problem); i++) {
    BENCH_TRY(yoke_kernel_create(self->runtime, bench_spin_source,
                                 bench_launches_function(problem, i), NULL, &self->kernels[i]));
    BENCH_TRY(yoke_kernel_build(self->kernels[i]));
  }
  for (size_t i = 0; i < problem->chains; i++)
    BENCH_TRY(open_chain(self, &self->chains[i]));
  return YOKE_OK;
}

// A driver may finish compiling at the first launch, and that memory is not growth.
static yoke_status launch_once(const launch_runner *self) {
  const char zero = 0;
  for (size_t i = 0; i < bench_launches_kernel_count(self->problem); i++)
    yoke_stream_launch(self->stream, &self->chains[0].launches[i]);
  yoke_stream_fill(self->stream, self->chains[0].block, yoke_all(), &zero, sizeof zero);
  return yoke_stream_finish(self->stream);
}

yoke_status bench_open_stream_launches(const void *problem, bench_setup setup,
                                       bench_runner *out_runner) {
  BENCH_TRY(open_runner(problem, setup, out_runner));
  launch_runner *self = out_runner->state;
  out_runner->prepare = note_resident;
  out_runner->run = run_stream;
  out_runner->finish = note_growth;
  BENCH_TRY(yoke_stream_create(self->runtime, &self->stream));
  return launch_once(self);
}

yoke_status bench_open_graph_launches(const void *problem, bench_setup setup,
                                      bench_runner *out_runner) {
  BENCH_TRY(open_runner(problem, setup, out_runner));
  launch_runner *self = out_runner->state;
  out_runner->run = self->problem->wait == BENCH_WAIT_NONE ? run_fresh_graphs : run_recorded_graphs;
  for (size_t i = 0; i < self->problem->chains; i++)
    BENCH_TRY(record_round(self, i, &self->chains[i]));
  return YOKE_OK;
}
