// What a plan's order says about memory: which temporaries can share storage, which devices will
// overflow, and when each argument is next used there. Any thread may call these.
#pragma once

#include "scheduler/plan/request.h"

typedef struct yk_lifetimes {
  uint32_t *aliases;    // By slot: the one whose data it uses. NULL if that is always its own.
  uint64_t constrained; // A bit for each device without room for the whole of every buffer it uses,
  uint64_t overflowing; // and for each without room even for what it uses.
  // Of the overflowing, those that use their data several times in a run. Room that they clear for
  // fetching ahead pays; on the others it is only more to fetch.
  uint64_t reusing;
  // By argument on an overflowing device: the position in the order where its bytes are next used
  // there. A position past the end is in the next run.
  uint32_t *next_uses;
  bool *is_sparse; // By slot, or NULL: a large buffer of which under 1 / YK_SPARSE_SHARE is used.
} yk_lifetimes;

// If a device is overflowing, or temporaries can then share much more, the schedule's order becomes
// program order, which keeps what locality the application gave it. `lifetimes` is zeroed; destroy
// it also when this runs out of memory and returns false.
bool yk_lifetimes_find(const yk_plan_request *request, yk_schedule *schedule,
                       yk_lifetimes *lifetimes);
void yk_lifetimes_destroy(yk_lifetimes *lifetimes);

static inline uint32_t yk_lifetimes_alias(const yk_lifetimes *lifetimes, size_t slot) {
  return lifetimes->aliases ? lifetimes->aliases[slot] : (uint32_t)slot;
}
