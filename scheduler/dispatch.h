// Sends ready operations to their devices, a bounded stretch ahead, and takes in what they have
// completed. For the loop.
#ifndef YOKE_SCHEDULER_DISPATCH_H
#define YOKE_SCHEDULER_DISPATCH_H

#include "scheduler/operation.h"

// False if commands are left over because memory ran short: call it again.
bool yk_dispatch(yk_scheduler *scheduler, size_t device);

// Marks a stretch complete, and learns from its times.
void yk_dispatch_complete(yk_scheduler *scheduler, size_t device, const yk_progress *progress);

// Forgets what has been sent and is not complete, after the device has done the same.
void yk_dispatch_reset(yk_scheduler *scheduler, size_t device);

#endif
