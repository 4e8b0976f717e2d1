// Lets submitted jobs into their data's queues. A job that waits for events is postponed, and so is
// any later one that conflicts with a postponed job. The others pass them. For the loop.
#ifndef YOKE_SCHEDULER_ADMISSION_H
#define YOKE_SCHEDULER_ADMISSION_H

#include "scheduler/job.h"

// For a new job. It is poked when it may have nothing left to wait for.
void yk_admission_begin(yk_job *job);

// For a postponed job: lets it in and returns true, unless it still has to wait.
bool yk_admission_continue(yk_job *job);

// For a job that ends.
void yk_admission_end(yk_job *job);

#endif
