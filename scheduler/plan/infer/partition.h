// Finds along which dimension a launch's work-groups keep to their own bytes.
//
// It tries only a few cuts, and its sizes are estimates. Neither bears on the result, since each
// piece is later given what it touches, and pieces that conflict run in turn.
#pragma once

#include "scheduler/plan/infer/launch.h"

typedef struct yk_partition {
  yoke_split split; // YOKE_SPLIT_NONE if the launch stays whole,
  yk_name why;      // for this reason.
  // By argument. One that is YK_RULE_REDUCED has no kernels yet, unless it was declared so.
  yk_rule rules[YOKE_MAX_ARGS];
} yk_partition;

// `whole` is for all of the launch. One that names its dimension keeps that, and its rules. With
// `is_thorough`, the sizes are good enough to fit pieces into memory. False when out of memory.
bool yk_partition_find(const yk_launch *launch, const yk_touched *whole, bool is_thorough,
                       yk_partition *out_partition);
