// List scheduling: takes the tasks in a given order and gives each a device and the earliest slot
// there. Every plan comes from here, so every plan keeps the same rules.
#pragma once

#include "scheduler/plan/planner/sort.h"
#include "scheduler/plan/planner/survey.h"
#include "scheduler/plan/planner/timeline.h"

typedef enum yk_placement_rule {
  YK_PLACE_EARLIEST,    // Where the task finishes first.
  YK_PLACE_FAVOURITE,   // On the survey's favourite.
  YK_PLACE_ROUND_ROBIN, // On each able device in turn.
  YK_PLACE_AS_WANTED,   // On its entry in `wanted`.
} yk_placement_rule;

// Whatever the rule, a task goes where it finishes first if the device named is YK_NO_DEVICE, is
// not able or has no room.
typedef struct yk_strategy {
  const uint32_t *order; // Each task after those it depends on.
  yk_placement_rule rule;
  uint32_t first_turn;
  const uint32_t *wanted; // By task.
  // In choosing a device, this many times the cost of bringing the inputs counts as a delay, even
  // where other work hides it.
  double locality;
  size_t gap_limit;
  uint64_t step_limit; // Give up after this many steps.
} yk_strategy;

typedef struct yk_placement {
  double start, end;
  uint32_t device;
} yk_placement;

typedef struct yk_outcome {
  bool complete;  // If not, only `steps` has meaning.
  bool overflows; // Some task found room on no able device.
  double makespan;
  double traffic; // The seconds of all crossings between devices, added up.
  uint64_t steps; // A measure of the effort, of a few nanoseconds each.
} yk_outcome;

typedef struct yk_placer {
  const yk_survey *survey;
  yk_placement *placements; // By task: the last plan.
  yk_outcome outcome;
  yk_sorter sorter; // For as many items as tasks; free for others to use between plans.

  yk_timeline *timelines; // One for each device, then one for the bus into each memory.
  double *used_bytes;     // By memory.
  // [shared value * device_count + memory]: when its transfer ends, or a negative number.
  double *landings;
  uint32_t *last_reader; // By shared value.
  struct yk_need *needs; // The inputs of the task being placed.
  struct yk_need *spare_needs;
  size_t need_count;
  double last_made; // When the last of them is made.
  bool out_of_memory;
} yk_placer;

// False when out of memory. Free the placer either way, before the scratch.
bool yk_placer_init(yk_placer *placer, const yk_survey *survey, yk_scratch *scratch);
void yk_placer_free(yk_placer *placer);

// Fills `placements` and `outcome`. False when out of memory.
bool yk_placer_run(yk_placer *placer, const yk_strategy *strategy);
