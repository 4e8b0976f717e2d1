// Wakes a device's thread. A driver may call an event's callback late, never, or inside the call
// that registers it, so callbacks only signal a wakeup and prove nothing. Wakeups are reused and
// never freed: a callback that comes after teardown only wakes some thread for nothing.
#pragma once

#include "devices/opencl.h"

typedef struct yk_wakeup yk_wakeup;

// NULL when out of memory.
yk_wakeup *yk_wakeup_borrow(void);
void yk_wakeup_return(yk_wakeup *wakeup);

void yk_wakeup_signal(yk_wakeup *wakeup);

// For urgent news, the thread that calls back gives up its core to the one that it wakes.
void yk_wakeup_signal_on(yk_wakeup *wakeup, cl_event event, bool is_urgent);

// Returns when the wakeup has been signalled since the last wait, or at the deadline.
void yk_wakeup_wait(yk_wakeup *wakeup, uint64_t deadline);

// The same without sleeping, and without clearing the signal. Returns whether it came.
bool yk_wakeup_poll(yk_wakeup *wakeup, uint64_t deadline);

// The same for a thread that stays awake because there are cores to spare. The tests count these.
void yk_wakeup_spin(yk_wakeup *wakeup, uint64_t deadline);
