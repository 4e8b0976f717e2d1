// Gives each buffer argument of a launch its replica on one device. For the loop.
#ifndef YOKE_SCHEDULER_BINDING_H
#define YOKE_SCHEDULER_BINDING_H

#include "scheduler/job.h"

// YOKE_PENDING means that the job has been deferred until the device has room.
yoke_status yk_bind(yk_job *job, yoke_node node, size_t device, yk_replica **out_replicas);

// Only with views, and without waiting. False if that cannot be done.
bool yk_bind_in_place(yk_job *job, yoke_node node, size_t device, yk_replica **out_replicas);

#endif
