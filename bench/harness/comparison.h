// Times yoke on a problem, with its peers under --peers and each device alone under --scaling.
#ifndef YOKE_BENCH_HARNESS_COMPARISON_H
#define YOKE_BENCH_HARNESS_COMPARISON_H

#include "bench/harness/timing.h"

typedef struct bench_setup {
  size_t tile;
  size_t device; // The one device to use, or YOKE_ANY_DEVICE.
  bool reported; // This runner's own figures, such as a residual, go into the report.
  bool is_unfused;
} bench_setup;

// Fills in `out_runner` before anything can fail, so that it can always be closed. A peer or a
// single device that fails with YOKE_ERROR_NO_DEVICE is left out.
typedef yoke_status bench_opener(const void *problem, bench_setup setup, bench_runner *out_runner);

typedef struct bench_implementation {
  const char *name;
  bench_opener *open;
  bool tiled;
} bench_implementation;

enum {
  BENCH_MAX_PEERS = 3,
  BENCH_TRIAL_RUNS = 3 // For each tile size that is tried.
};

typedef struct bench_comparison {
  const void *problem;
  bench_opener *open;
  bench_implementation peers[BENCH_MAX_PEERS];
  bench_implementation
      extra; // Another way to use yoke, whose seconds are the report's field `name`.
  // The default tile size, or 0 for a problem without tiles, and the size that makes one tile.
  // Without --tile, runners that are compared with a tiled one each get their best size.
  size_t tile, whole_tile;
  bool times_alone;      // With several devices, it times each alone even without --scaling.
  bool fuses;            // It is timed with fusion off too, so `open` must use bench_setup_runtime.
  const char *rate_name; // The report's field for `work` / seconds / 1e9, or NULL.
  double work;
} bench_comparison;

yoke_status bench_compare(bench_session *session, const bench_comparison *comparison);

// Doubles `*tile` while that is faster, or else halves it while that is.
typedef yoke_status bench_tile_trial(void *state, size_t tile, double *out_seconds);
yoke_status bench_find_tile(bench_tile_trial *trial, void *state, size_t whole_tile, size_t *tile);

// How many runners hold the problem at once, if it has `peer_count` peers, counting the copy that
// a device with memory of its own keeps on the host when it is a CPU.
double bench_copies(const bench_session *session, size_t peer_count);

// Whether two devices are of one model and size.
bool bench_are_alike(const bench_session *session, size_t first, size_t second);

// Pins every node but the host functions to the setup's device, if it has one. The graph has no
// error.
yoke_status bench_pin(yoke_graph *graph, bench_setup setup);

// A stream has no nodes to pin, so for a setup with a device this opens a runtime that has no
// other. An unfused setup gets its own too. Otherwise it retains the session's.
yoke_status bench_setup_runtime(const bench_session *session, bench_setup setup,
                                yoke_runtime **out_runtime);

#endif
