// Makes room on a device, by freeing the copies that have been idle longest. For the loop.
//
// Only copies that no issued operation uses are touched, so nothing here has to be taken back by a
// rewind. A node that needs the room of busy ones is issued later.
#ifndef YOKE_SCHEDULER_EVICTION_H
#define YOKE_SCHEDULER_EVICTION_H

#include "scheduler/job.h"

// Frees copies, or first writes home the bytes that only they have, towards `wanted` free bytes.
// Those among `needed`, the node's own, go last. Returns YOKE_OK if it freed something,
// YOKE_PENDING if the job has been deferred until it may, and an error if the device has nothing
// left to give.
yoke_status yk_evict(yk_job *job, yoke_node node, size_t device, uint64_t wanted,
                     yk_replica *const *needed, size_t needed_count);

#endif
