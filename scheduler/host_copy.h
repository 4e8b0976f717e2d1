// Copies and fills in the host's memory, for those that no device has room for.
#ifndef YOKE_SCHEDULER_HOST_COPY_H
#define YOKE_SCHEDULER_HOST_COPY_H

#include "scheduler/job.h"

// From any thread. The node may be a piece.
void yk_host_copy(const yk_job *job, const yk_node *node);

#endif
