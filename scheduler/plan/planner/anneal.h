// Local improvement by simulated annealing over the tasks' devices and their order of placement.
#pragma once

#include "scheduler/plan/planner/search.h"

// Spends the search's remaining steps, starting from its best plan. False when out of memory.
bool yk_anneal(yk_search *search);
