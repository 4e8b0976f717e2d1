// Runs that change nothing: those that are refused, and those cancelled before they write. The data
// keep their values, but the bytes that such a run would have written are marked. A job that reads
// them fails, unless it was submitted after the application had been told.
#ifndef YOKE_SCHEDULER_REFUSAL_H
#define YOKE_SCHEDULER_REFUSAL_H

#include "scheduler/job.h"

// For the loop. The job has its error, has written nothing, and will start no more nodes.
// Those that hear of skips are still told of theirs, except when it is refused as a whole.
void yk_refuse(yk_job *job);
void yk_refuse_whole(yk_job *job);

// For the loop, when the job is first in its queues, before it issues or leaves them: refuses it if
// it reads marked bytes, and marks its outputs if it is refused.
void yk_refusals_screen(yk_job *job);

// From any thread: the application has the result of the job.
void yk_refusals_tell(const yk_job *job);

#endif
