// Runs the nodes that need no device. For the loop.
#ifndef YOKE_SCHEDULER_HOST_H
#define YOKE_SCHEDULER_HOST_H

#include "scheduler/operation.h"

// The operation is retirable again once it has ended.
void yk_host_start(yk_operation *operation);
void yk_host_end(yk_operation *operation);

#endif
