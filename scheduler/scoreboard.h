// Enters operations in their data's scoreboards, which is where their edges come from. For the
// loop. Each returns false when out of memory.
#ifndef YOKE_SCHEDULER_SCOREBOARD_H
#define YOKE_SCHEDULER_SCOREBOARD_H

#include "scheduler/operation.h"

// A node follows what fills the places that it reads, and everything that uses the bytes it writes.
// It fails if it reads bytes that are in no place.
bool yk_scoreboard_enter_node(yk_operation *operation);

// A transfer follows what fills its source. It needs no edge to the earlier users of its target,
// because the write that made the target stale has followed them.
bool yk_scoreboard_enter_transfer(yk_operation *operation);

// Enters an operation that has started in a scoreboard that was reset, with no new edges.
bool yk_scoreboard_reenter(yk_operation *operation);

// Takes away the places that a failed operation was to fill.
bool yk_scoreboard_withdraw(yk_operation *operation);

#endif
