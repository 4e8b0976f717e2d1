// What the engine knows of streams. Each of a stream's operations is a job that names the stream's
// next marker. For the loop.
#pragma once

#include "scheduler/engine/state/job.h"

// ---- Markers (marker.c)

// As a marker is admitted: has it wait for its leaders.
void yk_marker_admit(yk_job *marker);

// For a job that has just got its result: its marker, and those that follow it, no longer wait for
// it, and take its failure.
void yk_marker_hear(yk_job *job);

// For an operation of a timed job.
void yk_marker_time(yk_job *marker, yk_times times);

// Before a marker is reported: settles its error.
void yk_marker_conclude(yk_job *marker);

// ---- The plans of launches that are cut, which those of one shape share (shapes.c)

typedef struct yk_shapes yk_shapes;

// From any thread. NULL when out of memory, which the release accepts.
yk_shapes *yk_shapes_create(void);
yk_shapes *yk_shapes_retain(yk_shapes *shapes);
void yk_shapes_release(yk_shapes *shapes);

// For a stream's job that has none. False when out of memory.
bool yk_shapes_give_history(yk_job *job);

// ---- Sequences that repeat (sequence.c)
//
// Once a stream's jobs repeat (period.h), a few periods are captured as a graph (capture.h) and
// planned in the background. Jobs that go on matching then take their devices from that plan.

typedef struct yk_sequence yk_sequence;

// From any thread. NULL when out of memory, which the release accepts.
yk_sequence *yk_sequence_create(yk_engine *engine);
yk_sequence *yk_sequence_retain(yk_sequence *sequence);
void yk_sequence_release(yk_sequence *sequence);

// As a job is admitted: may give it a `wanted` device and an `epoch`.
void yk_sequence_observe(yk_sequence *sequence, yk_job *job);

// Whether it has a plan that uses several devices.
bool yk_sequence_is_spread(const yk_sequence *sequence);

// When a job that has an epoch has its result.
void yk_sequence_time_iteration(yk_sequence *sequence, const yk_job *job);
