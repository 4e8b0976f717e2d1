// How much of some divisible work each device gets. A pure function, like the planner.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// What all of the work would cost on one device.
typedef struct yk_device_cost {
  double seconds;        // INFINITY if it is not able.
  double fitting;        // The share whose data its memory holds.
  double stream_seconds; // For all the data to pass through it, as a larger share's must.
  double move_seconds;   // For all the data to enter or leave it once.
  size_t twin;           // Equal for devices that should be equally fast.
  double last_share;     // With all 0, there is none.
} yk_device_cost;

typedef struct yk_share_problem {
  size_t device_count;
  const yk_device_cost *costs;
  double spread_seconds; // What using several devices adds.
  double runs;           // How many are likely to follow.
  bool is_settled;       // The costs have been measured often enough to be believed.
} yk_share_problem;

// Shares that add up to 1 and finish together. The last ones are kept unless others pay for moving
// the data, so that noise moves nothing.
void yk_shares_balance(const yk_share_problem *problem, double *out_shares);

// The device that would be fastest alone.
size_t yk_shares_best(const yk_share_problem *problem);
