// The short way. A hop between threads costs more than a launch, so one of the application's
// threads may *visit* the engine: it takes a turn in the loop's place, with the same functions, and
// then enqueues the commands itself. Whatever is left over or may block goes to yoke's threads.
#pragma once

#include "scheduler/engine/steps/steps.h"

// False if another thread owns the engine, or no visits are allowed.
bool yk_visit_begin(yk_engine *engine);
void yk_visit_end(yk_engine *engine);

// Ends a visit that has submitted a stream's launch.
yk_sending yk_visit_end_launching(yk_job *job);

// Ends a visit that has left nothing to do, with no turn.
void yk_visit_abandon(yk_engine *engine);

// For a visitor: submits a coalesced job without admitting it, unless others wait to be (submit.c).
bool yk_job_submit_open(yk_job *job);

// Ends a visit by one of the engine's `waiters`. If just one device is at work and `may_wait`, it
// then waits on that until there is news or the deadline has come, and returns true: the news needs
// another turn.
bool yk_visit_end_waiting(yk_job *job, bool may_wait, uint64_t deadline);

// yk_job_wait, for a thread that may be visiting already (wait.c).
yoke_status yk_job_await(yk_job *job, uint64_t deadline, bool is_visiting);
