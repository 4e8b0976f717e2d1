// Chooses by measuring whether work that repeats is spread over several devices or kept on one.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Zeroed, it starts with the spread.
typedef struct yk_trial {
  bool is_together;
  double seconds[2];   // Of an iteration, by `is_together`, or 0.
  uint64_t iterations; // Since the last change.
  uint64_t window_iterations;
  double window_seconds, previous_mean;
} yk_trial;

// Takes the time of one iteration, and what one device alone is predicted to need for it. Returns
// whether `is_together` has changed.
bool yk_trial_add(yk_trial *trial, double seconds, double predicted_together);
