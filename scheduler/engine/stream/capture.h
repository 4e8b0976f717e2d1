// Some of a stream's jobs as a graph to be planned, with what is known of their data.
#pragma once

#include "scheduler/engine/state/job.h"

// It starts zeroed, but for a serial that no other has and an empty graph.
typedef struct yk_capture {
  uint64_t serial;
  yk_graph *graph;
  YK_ARRAY(yk_origin) origins; // By slot, like the next.
  YK_ARRAY(yk_region_map) places;
  size_t since_wait; // The first node after the host last waited.
} yk_capture;

// The sequence has had this many iterations. False when out of memory, or if the job's kernel is
// not built.
bool yk_capture_add(yk_capture *self, const yk_job *job, const yk_node *streamed,
                    uint64_t iterations);

// Nothing is added after this. The request lasts as long as the capture.
yk_plan_request yk_capture_request(yk_capture *self, const yk_engine *engine);
void yk_capture_destroy(yk_capture *self);
