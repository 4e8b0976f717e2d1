// Gets a job its plan: the graph's last one while that still holds, or a new one.
#ifndef YOKE_SCHEDULER_PLANNING_H
#define YOKE_SCHEDULER_PLANNING_H

#include "scheduler/job.h"

// For a job whose turn has come. It is then deferred, planning, or running: with a plan, or with an
// error and nothing to issue.
void yk_planning_begin(yk_job *job);

#endif
