// Takes back every operation that has not started, so that the nodes are issued again in the light
// of what has changed: a lost device, a refused command, a failed acquire. For the loop.
#ifndef YOKE_SCHEDULER_REWIND_H
#define YOKE_SCHEDULER_REWIND_H

#include "scheduler/operation.h"

// No operation may be retirable.
void yk_rewind(yk_scheduler *scheduler);

#endif
