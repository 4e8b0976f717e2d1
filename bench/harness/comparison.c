#include "bench/harness/comparison.h"

#include "bench/harness/independent.h"
#include "bench/harness/progress.h"
#include "bench/harness/report.h"
#include "bench/harness/spin.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
  MIN_TILE = 32,
  MAX_RUNNERS = 5 + BENCH_MAX_PEERS + 2 * YOKE_MAX_DEVICES
};

// Each pointer is into `runners`, or NULL for one that does not take part.
typedef struct runner_set {
  bench_session *session;
  const bench_comparison *comparison;
  bench_runner runners[MAX_RUNNERS];
  size_t count;
  bench_runner *main, *unfused, *extra, *peers[BENCH_MAX_PEERS], *raw_together, *independent;
  bench_runner *alone[YOKE_MAX_DEVICES], *raw_alone[YOKE_MAX_DEVICES];
} runner_set;

double bench_copies(const bench_session *session, size_t peer_count) {
  size_t devices = yoke_runtime_device_count(session->runtime);
  size_t runners = 1 + session->options.peers * peer_count + session->options.scaling * devices;
  yoke_device_info info = bench_device(session, 0);
  return (double)runners * (info.capabilities & YOKE_DEVICE_CPU && !info.shares_memory ? 2 : 1);
}

yoke_status bench_pin(yoke_graph *graph, bench_setup setup) {
  size_t count = setup.device == YOKE_ANY_DEVICE ? 0 : yoke_graph_node_count(graph);
  for (yoke_node node = 0; node < count; node++) {
    yoke_status status = yoke_node_pin(graph, node, setup.device);
    if (status == YOKE_ERROR_INVALID) // The node and the device exist, so this is a host function.
      yoke_graph_clear_error(graph);
    else
      BENCH_TRY(status);
  }
  return YOKE_OK;
}

static void take_one_device(void *user, const yoke_device_info *const *devices, size_t count,
                            uint32_t *compute_units) {
  (void)devices;
  for (size_t i = 0; i < count; i++)
    if (i != *(const size_t *)user)
      compute_units[i] = 0;
}

yoke_status bench_setup_runtime(const bench_session *session, bench_setup setup,
                                yoke_runtime **out_runtime) {
  if (setup.device == YOKE_ANY_DEVICE && !setup.is_unfused) {
    yoke_runtime_retain(*out_runtime = session->runtime);
    return YOKE_OK;
  }
  yoke_runtime_options options = session->options.runtime;
  options.timing = session->options.trace ? YOKE_TIMING_FULL : options.timing;
  options.profile_path = "";
  options.fusion = setup.is_unfused ? YOKE_FUSION_OFF : options.fusion;
  options.share = setup.device == YOKE_ANY_DEVICE ? NULL : take_one_device;
  options.share_user = &setup.device;
  return yoke_runtime_create(&options, out_runtime);
}

static yoke_status open_runner(const runner_set *self, const bench_implementation *implementation,
                               bench_setup setup, bench_runner *out_runner) {
  bench_progress("setting up %s", implementation->name);
  yoke_status status = implementation->open(self->comparison->problem, setup, out_runner);
  snprintf(out_runner->name, sizeof out_runner->name,
           implementation->tiled && setup.tile ? "%s with tiles of %zu" : "%s",
           implementation->name, setup.tile);
  return status;
}

typedef struct tile_search {
  const runner_set *runners;
  const bench_implementation *implementation;
  size_t device;
} tile_search;

static yoke_status try_tile(void *state, size_t tile, double *out_seconds) {
  const tile_search *self = state;
  bench_session *session = self->runners->session;
  bench_runner runner = {0};
  yoke_status status = open_runner(self->runners, self->implementation,
                                   (bench_setup){tile, .device = self->device}, &runner);
  if (status == YOKE_OK)
    status = bench_time(session, &runner, 1,
                        BENCH_MIN(bench_or(session->options.repeats, SIZE_MAX), BENCH_TRIAL_RUNS));
  *out_seconds = runner.seconds;
  bench_close(&runner, 1);
  return status;
}

