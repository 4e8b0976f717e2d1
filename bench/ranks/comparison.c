#include "bench/ranks/comparison.h"

#include "bench/harness/report.h"
#include "bench/harness/spin.h"

#include <math.h>
#include <stdlib.h>
#include <uv.h>

// What a rank measures in each round.
typedef enum figure {
  TOGETHER,
  ALONE,
  INDEPENDENT, // Every rank has the whole problem, all at once.
  RAW_TOGETHER,
  RAW_ALONE,
  FIGURE_COUNT
} figure;

typedef struct rank_runners {
  world *ranks;
  const ranks_comparison *comparison;
  bench_runner runners[FIGURE_COUNT]; // INDEPENDENT and RAW_ALONE use the one before.
  size_t rounds;
  double *samples; // By figure, then round.
  json_t *rank_records;
} rank_runners;

// With NULL `ranks`, this rank is on its comparison.
static yoke_status agree(const world *ranks, yoke_status status) {
  return ranks ? world_agree(ranks, status) : status;
}

static yoke_status prepare(const world *ranks, const bench_runner *runner) {
  return agree(ranks, runner->prepare ? runner->prepare(runner->state) : YOKE_OK);
}

// Gives the slowest rank's time, or this rank's own measure.
static yoke_status time_run(const world *ranks, const bench_runner *runner, double *out_seconds) {
  yoke_status status = bench_time_run(runner, out_seconds);
  if (ranks && !runner->measure)
    world_reduce(out_seconds, 1, MPI_MAX);
  return agree(ranks, status);
}

static yoke_status run_once(const world *ranks, const bench_runner *runner, double *out_seconds) {
  BENCH_TRY(prepare(ranks, runner));
  return time_run(ranks, runner, out_seconds);
}

typedef struct rank_tile_search {
  const world *ranks;
  bench_opener *open;
  const void *problem;
} rank_tile_search;

// The best of a few runs after the first, which may build kernels.
static yoke_status try_tile(void *state, size_t tile, double *out_seconds) {
  const rank_tile_search *self = state;
  const world *ranks = self->ranks;
  bench_runner runner = {0};
  yoke_status status = agree(
      ranks, self->open(self->problem, (bench_setup){tile, .device = YOKE_ANY_DEVICE}, &runner));
  double spent = 0, seconds = 0;
  *out_seconds = INFINITY;
  for (int run = 0; run <= BENCH_TRIAL_RUNS && spent < 1 && status == YOKE_OK; run++) {
    status = run_once(ranks, &runner, &seconds);
    spent += run ? seconds : 0;
    *out_seconds = fmin(*out_seconds, seconds);
  }
  bench_close(&runner, 1);
  return status;
}

static yoke_status add_runner(rank_runners *self, figure which) {
  const bench_options *options = &self->ranks->session.options;
  const ranks_comparison *comparison = self->comparison;
  bool is_together = which == TOGETHER;
  bench_setup setup = {is_together ? bench_or(options->tile, comparison->tile)
                                   : comparison->alone_tile,
                       YOKE_ANY_DEVICE, .reported = is_together};
  setup.tile = BENCH_MIN(setup.tile, comparison->whole_tile);
  rank_tile_search search = {is_together ? self->ranks : NULL,
                             is_together ? comparison->open : comparison->open_alone,
                             comparison->problem};
  if (options->scaling && !options->tile)
    BENCH_TRY(bench_find_tile(try_tile, &search, comparison->whole_tile, &setup.tile));
  bench_set_count(self->ranks->session.report, is_together ? "tile" : "alone_tile", setup.tile);
  return search.open(comparison->problem, setup, &self->runners[which]);
}

// One more run, which the report's `devices` and `ranks` describe.
static yoke_status describe_run(rank_runners *self, double *out_seconds) {
  world *ranks = self->ranks;
  yoke_mpi_totals before = {0}, after = {0};
  yoke_profile *start = NULL, *end = NULL;
  BENCH_TRY(prepare(ranks, &self->runners[TOGETHER]));
  yoke_mpi_runtime_totals(ranks->runtime, &before);
  yoke_runtime_profile(ranks->session.runtime, &start);
  yoke_status status = time_run(ranks, &self->runners[TOGETHER], out_seconds);
  yoke_runtime_profile(ranks->session.runtime, &end);
  yoke_mpi_runtime_totals(ranks->runtime, &after);
  bench_report_devices(&ranks->session, start, end);
  yoke_profile_release(start);
  yoke_profile_release(end);
  size_t resident = 0;
  uv_resident_set_memory(&resident);
  json_t *record = json_object();
  bench_set_count(record, "rank", (uint64_t)ranks->rank);
  bench_set_count(record, "devices", yoke_runtime_device_count(ranks->session.runtime));
  bench_set_count(record, "messages_sent", after.messages_sent - before.messages_sent);
  bench_set_count(record, "bytes_sent", after.bytes_sent - before.bytes_sent);
  bench_set_count(record, "owned_bytes", after.owned_bytes);
  bench_set_count(record, "copy_bytes", after.copy_bytes);
  bench_set_count(record, "resident_bytes", resident);
  json_array_append_new(self->rank_records, record);
  return status;
}

