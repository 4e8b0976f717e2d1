// What a job does about failures: its own refusal, a lost device, and too little room. For the
// loop, unless a comment says otherwise.
#pragma once

#include "scheduler/engine/state/job.h"

// ---- Runs that change nothing (refusal.c)
//
// Those are the refused, and those cancelled before they write. The data keep their values, but the
// bytes that such a run would have written are marked. A job that reads them fails, unless it was
// submitted after the application had been told.

// The job has its error, has written nothing, and will start no more nodes. Those that hear of
// skips are still told of theirs, except when it is refused as a whole.
void yk_refuse(yk_job *job);
void yk_refuse_whole(yk_job *job);

// When the job is first in its queues, before it issues or leaves them: refuses it if it reads
// marked bytes, and marks its outputs if it is refused.
void yk_refusals_screen(yk_job *job);

// ---- Recoverable runs (recovery.c)
//
// Such a job goes through stages, each to its end before the next:
//
//   save     bring its inputs to the host, and copy those that it overwrites
//   compute  the application's nodes
//   flush    bring its outputs to the host
//   restore  only if bytes died with a device: put the copies back, and compute again

// Before the job issues anything.
yoke_status yk_recovery_begin(yk_job *job);

// When a stage has ended. Returns whether another has been started.
bool yk_recovery_continue(yk_job *job);
void yk_recovery_destroy(struct yk_recovery *recovery);

// For any thread. A host node is called once: its outputs and its error are remembered, and
// repeated from then on. Repeating returns whether there was anything to repeat.
void yk_recovery_remember(const yk_job *job, yoke_node node, yk_error *error);
bool yk_recovery_repeat(const yk_job *job, yoke_node node, yk_error *error);

// ---- Cutting a run again after it has begun, when its pieces turn out too large (replan.c)

// For a node that found no room: whether its job should stop issuing and try this.
bool yk_replan_may_help(const yk_job *job, const yk_node *node);

// Once the job has no operation left. It then waits for a plan again, unless some launch has run
// only in part.
void yk_replan_begin(yk_job *job);

// When it has its new plan, or has failed to get one: what has been done is not done again.
void yk_replan_resume(yk_job *job);
