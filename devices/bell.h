// Wakes a device's thread. A driver may call an event's callback late, never, or inside the call
// that registers it, so callbacks only ring a bell and prove nothing. Bells are reused and never
// freed: a callback that comes after teardown wakes some thread for nothing, and that is all.
#ifndef YOKE_DEVICES_BELL_H
#define YOKE_DEVICES_BELL_H

#include "devices/opencl.h"

typedef struct yk_bell yk_bell;

// NULL when out of memory.
yk_bell *yk_bell_borrow(void);
void yk_bell_return(yk_bell *bell);

void yk_bell_ring(yk_bell *bell);
void yk_bell_ring_on(yk_bell *bell, cl_event event);

// Returns when the bell has rung since the last wait, or at the deadline.
void yk_bell_wait(yk_bell *bell, uint64_t deadline);

// The same without sleeping, and without silencing the bell.
void yk_bell_spin(yk_bell *bell, uint64_t deadline);

#endif
