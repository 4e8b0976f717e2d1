// The operations in flight that put bytes in a memory.
#pragma once

#include "scheduler/memory/memory.h"

// Appends those that meet the region in the memory of `device`, which may be YK_ON_HOST.
bool yk_scoreboard_find_fills(yk_data *data, yoke_region region, int device, yk_fills *fills);
