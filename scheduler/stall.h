// Finds out what a job that has not ended is waiting for.
#ifndef YOKE_SCHEDULER_STALL_H
#define YOKE_SCHEDULER_STALL_H

#include "scheduler/job.h"

// From any thread but the loop's. It asks the loop unless there is a recent answer, and waits for
// that until the deadline. This thread's message then describes the result.
yk_stall yk_stall_of(yk_job *job, uint64_t deadline);

// From any thread: has the loop log what its oldest job waits for.
void yk_stall_log_oldest(yk_scheduler *scheduler);

// A wait is logged when it has lasted this long, and each time that doubles.
#define YK_FIRST_REMINDER (3000 * YK_MILLISECOND)

// For a thread that waits for a job, and must give up if the job waits for the thread.
typedef struct yk_stall_watch {
  yk_stall stall;
  uint64_t since;
} yk_stall_watch;

// How long to wait between two calls of the next.
#define YK_STALL_PERIOD (10 * YK_MILLISECOND)

// How long one thing has held the job up. `watch` starts zeroed.
uint64_t yk_stall_length(yk_job *job, yk_stall_watch *watch);

#endif
