// Lets temporaries whose lives do not overlap share storage.
#ifndef YOKE_SCHEDULER_PLAN_TEMPORARIES_H
#define YOKE_SCHEDULER_PLAN_TEMPORARIES_H

#include "scheduler/plan/request.h"

// Gives each slot the one whose data it is to use: its own, or the largest of the temporaries that
// it takes turns with. Those are on the same devices, which run one node at a time anyway, so that
// sharing delays nothing. A schedule with no order is in program order. False when out of memory.
bool yk_temporaries_share(const yk_plan_request *request, const yk_schedule *schedule,
                          uint32_t *out_aliases);

#endif