yoke_status bench_find_tile(bench_tile_trial *trial, void *state, size_t whole_tile, size_t *tile) {
  double best, seconds;
  const size_t start = *tile;
  BENCH_TRY(trial(state, start, &best));
  for (int growing = 1; growing >= 0 && *tile == start; growing--) {
    while (growing ? *tile < whole_tile : *tile / 2 >= MIN_TILE) {
      size_t next = growing ? BENCH_MIN(2 * *tile, whole_tile) : bench_divide_up(*tile, 2);
      yoke_status status = trial(state, next, &seconds);
      if (status == YOKE_ERROR_MEMORY || status == YOKE_ERROR_NO_DEVICE ||
          status == YOKE_ERROR_INVALID)
        break; // The tile does not fit, or makes too many nodes.
      BENCH_TRY(status);
      if (seconds >= best)
        break;
      best = seconds;
      *tile = next;
    }
  }
  return YOKE_OK;
}

// Adds a runner, or on failure leaves the set as it was.
static yoke_status add_runner(runner_set *self, const bench_implementation *implementation,
                              bool search, bench_setup *setup, bench_runner **out_runner) {
  const bench_options *options = &self->session->options;
  if (!setup->tile)
    setup->tile =
        BENCH_MIN(bench_or(options->tile, self->comparison->tile), self->comparison->whole_tile);
  if (search && setup->tile && !options->tile)
    BENCH_TRY(bench_find_tile(try_tile, &(tile_search){self, implementation, setup->device},
                              self->comparison->whole_tile, &setup->tile));
  bench_runner *runner = &self->runners[self->count];
  yoke_status status = open_runner(self, implementation, *setup, runner);
  if (status != YOKE_OK) {
    bench_close(runner, 1);
    return status;
  }
  self->count++;
  *out_runner = runner;
  return YOKE_OK;
}

static bool is_wanted(const bench_options *options, const bench_implementation *peer) {
  return options->peers && peer->open && (!options->peer || !strcmp(options->peer, peer->name));
}

static yoke_status add_peers(runner_set *self) {
  for (size_t i = 0; i < BENCH_MAX_PEERS; i++) {
    const bench_implementation *peer = &self->comparison->peers[i];
    if (!is_wanted(&self->session->options, peer))
      continue;
    bench_setup setup = {.device = YOKE_ANY_DEVICE};
    yoke_status status = add_runner(self, peer, peer->tiled, &setup, &self->peers[i]);
    if (status == YOKE_ERROR_NO_DEVICE) {
      bench_set_text(bench_section(self->session, "skipped_peers"), peer->name, yoke_last_error());
    } else if (status != YOKE_OK) {
      return yoke_fail(status, "%s: %s", peer->name, yoke_last_error());
    } else if (peer->tiled) {
      bench_set_count(bench_section(self->session, "peer_tiles"), peer->name, setup.tile);
    }
  }
  return YOKE_OK;
}

static yoke_status add_raw(runner_set *self, uint64_t devices, bench_runner **out_runner) {
  *out_runner = &self->runners[self->count++];
  yoke_status status = bench_open_raw_spin(self->session, devices, *out_runner);
  snprintf((*out_runner)->name, sizeof(*out_runner)->name, "raw launches");
  return status;
}

bool bench_are_alike(const bench_session *session, size_t first, size_t second) {
  yoke_device_info a = {0}, b = {0};
  return yoke_runtime_device(session->runtime, first, &a) == YOKE_OK &&
         yoke_runtime_device(session->runtime, second, &b) == YOKE_OK &&
         a.compute_units == b.compute_units && strcmp(a.name, b.name) == 0;
}

// A device that cannot run the problem takes no part.
static yoke_status add_devices_alone(runner_set *self) {
  bench_setup setup = {0};
  for (size_t i = 0; i < yoke_runtime_device_count(self->session->runtime); i++) {
    // The search is most of the time that this takes, and equal devices share its result.
    bool is_like_previous = i && self->alone[i - 1] && bench_are_alike(self->session, i - 1, i);
    setup = (bench_setup){.device = i, .tile = is_like_previous ? setup.tile : 0};
    char name[40];
    snprintf(name, sizeof name, "device %zu alone", i);
    bench_implementation alone = {name, self->comparison->open, .tiled = true};
    yoke_status status = add_runner(self, &alone, !is_like_previous, &setup, &self->alone[i]);
    if (status != YOKE_ERROR_NO_DEVICE)
      BENCH_TRY(status);
  }
  return YOKE_OK;
}

// The runners that show how well this machine scales without yoke's scheduler.
static yoke_status add_baselines(runner_set *self) {
  uint64_t able = 0;
  bool are_alike = true;
  for (size_t i = 0; i < yoke_runtime_device_count(self->session->runtime); i++) {
    are_alike &= !i || (self->alone[i - 1] && bench_are_alike(self->session, i - 1, i));
    if (!self->alone[i])
      continue;
    BENCH_TRY(add_raw(self, 1ULL << i, &self->raw_alone[i]));
    able |= 1ULL << i;
  }
  // Unlike devices would not be busy for the same time.
  if (are_alike)
    BENCH_TRY(
        bench_open_independent(self->alone, self->independent = &self->runners[self->count++]));
  return add_raw(self, able, &self->raw_together);
}

