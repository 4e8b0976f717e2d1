// Enters operations in their data's scoreboards and accesses, which is where their edges come from.
// For the loop. Each returns false when out of memory.
#ifndef YOKE_SCHEDULER_SCOREBOARD_H
#define YOKE_SCHEDULER_SCOREBOARD_H

#include "scheduler/operation.h"

// A node follows what fills the memories that it reads, and everything that uses the bytes it
// writes. It fails if it reads bytes that are in no place.
bool yk_scoreboard_enter_node(yk_operation *operation);

// A transfer follows what fills its source. It needs no edge to the earlier users of its target,
// because the write that made the target stale has followed them.
bool yk_scoreboard_enter_transfer(yk_operation *operation);

// Enters an operation that has started in a scoreboard that was reset, with no new edges.
bool yk_scoreboard_reenter(yk_operation *operation);

// What a failed node was the last to write will be in no place. That covers a failed transfer too,
// since it carries the bytes of one node.
bool yk_scoreboard_withdraw(yk_operation *operation);

// An operation in flight, and bytes that it puts in some memory.
typedef struct yk_fill {
  const yk_operation *operation;
  yoke_region region;
} yk_fill;

typedef YK_ARRAY(yk_fill) yk_fills;

// Appends those that meet the region in the memory of `device`, which may be YK_ON_HOST.
bool yk_scoreboard_find_fills(yk_data *data, yoke_region region, int device, yk_fills *fills);

#endif
