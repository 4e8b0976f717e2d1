// Writes an operation as a command for its device. For the loop.
#ifndef YOKE_SCHEDULER_LOWER_H
#define YOKE_SCHEDULER_LOWER_H

#include "scheduler/operation.h"

// Appends the command and returns it, or NULL when out of memory.
yk_command *yk_lower(const yk_operation *operation, yk_batch *batch);

#endif
