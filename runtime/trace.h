// Finds the short launches that a stream repeats, so that they go to the engine as one job.
//
// The stream's launches are divided into *segments* of a few. If the engine held most of a
// segment's launches back, nothing was gained by submitting them one by one. They are then kept as
// a *trace*, with what the engine found out about them, and the next segments that match it are
// coalesced. A trace soon expires, so that the engine sees its launches alone again.
//
// All of this is for a thread that has locked the stream.
#pragma once

#include "runtime/draft.h"

typedef struct yk_tracer yk_tracer;

// NULL when out of memory, which the second accepts.
yk_tracer *yk_tracer_create(yk_engine *engine);
void yk_tracer_destroy(yk_tracer *self);

// Submits a draft that has a kernel. The caller throttles and releases the job, which is NULL while
// more launches may join it.
yoke_status yk_tracer_submit(yk_tracer *self, const yk_draft *draft, yk_job *marker,
                             yk_job **out_job);

// Before anything else is submitted to the stream.
void yk_tracer_end_segment(yk_tracer *self);
