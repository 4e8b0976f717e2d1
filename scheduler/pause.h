// Takes a scheduler's work out of the drivers, for a process that is about to exit. It leaves the
// scheduler able to go on, since exit handlers may still wait for runs.
#ifndef YOKE_SCHEDULER_PAUSE_H
#define YOKE_SCHEDULER_PAUSE_H

#include "scheduler/state.h"

bool yk_pause_is_needed(yk_scheduler *scheduler);

// For the exiting thread. Lets the work go on while it needs nothing from the application, stops
// sending more, and waits for what the drivers have. Each step has a limit, counted from `start`.
void yk_pause_begin(yk_scheduler *scheduler, uint64_t start);

// An exit that has not ended a second from now is probably waiting for the work.
void yk_pause_end_later(yk_scheduler *scheduler);

// For a thread that is about to wait: ends the pause at once if it is the exiting one.
void yk_pause_yield(yk_scheduler *scheduler);

#endif
