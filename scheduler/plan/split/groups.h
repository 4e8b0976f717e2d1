// Split launches that slice the same buffers, and the share of them that each device gets.
#pragma once

#include "scheduler/plan/split/cuts.h"

typedef struct yk_partition_group {
  YK_ARRAY(yk_cut *) members; // The same devices are able to run them all.
  double sliced_bytes, whole_bytes;
  double rewritten_bytes; // Of the sliced, those that come from the host for every run.
  uint32_t slot;          // One whose data remember the shares, or UINT32_MAX.
} yk_partition_group;

typedef YK_ARRAY(yk_partition_group) yk_partition_groups;

// Groups the launches that can be cut. False when out of memory; destroy `groups` either way.
bool yk_partition_groups_find(const yk_plan_request *request, yk_cuts *cuts,
                              yk_partition_groups *groups);
void yk_partition_groups_destroy(yk_partition_groups *groups);

// The share whose data the device's memory holds.
double yk_partition_group_fitting(const yk_plan_request *request, const yk_partition_group *group,
                                  size_t device);

// Returns whether the shares rest on measurements.
bool yk_partition_group_share(const yk_plan_request *request, const yk_partition_group *group,
                              double *out_shares);
