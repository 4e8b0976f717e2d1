// A device's real capacity, which is less than its memory while another process has some of that.
// It is learnt from the allocations that the driver refuses. For the loop.
#ifndef YOKE_SCHEDULER_CAPACITY_H
#define YOKE_SCHEDULER_CAPACITY_H

#include "scheduler/operation.h"

// For an operation that the driver found no memory for: lowers the capacity, so that the next try
// evicts or takes less. False if the device holds nothing of the kind. A rewind must follow.
bool yk_capacity_learn(const yk_operation *refused);

// After a rewind: removes the copies that the driver has given no memory. Until that is done, which
// may take another rewind, the station `is_shrinking`.
void yk_capacity_settle(yk_scheduler *scheduler);

// The capacity is an estimate. A node may try for the bytes that it needs, unless as many have been
// refused since its job was submitted. After a while, a new job may try for all the memory.
void yk_capacity_allow(const yk_job *job, size_t device, uint64_t needed_bytes);
void yk_capacity_expire(const yk_job *job);

#endif
