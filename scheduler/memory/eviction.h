// Makes room on a device, for a node that has found some of its replicas.
//
// A victim is first marked as leaving, and the bytes that only it has are written back. It is freed
// once it is idle and the room is wanted, after a second look, so a rewind has nothing to take
// back. A graph whose own data overflow the device evicts what it needs latest, and does so ahead
// of need. Any other evicts what has been idle longest.
#pragma once

#include "scheduler/memory/memory.h"

bool yk_bind_request_has(const yk_bind_request *request, const yk_replica *replica);

// Works towards `wanted` free bytes; the node's own copies go last. Returns YOKE_OK if it freed
// something, YOKE_PENDING if it may later, and an error if the device has nothing left to give.
yoke_status yk_evict(const yk_bind_request *request, uint64_t wanted);

// For a node that has all its replicas: they are to stay, and know their next use. If it took
// `bytes` of new room, this starts to clear room for those after it, so that their uploads overlap
// its computing.
void yk_evict_ahead(const yk_bind_request *request, uint64_t bytes);
