// How a job's result reaches its callback and those who wait for it.
#ifndef YOKE_SCHEDULER_WAITING_H
#define YOKE_SCHEDULER_WAITING_H

#include "scheduler/job.h"

// From any thread. YOKE_PENDING's message says what the job waits for.
yoke_status yk_job_wait(yk_job *job, uint64_t deadline);

// From the host function of the operation with this serial. It gives up if the job waits for that
// function, or may do so through the application. The message is then just what it waits for.
yoke_status yk_job_wait_in_function(yk_job *job, uint64_t own_serial);

// For the loop: gives the status and this thread's message, the first time.
void yk_job_report(yk_job *job, yoke_status status);

#endif
