// The application's own cl_events, of contexts that yoke knows nothing about.
#pragma once

#include "base/array.h"
#include "devices/opencl.h"

// Each is retained. Zeroed, it has none.
typedef struct yk_events {
  YK_ARRAY(cl_event) awaited;
  cl_event signal;
  _Atomic size_t pending; // The index of one that has not completed. Any thread may read it.
} yk_events;

// Also flushes the queues of the awaited. Clear `events` whatever the result.
yoke_status yk_events_take(yk_events *events, const yoke_run_options *options);
void yk_events_clear(yk_events *events);

// Lets go of the awaited that have completed. YOKE_PENDING while some are left.
yoke_status yk_events_poll(yk_events *events);

// Lets go of the rest.
void yk_events_abandon(yk_events *events);

// Sets the signal, if there is one, and lets go of it.
yoke_status yk_events_signal(yk_events *events, bool has_succeeded);
