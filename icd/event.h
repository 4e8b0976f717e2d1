// Events. A command's event is a marker on its queue's stream.
//
// An event is resolved once it no longer depends on the program: its command has been given to yoke
// or has failed, or it is a user event that has been set. So a wait for a resolved event ends.
#pragma once

#include "icd/queue.h"

struct _cl_event { // NOLINT(clang-diagnostic-reserved-identifier): OpenCL's name.
  icd_object object;
  cl_context context;
  cl_command_queue queue; // NULL for a user event.
  cl_command_type type;
  atomic_int status; // CL_QUEUED until it is resolved, CL_SUBMITTED until its end has been seen.
  yoke_run *_Atomic marker;
  cl_ulong queued, submitted;
  yk_list callbacks; // Those that were set before it was resolved.
};

// NULL when out of memory.
cl_event icd_event_create(cl_command_queue queue, cl_command_type type);

static inline bool icd_event_is_resolved(cl_event event) {
  return event->status != CL_QUEUED;
}

// Gives it a marker, which it retains, or else its final status. If another thread can have the
// event, hold the context's mutex for this, signal `resolved`, and afterwards call the next.
void icd_event_resolve(cl_event event, yoke_run *marker, cl_int status);
void icd_event_start_callbacks(cl_event event);

// For the holder of the queue's mutex: resolves the event of its last command with no marker yet.
// A marker costs as much as a launch, and many programs release each event unused. The second
// function adds that marker if the event is still there, and must come before the next command.
void icd_event_defer(cl_event event);
void icd_event_mark_deferred(cl_command_queue queue);

// For a resolved event: its marker, or NULL if it has none and its status is final.
yoke_run *icd_event_marker(cl_event event);

// Waits for its end, and gives its final status.
cl_int icd_event_wait(cl_event event);

cl_int icd_check_wait_list(cl_context context, cl_uint count, const cl_event *events);
