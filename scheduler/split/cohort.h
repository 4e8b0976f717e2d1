// Split launches that slice the same buffers, and the share of them that each device gets.
#ifndef YOKE_SCHEDULER_SPLIT_COHORT_H
#define YOKE_SCHEDULER_SPLIT_COHORT_H

#include "scheduler/split/cuts.h"

typedef struct yk_cohort {
  YK_ARRAY(yk_cut *) members; // The same devices are able to run them all.
  double sliced_bytes, whole_bytes;
  double rewritten_bytes; // Of the sliced, those that come from the host for every run.
  uint32_t slot;          // One whose data remember the shares, or UINT32_MAX.
} yk_cohort;

typedef YK_ARRAY(yk_cohort) yk_cohorts;

// Groups the launches that can be cut. False when out of memory; destroy `cohorts` either way.
bool yk_cohorts_find(const yk_plan_request *request, yk_cuts *cuts, yk_cohorts *cohorts);
void yk_cohorts_destroy(yk_cohorts *cohorts);

// The share whose data the device's memory holds.
double yk_cohort_fitting(const yk_plan_request *request, const yk_cohort *cohort, size_t device);

// Returns whether the shares rest on measurements.
bool yk_cohort_share(const yk_plan_request *request, const yk_cohort *cohort, bool may_spread,
                     double *out_shares);

#endif
