// Makes a quick first plan, weighs it against one device alone, then spends the budget on other
// list schedules and on annealing the best of them.
#include "scheduler/plan/planner/planner.h"

#include <math.h>

#include "base/tuning.h"
#include "scheduler/plan/planner/anneal.h"

typedef struct heuristic {
  yk_path_weights priority;
  double locality;
} heuristic;

// The harmonic mean keeps a slow device, which will get little work, from setting the priorities.
static const heuristic first_heuristic = {{.cost = YK_COST_HARMONIC_MEAN, .link_weight = 1}, 1};

static const heuristic other_heuristics[] = {
    {{.cost = YK_COST_MEAN, .link_weight = 1}, 0}, // HEFT.
    {{.cost = YK_COST_HARMONIC_MEAN}, 4},
    {{.cost = YK_COST_HARMONIC_MEAN}, 0.25},
    {{.cost = YK_COST_HARMONIC_MEAN}, 1},
    {{.cost = YK_COST_HARMONIC_MEAN, .link_weight = 1}, 16},
    {{.cost = YK_COST_FASTEST}, 0},
};

static bool try_heuristic(yk_search *search, heuristic chosen, size_t gap_limit,
                          uint64_t step_limit) {
  const yk_problem *problem = search->survey.problem;
  yk_survey_paths(&search->survey, &chosen.priority, search->paths);
  yk_search_prioritize(search);
  yk_search_spend(search, (uint64_t)YK_SORT_STEPS_PER_TASK * problem->task_count +
                              problem->first_input[problem->task_count]);
  yk_strategy strategy = {.order = search->order,
                          .locality = chosen.locality,
                          .gap_limit = gap_limit,
                          .step_limit = step_limit};
  return yk_search_try(search, &strategy);
}

static bool plan_round_robin(yk_search *search, uint32_t first_turn) {
  for (uint32_t task = 0; task < search->survey.problem->task_count; task++)
    search->order[task] = task;
  yk_strategy strategy = {.order = search->order,
                          .rule = YK_PLACE_ROUND_ROBIN,
                          .first_turn = first_turn,
                          .gap_limit = YK_QUICK_GAPS,
                          .step_limit = UINT64_MAX};
  return yk_search_try(search, &strategy);
}

static bool favourite_has_everything(const yk_search *search) {
  const yk_survey *survey = &search->survey;
  for (uint32_t task = 0; task < survey->problem->task_count; task++)
    if (search->best->device[task] != survey->favourite &&
        survey->classes[survey->problem->task_class[task]].able_count > 1)
      return false;
  return true;
}

static bool try_favourite(yk_search *search) {
  const yk_survey *survey = &search->survey;
  if (survey->favourite == YK_NO_DEVICE || favourite_has_everything(search))
    return true;
  bool hopeless = survey->devices[survey->favourite].work > search->best_score * (1 + 1e-9);
  if (hopeless && !search->best_outcome.overflows)
    return true;
  yk_strategy strategy = {.order = search->order,
                          .rule = YK_PLACE_FAVOURITE,
                          .locality = first_heuristic.locality,
                          .gap_limit = YK_QUICK_GAPS,
                          .step_limit = UINT64_MAX};
  return yk_search_try(search, &strategy);
}

// `plan_steps` is the cost of one list schedule: less than that would buy nothing.
static bool improve(yk_search *search, const yk_planner_options *options, uint64_t plan_steps) {
  double seconds = fmin(options->budget_seconds, options->budget_share * search->best->makespan);
  double steps = fmax(seconds * YK_STEPS_PER_SECOND, 0), tasks = search->survey.problem->task_count;
  // Estimates do not repay a long search of a small graph, or any of one with no device to choose.
  if (options->margin > 0)
    steps = search->survey.choices ? fmin(steps, tasks * tasks / 2 * (double)plan_steps) : 0;
  search->steps_left = (uint64_t)fmin(steps, 0x1p62);
  if (search->steps_left < plan_steps || search->survey.problem->device_count < 2)
    return true;
  yk_survey_paths(&search->survey, &(yk_path_weights){.cost = YK_COST_FASTEST}, search->paths);
  search->good_enough =
      yk_survey_lower_bound(&search->survey, search->paths) * (1 + 1e-12 + options->margin / 2);
  for (size_t i = 0; yk_search_continues(search) && search->steps_left >= plan_steps; i++) {
    if (i == YK_COUNT(other_heuristics))
      return yk_anneal(search);
    if (!try_heuristic(search, other_heuristics[i], SIZE_MAX, search->steps_left))
      return false;
  }
  return true;
}

static bool plan_best(yk_search *search, const yk_planner_options *options) {
  if (!try_heuristic(search, first_heuristic, YK_QUICK_GAPS, UINT64_MAX))
    return false;
  uint64_t plan_steps = search->best_outcome.steps +
                        (uint64_t)YK_SORT_STEPS_PER_TASK * search->survey.problem->task_count;
  return try_favourite(search) && improve(search, options, plan_steps);
}

bool yk_plan_tasks(const yk_problem *problem, const yk_planner_options *options,
                   yk_schedule *out_schedule) {
  out_schedule->makespan = 0;
  if (!problem->task_count)
    return true;
  yk_search search;
  bool ok = yk_search_init(&search, problem, options->margin, out_schedule) &&
            (options->round_robin ? plan_round_robin(&search, options->first_turn)
                                  : plan_best(&search, options));
  if (ok)
    yk_search_sort_by_start(&search);
  yk_search_free(&search);
  return ok;
}