static bool times_alone(const runner_set *self) {
  return self->session->options.scaling ||
         (self->comparison->times_alone && yoke_runtime_device_count(self->session->runtime) > 1);
}

static yoke_status add_all(runner_set *self) {
  const bench_options *options = &self->session->options;
  bool search = options->scaling, has_peer = false;
  for (const bench_implementation *peer = self->comparison->peers;
       peer < self->comparison->peers + BENCH_MAX_PEERS; peer++) {
    has_peer |= is_wanted(options, peer);
    search |= is_wanted(options, peer) && peer->tiled;
  }
  if (options->peer && !has_peer)
    return yoke_fail(YOKE_ERROR_INVALID, "there is no peer '%s'; --help lists them", options->peer);
  // yoke goes first, so that it is the one to name a fault in the input.
  bench_setup setup = {.device = YOKE_ANY_DEVICE, .reported = true};
  bench_implementation together = {"yoke", self->comparison->open, .tiled = true};
  BENCH_TRY(add_runner(self, &together, search, &setup, &self->main));
  self->main->profiled = true;
  if (setup.tile)
    bench_set_count(self->session->report, "tile", setup.tile);
  setup.reported = false;
  if (self->comparison->fuses) {
    self->main->settles_slowly = options->repeats != 1; // One run is a check.
    together.name = "yoke with fusion off";
    BENCH_TRY(add_runner(self, &together, false,
                         &(bench_setup){setup.tile, setup.device, .is_unfused = true},
                         &self->unfused));
  }
  if (self->comparison->extra.open)
    BENCH_TRY(add_runner(self, &self->comparison->extra, false, &setup, &self->extra));
  if (options->peers)
    BENCH_TRY(add_peers(self));
  if (times_alone(self))
    BENCH_TRY(add_devices_alone(self));
  return options->scaling ? add_baselines(self) : YOKE_OK;
}

static double efficiency(const bench_runner *together, bench_runner *const *alone) {
  double rates = 0;
  for (size_t i = 0; i < YOKE_MAX_DEVICES; i++)
    rates += alone[i] ? 1 / alone[i]->seconds : 0;
  return 1 / together->seconds / rates;
}

static void report_alone(const runner_set *self) {
  json_t *alone = json_array();
  double best = NAN;
  for (size_t i = 0; i < yoke_runtime_device_count(self->session->runtime); i++) {
    const double seconds = self->alone[i] ? self->alone[i]->seconds : NAN;
    json_array_append_new(alone, bench_number(seconds));
    best = fmin(best, seconds);
  }
  json_object_set_new(self->session->report, "alone_seconds", alone);
  bench_set_number(self->session->report, "best_alone_seconds", best);
}

static void report(const runner_set *self) {
  const bench_comparison *comparison = self->comparison;
  json_t *object = self->session->report;
  bench_set_number(object, "seconds", self->main->seconds);
  if (comparison->rate_name)
    bench_set_number(object, comparison->rate_name, comparison->work / self->main->seconds / 1e9);
  if (self->unfused)
    bench_set_number(object, "unfused_seconds", self->unfused->seconds);
  if (self->extra)
    bench_set_number(object, comparison->extra.name, self->extra->seconds);
  for (size_t i = 0; i < BENCH_MAX_PEERS; i++)
    if (self->peers[i])
      bench_set_number(bench_section(self->session, "peers"), comparison->peers[i].name,
                       self->peers[i]->seconds);
  if (times_alone(self))
    report_alone(self);
  if (!self->raw_together)
    return;
  bench_set_number(object, "efficiency", efficiency(self->main, self->alone));
  bench_set_number(object, "raw_efficiency", efficiency(self->raw_together, self->raw_alone));
  if (self->independent)
    bench_set_number(object, "independent_efficiency", efficiency(self->independent, self->alone));
}

yoke_status bench_compare(bench_session *session, const bench_comparison *comparison) {
  runner_set self = {.session = session, .comparison = comparison};
  yoke_status status = add_all(&self);
  if (status == YOKE_OK)
    status = bench_time(session, self.runners, self.count, session->options.repeats);
  if (status == YOKE_OK)
    report(&self);
  bench_close(self.runners, self.count);
  return status;
}
