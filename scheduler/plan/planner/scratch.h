// Working memory for one call to the planner.
#ifndef YOKE_SCHEDULER_PLAN_PLANNER_SCRATCH_H
#define YOKE_SCHEDULER_PLAN_PLANNER_SCRATCH_H

#include <stddef.h>

// An uninitialized array to release with `free`. NULL only when out of memory, even if it is empty.
void *yk_scratch_allocate(size_t count, size_t element_size);

#endif
