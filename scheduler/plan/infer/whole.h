// What is inferred for a launch that is not cut. Its kernel remembers that for launches that
// repeat.
#pragma once

#include "scheduler/plan/infer/parts.h"

typedef struct yk_narrowing {
  bool is_changed;       // Otherwise the parts have not been set.
  bool relies_on_values; // Those that the footprints name.
} yk_narrowing;

// It fails as yk_parts_check does.
yoke_status yk_infer_whole(const yk_launch *launch, yk_parts *out_parts, yk_narrowing *out_outcome);

// Whether its work-groups can be shared among devices.
bool yk_infer_can_cut(const yk_launch *launch);

// Tells the options' `remark` what has been found for a launch, if it has a kernel that is
// analysed.
void yk_infer_remark(const yk_inferrer *inferrer, const yk_node *node);
