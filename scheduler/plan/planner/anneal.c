#include "scheduler/plan/planner/anneal.h"

#include <math.h>
#include <string.h>

// The share of changes after which a stretch of later tasks chooses devices afresh.
#define RELEASE_SHARE 0.75

enum {
  GAP_LIMIT = 256,
  STEPS_PER_MOVE = 30,
  TRIALS_PER_CHOICE = 20, // In a full round, for each pair of a task and a device.
  MOST_ROUNDS = 400,
};

// What the placer needs to make a plan again.
typedef struct genome {
  uint32_t *order, *device;
} genome;

typedef struct annealer {
  yk_search *search;
  const yk_problem *problem;
  genome current, trial;
  double score; // Of `current`.
  bool overflows;
  uint64_t random;
} annealer;

static uint32_t random_below(annealer *state, uint32_t limit) {
  return (uint32_t)(yk_random_fraction(&state->random) * limit);
}

// From 1 to `limit`, with each order of magnitude as likely as another.
static uint32_t random_span(annealer *state, uint32_t limit) {
  uint32_t bits = random_below(state, 33 - (uint32_t)__builtin_clz(limit));
  return 1 + random_below(state, (uint32_t)YK_MIN((uint64_t)1 << bits, limit));
}

static bool reads_from(annealer *state, uint32_t reader, uint32_t producer) {
  const yk_problem *problem = state->problem;
  yk_search_spend(state->search,
                  1 + problem->first_input[reader + 1] - problem->first_input[reader]);
  for (size_t i = problem->first_input[reader]; i < problem->first_input[reader + 1]; i++)
    if (problem->values[problem->inputs[i]].producer == producer)
      return true;
  return false;
}

// Moves a task up or down the order, but not past a producer or a reader. Returns its position.
static uint32_t shift_task(annealer *state, uint32_t position) {
  uint32_t *order = state->trial.order, task = order[position], count = state->problem->task_count;
  bool earlier = random_below(state, 2);
  for (uint32_t left = random_span(state, count); left; left--) {
    uint32_t next = earlier ? position - 1 : position + 1;
    if (next >= count ||
        (earlier ? reads_from(state, task, order[next]) : reads_from(state, order[next], task)))
      break;
    order[position] = order[next];
    order[next] = task;
    position = next;
  }
  return position;
}

// The device of one of the task's producers, or any device, but not its own if there is a choice.
static uint32_t other_device(annealer *state, uint32_t task) {
  const yk_problem *problem = state->problem;
  const uint32_t *device = state->trial.device;
  size_t first = problem->first_input[task], inputs = problem->first_input[task + 1] - first;
  if (inputs && random_below(state, 3) == 0) {
    uint32_t value = problem->inputs[first + random_below(state, (uint32_t)inputs)];
    uint32_t producer = problem->values[value].producer;
    if (producer != YK_NO_TASK && device[producer] != device[task])
      return device[producer];
  }
  return (device[task] + 1 + random_below(state, problem->device_count - 1)) %
         problem->device_count;
}

// Moves a task with the run of producers behind it on its device: apart, each would pay a transfer.
static void move_chain(annealer *state, uint32_t task, uint32_t to) {
  const yk_problem *problem = state->problem;
  uint32_t *device = state->trial.device, from = device[task];
  for (uint32_t left = 1 + random_span(state, 16); left && task != YK_NO_TASK; left--) {
    device[task] = to;
    uint32_t next = YK_NO_TASK, seen = 0;
    for (size_t i = problem->first_input[task]; i < problem->first_input[task + 1]; i++) {
      uint32_t producer = problem->values[problem->inputs[i]].producer;
      if (producer != YK_NO_TASK && device[producer] == from && random_below(state, ++seen) == 0)
        next = producer;
    }
    task = next;
  }
}

// Over a stretch of the order, gives the tasks of device `a` to `b` and, if `swap`, the reverse.
static void trade_stretch(annealer *state, uint32_t position, uint32_t a, uint32_t b, bool swap) {
  uint32_t count = state->problem->task_count, span = 1 + random_span(state, count);
  for (uint32_t i = position; i < count && i - position < span; i++) {
    uint32_t *device = &state->trial.device[state->trial.order[i]];
    *device = *device == a ? b : swap && *device == b ? a : *device;
  }
}

static void swap_with_neighbour(annealer *state, uint32_t position) {
  uint32_t count = state->problem->task_count, *device = state->trial.device;
  uint32_t task = state->trial.order[position];
  uint32_t other = state->trial.order[(position + random_span(state, count)) % count];
  uint32_t own = device[task];
  device[task] = device[other] != own ? device[other] : other_device(state, task);
  device[other] = own;
}

