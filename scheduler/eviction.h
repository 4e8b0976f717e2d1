// Makes room on a device. For the loop.
//
// A victim is first marked as leaving, and the bytes that only it has are written home. It is freed
// once it is idle and the room is wanted, after a second look, so a rewind has nothing to take
// back. A job whose own data overflow the device evicts what it needs latest, and does so ahead of
// need. Any other evicts what has been idle longest.
#ifndef YOKE_SCHEDULER_EVICTION_H
#define YOKE_SCHEDULER_EVICTION_H

#include "scheduler/job.h"

// A node that is being placed, and the replicas that it has found.
typedef struct yk_claim {
  yk_job *job;
  yoke_node node;
  size_t device;
  yk_replica **replicas;
  size_t count;
} yk_claim;

bool yk_claim_has(const yk_claim *claim, const yk_replica *replica);

// Works towards `wanted` free bytes; the node's own copies go last. Returns YOKE_OK if it freed
// something, YOKE_PENDING if the job has been deferred until it may, and an error if the device has
// nothing left to give.
yoke_status yk_evict(const yk_claim *claim, uint64_t wanted);

// For a node that has all its replicas: they are to stay, and know their next use.
void yk_eviction_note(const yk_claim *claim);

// After that, for a node that took `bytes` of new room: starts to clear room for those after it, so
// that their uploads overlap its computing.
void yk_evict_ahead(const yk_claim *claim, uint64_t bytes);

// Then a busy replica waits for the application, which may be waiting for the job that wants it.
bool yk_devices_are_still(const yk_scheduler *scheduler);

#endif