// Each rank warms its own runners up beside the others', since none of that is timed.
static yoke_status add_alone(rank_runners *self) {
  size_t devices = yoke_runtime_device_count(self->ranks->session.runtime);
  double unused;
  BENCH_TRY(add_runner(self, ALONE));
  BENCH_TRY(run_once(NULL, &self->runners[ALONE], &unused));
  return bench_open_raw_spin(&self->ranks->session, UINT64_MAX >> (64 - devices),
                             &self->runners[RAW_TOGETHER]);
}

static yoke_status add_all(rank_runners *self) {
  world *ranks = self->ranks;
  double seconds = 0;
  BENCH_TRY(world_agree(ranks, add_runner(self, TOGETHER)));
  BENCH_TRY(run_once(ranks, &self->runners[TOGETHER], &seconds)); // It builds the kernels.
  BENCH_TRY(describe_run(self, &seconds));
  if (ranks->session.options.scaling)
    BENCH_TRY(world_agree(ranks, add_alone(self)));
  self->rounds = bench_round_count(ranks->session.options.repeats, seconds);
  self->samples = calloc(FIGURE_COUNT * self->rounds, sizeof *self->samples);
  return world_agree(ranks, self->samples ? YOKE_OK : bench_out_of_memory());
}

static yoke_status take_figure(rank_runners *self, figure which, size_t round) {
  const bench_runner *runner = &self->runners[which - (which == INDEPENDENT || which == RAW_ALONE)];
  double *sample = &self->samples[which * self->rounds + round];
  if (which == TOGETHER || which == RAW_TOGETHER)
    return run_once(self->ranks, runner, sample);
  BENCH_TRY(prepare(self->ranks, runner));
  if (which == INDEPENDENT)
    return world_agree(self->ranks, time_run(NULL, runner, sample));
  for (int turn = 0; turn < self->ranks->size; turn++)
    BENCH_TRY(world_agree(self->ranks,
                          turn == self->ranks->rank ? time_run(NULL, runner, sample) : YOKE_OK));
  return YOKE_OK;
}

// Each round starts with another figure, since each inherits the caches of the one before.
static yoke_status time_rounds(rank_runners *self) {
  size_t figures = self->ranks->session.options.scaling ? FIGURE_COUNT : 1;
  for (size_t round = 0; round < self->rounds; round++)
    for (size_t i = 0; i < figures; i++)
      BENCH_TRY(take_figure(self, (figure)((round + i) % figures), round));
  const bench_runner *alone = &self->runners[ALONE], *together = &self->runners[TOGETHER];
  BENCH_TRY(world_agree(self->ranks, together->check(together->state)));
  return world_agree(self->ranks, alone->check ? alone->check(alone->state) : YOKE_OK);
}

static double median_of(const rank_runners *self, figure which) {
  return bench_median(&self->samples[which * self->rounds], self->rounds);
}

static void report_scaling(const rank_runners *self, double seconds) {
  json_t *report = self->ranks->session.report, *alone = json_array();
  double rates[FIGURE_COUNT];
  for (figure which = 0; which < FIGURE_COUNT; which++)
    rates[which] = 1 / median_of(self, which);
  world_reduce(rates, FIGURE_COUNT, MPI_SUM);
  json_array_append_new(alone, bench_number(median_of(self, ALONE)));
  world_gather(self->ranks, alone);
  json_object_set_new(report, "alone_seconds", alone);
  bench_set_number(report, "efficiency", 1 / seconds / rates[ALONE]);
  bench_set_number(report, "independent_efficiency", rates[INDEPENDENT] / rates[ALONE]);
  bench_set_number(report, "raw_efficiency", rates[RAW_TOGETHER] / rates[RAW_ALONE]);
}

static void report(const rank_runners *self) {
  const world *ranks = self->ranks;
  json_t *object = ranks->session.report, *devices = json_object_get(object, "devices");
  double seconds = median_of(self, TOGETHER);
  bench_set_number(object, "seconds", seconds);
  bench_set_number(object, self->comparison->rate_name, self->comparison->work / seconds / 1e9);
  world_gather(ranks, devices);
  world_gather(ranks, self->rank_records);
  json_object_set(object, "ranks", self->rank_records);
  if (ranks->session.options.scaling)
    report_scaling(self, seconds);
}

yoke_status ranks_compare(world *ranks, const ranks_comparison *comparison) {
  rank_runners self = {.ranks = ranks, .comparison = comparison, .rank_records = json_array()};
  yoke_status status = add_all(&self);
  if (status == YOKE_OK)
    status = time_rounds(&self);
  if (status == YOKE_OK)
    report(&self);
  bench_close(self.runners, FIGURE_COUNT);
  json_decref(self.rank_records);
  free(self.samples);
  return status;
}