// Lets the placer choose afresh for the tasks after a change, so that they adapt to it.
static void release_stretch(annealer *state, uint32_t position) {
  uint32_t count = state->problem->task_count, span = random_span(state, count);
  for (uint32_t i = position; i < count && i - position < span; i++)
    state->trial.device[state->trial.order[i]] = YK_NO_DEVICE;
}

static void mutate(annealer *state) {
  uint32_t position = random_below(state, state->problem->task_count);
  uint32_t task = state->trial.order[position], *device = state->trial.device;
  uint32_t move = random_below(state, 8);
  switch (move) {
  case 0:
    position = shift_task(state, position);
    break;
  case 1:
    position = shift_task(state, position);
    device[task] = other_device(state, task);
    break;
  case 2:
    device[task] = other_device(state, task);
    break;
  case 3:
    move_chain(state, task, other_device(state, task));
    break;
  case 4:
  case 5:
    trade_stretch(state, position, device[task], other_device(state, task), move == 4);
    break;
  default:
    swap_with_neighbour(state, position);
  }
  if (yk_random_fraction(&state->random) < RELEASE_SHARE)
    release_stretch(state, position + 1);
}

// Tries one change, and keeps it unless it costs more than the temperature allows.
static bool step(annealer *state, double temperature) {
  yk_search *search = state->search;
  uint32_t count = state->problem->task_count;
  memcpy(state->trial.order, state->current.order, count * sizeof(uint32_t));
  memcpy(state->trial.device, state->current.device, count * sizeof(uint32_t));
  mutate(state);
  yk_search_spend(search, STEPS_PER_MOVE + count / 4);
  double allowed =
      state->score * (1 + 1e-12) - temperature * log(1 - yk_random_fraction(&state->random));
  yk_strategy strategy = {.order = state->trial.order,
                          .rule = YK_PLACE_AS_WANTED,
                          .wanted = state->trial.device,
                          .gap_limit = GAP_LIMIT,
                          .step_limit = search->steps_left,
                          .paths = search->paths,
                          .cutoff = allowed};
  if (!yk_search_try(search, &strategy))
    return false;
  const yk_outcome *outcome = &search->placer.outcome;
  if (!outcome->complete || outcome->overflows > state->overflows)
    return true;
  double score = yk_search_score(search, &strategy);
  if (score > allowed)
    return true;
  for (uint32_t task = 0; task < count; task++)
    state->current.device[task] = search->placer.placements[task].device;
  memcpy(state->current.order, state->trial.order, count * sizeof(uint32_t));
  state->score = score;
  state->overflows = outcome->overflows;
  return true;
}

// Starts from the best plan, in the order that made it or in that of its start times: each has
// neighbours that the other lacks.
static void return_to_best(annealer *state, bool by_start) {
  yk_search *search = state->search;
  size_t bytes = state->problem->task_count * sizeof(uint32_t);
  memcpy(state->current.device, search->best->device, bytes);
  if (by_start)
    yk_search_sort_by_start(search, state->current.order);
  else
    memcpy(state->current.order, search->best->order, bytes);
  state->score = search->best_score;
  state->overflows = search->best_outcome.overflows;
}

// Cools from `hottest` to nothing over `steps`.
static bool run_round(annealer *state, uint64_t steps, double hottest) {
  yk_search *search = state->search;
  uint64_t first = search->steps_left;
  while (yk_search_continues(search) && first - search->steps_left < steps) {
    double left = 1 - (double)(first - search->steps_left) / (double)steps;
    if (!step(state, hottest * left * left * left))
      return false;
  }
  return true;
}

bool yk_anneal(yk_search *search) {
  const yk_problem *problem = search->survey.problem;
  size_t count = problem->task_count;
  uint32_t *storage = malloc(4 * count * sizeof *storage);
  if (!storage)
    return false;
  annealer state = {.search = search,
                    .problem = problem,
                    .current = {storage, storage + count},
                    .trial = {storage + 2 * count, storage + 3 * count}};
  yk_survey_paths(&search->survey, &(yk_path_weights){.cost = YK_COST_FASTEST}, search->paths);
  double choices = (double)count * problem->device_count;
  double full_round = TRIALS_PER_CHOICE * choices * (double)search->best_outcome.steps;
  bool ok = true;
  for (int round = 0; ok && round < MOST_ROUNDS && yk_search_continues(search); round++) {
    double steps = fmin(full_round, (double)search->steps_left);
    // Rounds start at 1/8 to 2 times a task's share of the makespan, or cooler if they are too
    // short to recover from that.
    double heat = exp2(round % 5 - 3) * sqrt(steps / full_round);
    return_to_best(&state, round % 2);
    ok = run_round(&state, (uint64_t)steps, heat * search->best_score / (double)count);
  }
  free(storage);
  return ok;
}
