// The scheduler as a whole: its loop, its threads, and their start and end.
#ifndef YOKE_SCHEDULER_SCHEDULER_H
#define YOKE_SCHEDULER_SCHEDULER_H

#include "scheduler/state.h"

// `options` has its defaults filled in. Its strings and `log` outlive the scheduler.
yoke_status yk_scheduler_create(const yoke_runtime_options *options, yk_log *log,
                                yk_scheduler **out_scheduler);

// Before the start. It retains the context.
yoke_status yk_scheduler_add(yk_scheduler *scheduler, yk_context *context);
yoke_status yk_scheduler_start(yk_scheduler *scheduler);

// Waits until every job has ended and its callback has returned.
void yk_scheduler_drain(yk_scheduler *scheduler);

// If there is no job, waits until none of the scheduler's threads is in a driver, or until the
// deadline. It calls no driver itself.
void yk_scheduler_settle(yk_scheduler *scheduler, uint64_t deadline);

// After a drain, with no kernel or data left but those on their way out.
void yk_scheduler_destroy(yk_scheduler *scheduler);

#endif
