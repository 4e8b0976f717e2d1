// The last step of each operation: the ledgers, the profile, its job and its successors. For the
// loop.
#ifndef YOKE_SCHEDULER_RETIRE_H
#define YOKE_SCHEDULER_RETIRE_H

#include "scheduler/operation.h"

// Takes each operation whose predecessors have all retired through its next step.
void yk_retire_all(yk_scheduler *scheduler);

#endif
