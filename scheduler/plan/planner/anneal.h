// Local improvement by simulated annealing over the tasks' devices and their order of placement.
#ifndef YOKE_SCHEDULER_PLAN_PLANNER_ANNEAL_H
#define YOKE_SCHEDULER_PLAN_PLANNER_ANNEAL_H

#include "scheduler/plan/planner/search.h"

// Spends the search's remaining steps, starting from its best plan. False when out of memory.
bool yk_anneal(yk_search *search);

#endif
