// A whole life of a runtime, from creation to the last release, that tolerates any failure: a
// seeded graph of every kind of node is run twice, and what can be read back is checked. Or the
// same steps go to a stream, followed by a loop that gets onto the short way.
#ifndef TESTS_FAULTS_SCENARIO_H
#define TESTS_FAULTS_SCENARIO_H

#include "tests/faults/rig.h"

typedef struct scenario {
  uint64_t seed;
  size_t nodes; // At most 64. The first few are one of each kind.
  yoke_runtime_options options;
  bool recoverable, streams;
  const driver_fault *fault_once_open; // Unless NULL, armed when the runtime has been created.
} scenario;

typedef struct outcome {
  yoke_status status; // Of the first call that failed.
  char message[512];
  size_t device_count, lost_count; // When the last result had been read.
  char skipped[512];               // The first reason that yoke_runtime_skipped gives.
  // The faults that had struck when the runtime was created, and when the last result was read.
  uint64_t strikes_opening, strikes_running;
  uint64_t own_calls[DRIVER_MOMENTS]; // Those of this thread between the same two times.
} outcome;

// Fails the test on a wrong byte, an error with no message, a host function called twice, a hang,
// a leaked object or a misused driver. It allocates nothing itself.
outcome scenario_play(const scenario *played);

// Names what is being tried, for the message of a failure, a hang or a crash.
void scenario_label(const char *format, ...) __attribute__((format(printf, 1, 2)));

// How far a sweep steps: 1 in long tests, and otherwise `brief`.
static inline uint64_t sweep_stride(uint64_t brief) {
  return is_long_run() ? 1 : brief;
}

// A number below `bound`.
uint64_t random_below(uint64_t *state, uint64_t bound);

#endif
