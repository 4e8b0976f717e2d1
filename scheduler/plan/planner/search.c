#include "scheduler/plan/planner/search.h"

#include <math.h>
#include <string.h>

// A plan must be better by more than rounding to replace another.
#define ROUNDING 1e-12

bool yk_search_init(yk_search *search, const yk_problem *problem, double margin,
                    yk_schedule *best) {
  *search = (yk_search){.margin = margin, .best = best};
  yk_scratch *scratch = &search->scratch;
  search->order = yk_scratch_allocate(scratch, problem->task_count, sizeof *search->order);
  search->paths = yk_scratch_allocate(scratch, problem->task_count, sizeof *search->paths);
  return yk_survey_init(&search->survey, problem, scratch) &&
         yk_placer_init(&search->placer, &search->survey, scratch);
}

void yk_search_free(yk_search *search) {
  yk_placer_free(&search->placer);
  yk_scratch_free(&search->scratch);
}

// The sort is stable and no path is shorter than one that it leads into, so producers come first.
void yk_search_prioritize(yk_search *search) {
  uint32_t count = search->survey.problem->task_count;
  yk_sorter *sorter = &search->placer.sorter;
  for (uint32_t task = 0; task < count; task++)
    sorter->items[task] = (yk_keyed){-search->paths[task], task};
  yk_sorter_sort(sorter, count);
  for (uint32_t i = 0; i < count; i++)
    search->order[i] = sorter->items[i].index;
}

// Whether the tasks that had a choice of device are on more than one.
static bool is_spread(const yk_search *search) {
  const yk_problem *problem = search->survey.problem;
  uint32_t seen = YK_NO_DEVICE;
  for (uint32_t task = 0; task < problem->task_count; task++) {
    if (search->survey.classes[problem->task_class[task]].able_count < 2)
      continue;
    if (seen != YK_NO_DEVICE && seen != search->placer.placements[task].device)
      return true;
    seen = search->placer.placements[task].device;
  }
  return false;
}

// A transfer that the plan hides behind work may show in a real run, so a share of each device's
// traffic counts too. That keeps a sliver of makespan from buying many crossings.
double yk_search_score(const yk_search *search, const yk_strategy *strategy) {
  const yk_outcome *outcome = &search->placer.outcome;
  if (search->margin <= 0 || strategy->rule == YK_PLACE_FAVOURITE || !is_spread(search))
    return outcome->makespan;
  double traffic = outcome->traffic / search->survey.problem->device_count;
  return (outcome->makespan + search->survey.problem->spread_seconds +
          search->margin * YK_MIN(traffic, outcome->makespan)) /
         fmax(1 - search->margin, ROUNDING);
}

static bool beats_best(const yk_search *search, const yk_strategy *strategy, double score) {
  if (!search->best_outcome.complete)
    return true;
  if (search->placer.outcome.overflows != search->best_outcome.overflows)
    return search->best_outcome.overflows;
  double tie = strategy->rule == YK_PLACE_FAVOURITE ? ROUNDING : -ROUNDING;
  return score <= search->best_score * (1 + tie);
}

bool yk_search_try(yk_search *search, const yk_strategy *strategy) {
  const yk_placer *placer = &search->placer;
  if (!yk_placer_run(&search->placer, strategy))
    return false;
  yk_search_spend(search, placer->outcome.steps);
  if (!placer->outcome.complete)
    return true;
  double score = yk_search_score(search, strategy);
  if (!beats_best(search, strategy, score))
    return true;
  uint32_t count = search->survey.problem->task_count;
  for (uint32_t task = 0; task < count; task++) {
    search->best->device[task] = placer->placements[task].device;
    search->best->start[task] = placer->placements[task].start;
  }
  memcpy(search->best->order, strategy->order, count * sizeof *strategy->order);
  search->best->makespan = placer->outcome.makespan;
  search->best_outcome = placer->outcome;
  search->best_score = score;
  return true;
}

void yk_search_spend(yk_search *search, uint64_t steps) {
  search->steps_left -= YK_MIN(steps, search->steps_left);
}

bool yk_search_continues(const yk_search *search) {
  // A plan on one device is good enough sooner, since a spread one would owe the margin.
  double length = YK_MIN(search->best->makespan, search->best_score * (1 - search->margin));
  return search->steps_left && (length > search->good_enough || search->best_outcome.overflows);
}

void yk_search_sort_by_start(yk_search *search) {
  const yk_problem *problem = search->survey.problem;
  yk_sorter *sorter = &search->placer.sorter;
  for (uint32_t task = 0; task < problem->task_count; task++) {
    double start = search->best->start[task];
    // A task that takes no time goes before one that starts at the same moment and does.
    bool instant = start + yk_task_seconds(problem, task)[search->best->device[task]] == start;
    sorter->items[task] = (yk_keyed){instant ? nextafter(start, -INFINITY) : start, task};
  }
  yk_sorter_sort(sorter, problem->task_count);
  for (uint32_t i = 0; i < problem->task_count; i++)
    search->best->order[i] = sorter->items[i].index;
}
