// The kernels of spin.cl, launched directly: to learn their speed, and as the baseline for scaling.
#ifndef YOKE_BENCH_HARNESS_SPIN_H
#define YOKE_BENCH_HARNESS_SPIN_H

#include "bench/harness/timing.h"

extern const char bench_spin_source[];

// The arithmetic in one iteration.
#define BENCH_SPIN_OPERATIONS 128.0

// How many iterations one work-item does in a second.
yoke_status bench_spin_rate(const bench_session *session, size_t device, double *out_rate);

// A runner that fills each device in the mask `devices` with independent launches, from a thread
// each. Its figure is the seconds for one iteration of one work-item, all devices taken together.
yoke_status bench_open_raw_spin(const bench_session *session, uint64_t devices,
                                bench_runner *out_runner);

// The kernels `tick_N`, which add N + 1 to a word.
enum {
  BENCH_TICKS = 8
};
static inline const char *bench_tick_name(size_t index) {
  static const char *const names[] = {"tick_0", "tick_1", "tick_2", "tick_3",
                                      "tick_4", "tick_5", "tick_6", "tick_7"};
  return index < BENCH_TICKS ? names[index] : NULL;
}

#endif
