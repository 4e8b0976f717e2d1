// Watches the application's events for the jobs that wait for them, all on one worker.
#ifndef YOKE_SCHEDULER_GATE_H
#define YOKE_SCHEDULER_GATE_H

#include "scheduler/job.h"

// For the loop, which runs `on_open` as the job's task once its events have completed, one has
// failed with the job's `gate_error`, or the job has been interrupted.
void yk_gate_watch(yk_job *job, void (*on_open)(yk_task *));

#endif
