// The memory that is wrapped, in all of the process's runtimes. Two buffers know nothing of each
// other's copies, so they may share bytes only if neither is written. Any thread may call these.
#ifndef YOKE_RUNTIME_WRAPS_H
#define YOKE_RUNTIME_WRAPS_H

#include "scheduler/data.h"

// Fails, naming both, if the data shares bytes with some that has been written.
yoke_status yk_wraps_add(yk_data *data);
void yk_wraps_remove(yk_data *data);

// Before the data is written: fails, naming both, if it shares bytes with any other.
yoke_status yk_wraps_check_write(yk_data *data);

#endif
