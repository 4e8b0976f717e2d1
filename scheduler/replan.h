// Takes a run's plan away after it has begun, so that a split launch whose pieces have turned out
// too large for a device can be cut again. For the loop.
#ifndef YOKE_SCHEDULER_REPLAN_H
#define YOKE_SCHEDULER_REPLAN_H

#include "scheduler/job.h"

// For a node that found no room: whether its job should stop issuing and try this.
bool yk_replan_may_help(const yk_job *job, const yk_node *node);

// Once the job has no operation left. It then waits for a plan again, unless some launch has run
// only in part.
void yk_replan_begin(yk_job *job);

// When it has its new plan, or has failed to get one: what has been done is not done again.
void yk_replan_resume(yk_job *job);

#endif
