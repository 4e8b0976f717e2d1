#include "scheduler/plan/planner/anneal.h"

#include "base/tuning.h"

#include <math.h>
#include <string.h>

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

// Uniform in [0, 1): the high bits of Knuth's 64-bit linear congruential generator.
static double random_fraction(annealer *state) {
  state->random = state->random * 6364136223846793005U + 1442695040888963407U;
  return (double)(state->random >> 11) * 0x1p-53;
}

static uint32_t random_below(annealer *state, uint32_t limit) {
  return (uint32_t)(random_fraction(state) * limit);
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

// Lets the placer choose afresh for the tasks after a change, so that they adapt to it.
static void release_stretch(annealer *state, uint32_t position) {
  uint32_t count = state->problem->task_count, span = random_span(state, count);
  for (uint32_t i = position; i < count && i - position < span; i++)
    state->trial.device[state->trial.order[i]] = YK_NO_DEVICE;
}

// Gives one task another place in the order, another device, or both.
static void mutate(annealer *state) {
  uint32_t position = random_below(state, state->problem->task_count);
  uint32_t task = state->trial.order[position], move = random_below(state, 3);
  if (move < 2)
    position = shift_task(state, position);
  if (move > 0)
    state->trial.device[task] = other_device(state, task);
  if (random_fraction(state) < YK_RELEASE_SHARE)
    release_stretch(state, position + 1);
}

// Tries one change, and keeps it unless it costs more than the temperature allows.
static bool step(annealer *state, double temperature) {
  yk_search *search = state->search;
  uint32_t count = state->problem->task_count;
  memcpy(state->trial.order, state->current.order, count * sizeof(uint32_t));
  memcpy(state->trial.device, state->current.device, count * sizeof(uint32_t));
  mutate(state);
  yk_search_spend(search, YK_STEPS_PER_MOVE + count / 4);
  double allowed = state->score * (1 + 1e-12) - temperature * log(1 - random_fraction(state));
  yk_strategy strategy = {.order = state->trial.order,
                          .rule = YK_PLACE_AS_WANTED,
                          .wanted = state->trial.device,
                          .gap_limit = YK_ANNEALING_GAPS,
                          .step_limit = search->steps_left};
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

// Starts from the best plan, and cools from `hottest` to nothing over `steps`.
static bool run_round(annealer *state, uint64_t steps, double hottest) {
  yk_search *search = state->search;
  size_t bytes = state->problem->task_count * sizeof(uint32_t);
  memcpy(state->current.device, search->best->device, bytes);
  memcpy(state->current.order, search->best->order, bytes);
  state->score = search->best_score;
  state->overflows = search->best_outcome.overflows;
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
  uint32_t *storage = yk_scratch_allocate(&search->scratch, 4 * count, sizeof *storage);
  if (!storage)
    return false;
  annealer state = {.search = search,
                    .problem = problem,
                    .current = {storage, storage + count},
                    .trial = {storage + 2 * count, storage + 3 * count}};
  double choices = (double)count * problem->device_count;
  double full_round = YK_TRIALS_PER_CHOICE * choices * (double)search->best_outcome.steps;
  for (int round = 0; round < YK_MOST_ROUNDS && yk_search_continues(search); round++) {
    double steps = fmin(full_round, (double)search->steps_left);
    // Rounds start at 1/8 to 2 times a task's share of the makespan, or cooler if they are too
    // short to recover from that.
    double temperature = exp2(round % 5 - 3) * sqrt(steps / full_round);
    if (!run_round(&state, (uint64_t)steps, temperature * search->best_score / (double)count))
      return false;
  }
  return true;
}
