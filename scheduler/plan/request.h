// What a plan is made from. It is taken on the loop, so that any thread can make the plan.
#pragma once

#include "base/region_map.h"
#include "scheduler/graph/values.h"
#include "scheduler/plan/planner/planner.h"

#include <yoke_image.h>

// In a map of where bytes are, each mark is a copy, and its serial is one more than its device.
static inline int yk_mark_device(const yk_mark *mark) {
  return (int)mark->serial - 1;
}

static inline bool yk_mark_is_readable(const yk_machine *machine, const yk_mark *mark) {
  return !mark->serial || !machine->is_lost[yk_mark_device(mark)];
}

// What is known of a slot's data before the run.
typedef struct yk_origin {
  const char *name;      // NULL for a slot that is free, or that a pass adds.
  yk_region_map *places; // Where its bytes will be.
  size_t size;
  double weight;     // The share of the cost of moving it that this run should bear,
  double cut_weight; // and that if it is cut unasked, which other launches may follow.
  yoke_image image;
  // Unless NULL: its bytes, which stay as they are while it has this version. The run only reads
  // them.
  const char *fixed_bytes;
  uint64_t id, version;
  bool has_changed; // Since the last run, so only a launch that would not fit otherwise relies on
                    // them.
  bool is_temporary;
  bool host_wrote;        // Since the last run, and so probably before each.
  bool device_wrote;      // In the last run or since.
  bool is_used_elsewhere; // By the launches of another graph, likewise.
} yk_origin;

// Which launches are cut unasked, beside those that would not fit otherwise.
typedef enum yk_cut_policy {
  YK_UNPLANNED, // There is no plan, so not even those.
  YK_NO_CUTS,
  YK_CUTS_ONCE_BUILT, // Those that can be, if that is faster. The builds are not waited for.
  YK_CUTS_AT_ONCE,    // The same, but they are.
  YK_ALL_CUTS         // Whether it is faster or not.
} yk_cut_policy;

typedef struct yk_inference_options {
  yk_cut_policy cuts;
  bool is_useful; // Footprints could save transfers or let launches run side by side.
  // The starts of the value arguments that change from run to run, in order. A plan that relied on
  // them would not last.
  const size_t *varying;
  size_t varying_count;
  uint16_t reduction_label;
  bool is_awaited; // No launch goes ahead without its analysis.
  // Unless NULL, it is told what has been found for launches.
  void (*remark)(void *user, const yk_kernel *kernel, const char *text);
  void *user;
} yk_inference_options;

static inline int yk_compare_sizes(const void *a, const void *b) {
  return YK_COMPARE(*(const size_t *)a, *(const size_t *)b);
}

static inline bool yk_inference_varies(const yk_inference_options *options, const yk_arg *value) {
  return options->varying_count && bsearch(&value->start, options->varying, options->varying_count,
                                           sizeof(size_t), yk_compare_sizes);
}

typedef struct yk_plan_request {
  const yk_machine *machine;
  yk_costs *costs;
  const yk_graph *graph;
  const yk_values *values;
  size_t slot_count;
  yk_origin *origins;
  float *shares; // Unless it is NULL, [slot * devices + device]: how the data were last cut.
  yk_planner_options options;
  bool has_fixed_cuts;
  bool may_spread;                // Otherwise launches are cut only to fit.
  bool keeps_together;            // Several devices get work only if one cannot do it all.
  bool is_awaited;                // The host waits for each run before it submits the next.
  double loads[YOKE_MAX_DEVICES]; // The seconds of other work that each device has.
  yoke_task_function
      *check;    // Unless NULL, each launch that can be cut follows a node that calls it.
  uint64_t runs; // Of the graph so far.
  yk_inference_options inference;
  yk_table *summaries; // Of the `fixed_bytes`, which measures.c keeps from plan to plan.
  double work_seconds; // That its kernels have done so far.
  bool follows_cuts;   // Some of its data were left cut by other launches.
  bool may_block;      // It is not being made on the loop.
  unsigned losses, capacity_changes;
  uint64_t capacities[YOKE_MAX_DEVICES];
  bool keeps_dependencies;
} yk_plan_request;
