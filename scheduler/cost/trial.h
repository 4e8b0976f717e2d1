// Chooses by measuring whether work that repeats is spread over several devices or kept on one.
#pragma once

#include "base/refcount.h"

#include <stdbool.h>
#include <stdint.h>

// Zeroed, it starts with the spread.
typedef struct yk_trial {
  bool is_together;
  double seconds[2];   // Of an iteration, by `is_together`, or 0.
  uint64_t iterations; // Since the last change.
  uint64_t window_iterations;
  double window_seconds, previous_mean;
  double planned; // What an iteration was to take when these measurements began.
} yk_trial;

// Takes the time of one iteration, and what one device alone is predicted to need for it. Returns
// whether `is_together` has changed.
bool yk_trial_add(yk_trial *trial, double seconds, double predicted_together);

// Takes what a new plan predicts for an iteration. If that is far from the earlier plans', the
// devices or the work have changed, and what was measured is forgotten.
void yk_trial_replan(yk_trial *trial, double planned);

// Graphs that take turns on the same data would pull it back and forth if each chose for itself, so
// they are members of one trial. Each has a weight, which is what it took on one device when it
// joined. An iteration is any runs that weigh as much as all the members.
typedef struct yk_timed_run {
  double weight, seconds, predicted_together;
  bool is_spread;
} yk_timed_run;

typedef struct yk_joint_trial {
  yk_refcount refcount;
  yk_trial trial;
  double weight; // Of the members.
  double unit;   // The weight to which iterations are scaled, so that members can come and go.
  yk_timed_run iteration;
} yk_joint_trial;

// Adds members. A verdict against spreading that they had no part in is then tested again.
void yk_joint_trial_admit(yk_joint_trial *joint, double weight);

// As yk_trial_replan. Each member keeps its own `earlier`, which starts at 0.
void yk_joint_trial_replan(yk_joint_trial *joint, double *earlier, double planned);

// Returns whether `is_together` has changed.
bool yk_joint_trial_add(yk_joint_trial *joint, yk_timed_run run);
void yk_joint_trial_release(yk_joint_trial *joint);
