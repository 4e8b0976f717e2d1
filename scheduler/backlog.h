// Bounds the runs that have been submitted and have not been reported. Any thread may call these.
#ifndef YOKE_SCHEDULER_BACKLOG_H
#define YOKE_SCHEDULER_BACKLOG_H

#include "scheduler/job.h"

// Under the scheduler's monitor, once the job has its serial.
void yk_backlog_add(yk_job *job);
void yk_backlog_remove(yk_job *job);

// For the thread that submitted the job. Over the bound, it waits for half of the backlog to go,
// but not for runs that may be waiting for this thread: those are left out of the count.
void yk_backlog_wait(yk_job *job);

#endif
