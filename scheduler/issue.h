// Turns a job's nodes into operations, in the order of its plan. For the loop.
#ifndef YOKE_SCHEDULER_ISSUE_H
#define YOKE_SCHEDULER_ISSUE_H

#include "scheduler/job.h"

// Moves the job's cursor on by at most `limit` nodes, and returns by how many.
size_t yk_issue(yk_job *job, size_t limit);

#endif
