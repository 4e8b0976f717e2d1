// Columns on alternate devices, read as rows, would break a buffer into a piece for each element.
// So once its pieces have cost more than a fresh start would, it is gathered on the host and its
// copies are forgotten.
#pragma once

#include "scheduler/memory/memory.h"

// YOKE_PENDING while that is due and under way, as for yk_bind. With `is_still`, what uses the data
// may be waiting for the caller, and it gives up.
yoke_status yk_gather_if_due(yk_data *data, bool is_still);
