// What yoke must know of the process around it: forks, the standard descriptors, and the way out.
#pragma once

#include "base/status.h"

#include <stdbool.h>

// Says that drivers and threads are in use from now on, which a child of fork will lack. Call it
// after libuv has made a loop.
void yk_process_claim(void);

// In such a child, calls fail with yk_process_check, and releases do nothing.
bool yk_process_is_forked(void);
yoke_status yk_process_check(void);

// Between these two, no new descriptor gets the number of a standard one that is closed. The
// application would write into it, and libuv aborts on closing it.
void yk_process_reserve_descriptors(void);
void yk_process_release_descriptors(void);

// Whether the memory ends with `main`, before the process does.
bool yk_process_is_on_main_stack(const void *address);

// The hook runs when a watched thread ends or calls exit. That is before any exit handler or static
// destructor, and so while drivers are whole. The thread that loads yoke is watched.
void yk_process_set_exit_hook(void (*hook)(void));
void yk_process_watch_thread(void);

// For the hook: whether the process is ending, rather than just this thread.
bool yk_process_is_in_exit(void);
