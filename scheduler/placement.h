// Settles the device of a launch, and the replica of each argument there. For the loop.
#ifndef YOKE_SCHEDULER_PLACEMENT_H
#define YOKE_SCHEDULER_PLACEMENT_H

#include "scheduler/job.h"

// The planned device, unless it is lost or has refused the node: then the able one with the
// least to do. A copy or a fill that finds no room leaves `*out_device` as it is, for the host.
// Anything else fails, with each device's reason, if none is left. YOKE_PENDING means that
// the job has been deferred until the device has room.
yoke_status yk_place(yk_job *job, yoke_node node, int *out_device,
                     yk_replica *out_replicas[YOKE_MAX_ARGS]);

// For a node that has no packed argument. Replaces its replicas with views on another device, or
// leaves them and returns false.
bool yk_place_in_host_memory(yk_job *job, yoke_node node, size_t device, yk_replica **replicas);

// Keeps the node off these devices for the rest of the job. False when out of memory.
bool yk_place_never(yk_job *job, yoke_node node, uint64_t devices);

// Fails if the node has been kept off every device, and so off the host too.
yoke_status yk_place_check(const yk_job *job, yoke_node node);

#endif
