// The state of one call to the planner: the best plan so far and the effort left to better it.
#pragma once

#include "scheduler/plan/planner/placer.h"

typedef struct yk_search {
  yk_scratch scratch;
  yk_survey survey;
  yk_placer placer;
  double margin;
  uint32_t *order; // The order that the next strategy will use.
  double *paths;   // By task: what `order` was sorted by.

  yk_schedule *best; // Its `order` is the one that it was placed in.
  yk_outcome best_outcome;
  double best_score;

  uint64_t steps_left;
  double good_enough; // A makespan not worth improving.
} yk_search;

// False when out of memory. Free the search either way.
bool yk_search_init(yk_search *search, const yk_problem *problem, double margin, yk_schedule *best);
void yk_search_free(yk_search *search);

// Sorts `order` by falling `paths`.
void yk_search_prioritize(yk_search *search);

// Lower is better: the makespan of the placer's last plan, plus a charge for relying on estimates.
double yk_search_score(const yk_search *search, const yk_strategy *strategy);

// Runs a strategy, pays for it and keeps its plan if that is the best. False when out of memory.
bool yk_search_try(yk_search *search, const yk_strategy *strategy);

void yk_search_spend(yk_search *search, uint64_t steps);

// Whether there is effort left and something to gain.
bool yk_search_continues(const yk_search *search);

// At the end: lists the best plan's tasks by their start, each after those it depends on.
void yk_search_sort_by_start(yk_search *search);
