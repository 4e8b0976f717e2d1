#include "scheduler/plan/planner/survey.h"

#include <math.h>
#include <string.h>

static void survey_class(yk_survey *survey, uint32_t task_class) {
  const yk_problem *problem = survey->problem;
  const double *seconds = problem->class_seconds + (size_t)task_class * problem->device_count;
  yk_class_facts *facts = &survey->classes[task_class];
  double sum = 0, rate = 0, fastest = INFINITY;
  for (uint32_t device = 0; device < problem->device_count; device++) {
    if (seconds[device] == INFINITY)
      continue;
    facts->able_count++;
    fastest = YK_MIN(fastest, seconds[device]);
    sum += seconds[device];
    rate += 1 / seconds[device];
  }
  survey->choices += facts->able_count > 1 ? facts->task_count : 0;
  facts->seconds[YK_COST_FASTEST] = fastest;
  facts->seconds[YK_COST_MEAN] = sum / facts->able_count;
  facts->seconds[YK_COST_HARMONIC_MEAN] = facts->able_count / rate;
  for (uint32_t device = 0; device < problem->device_count; device++) {
    yk_device_facts *totals = &survey->devices[device];
    bool able = seconds[device] != INFINITY;
    totals->shortest_task = YK_MIN(totals->shortest_task, seconds[device]);
    totals->work += able ? facts->task_count * seconds[device] : 0;
    totals->alone += facts->task_count * (able ? seconds[device] : fastest);
    totals->choices += able && facts->able_count > 1 ? facts->task_count : 0;
  }
}

// Returns the least seconds per byte of any link that copies.
static double survey_machine(yk_survey *survey) {
  const yk_problem *problem = survey->problem;
  uint32_t count = problem->device_count;
  double fastest = INFINITY, pairs = YK_MAX(count * (count - 1.0), 1);
  yk_link sum = {0};
  for (uint32_t to = 0; to < count; to++) {
    survey->devices[to].shortest_task = INFINITY;
    for (uint32_t from = 0; from < count; from++) {
      yk_link link = yk_link_between(problem, from, to);
      sum.latency += link.latency;
      sum.seconds_per_byte += link.seconds_per_byte;
      if (link.seconds_per_byte > 0)
        fastest = YK_MIN(fastest, link.seconds_per_byte);
      if (from < 64 && problem->devices[from].memory == problem->devices[to].memory)
        survey->devices[to].memory_mates |= (uint64_t)1 << from;
    }
  }
  survey->mean_link = (yk_link){sum.latency / pairs, sum.seconds_per_byte / pairs};
  return fastest;
}

static void count_first_fetches(yk_survey *survey, const yk_value *value) {
  for (uint32_t device = 0; device < survey->problem->device_count; device++) {
    yk_device_facts *facts = &survey->devices[device];
    if (!(value->holders & facts->memory_mates))
      facts->alone +=
          value->bytes * yk_link_between(survey->problem, value->source, device).seconds_per_byte;
  }
}

static void survey_values(yk_survey *survey, double least_seconds_per_byte) {
  const yk_problem *problem = survey->problem;
  uint32_t *reads = survey->shared_index;
  for (size_t i = problem->first_input[0]; i < problem->first_input[problem->task_count]; i++)
    reads[problem->inputs[i]]++;
  double least_bytes = INFINITY;
  for (uint32_t i = 0; i < problem->value_count; i++) {
    const yk_value *value = &problem->values[i];
    if (value->bytes > 0)
      least_bytes = YK_MIN(least_bytes, value->bytes);
    if (reads[i] && value->producer == YK_NO_TASK)
      count_first_fetches(survey, value);
    survey->shared_index[i] =
        reads[i] > 1 && value->bytes > 0 ? survey->shared_count++ : YK_NOT_SHARED;
  }
  survey->shortest_transfer = least_bytes * least_seconds_per_byte;
}

// Tasks with one able device, such as host functions, have no say in it.
static uint32_t choose_favourite(const yk_survey *survey) {
  uint32_t best = YK_NO_DEVICE;
  for (uint32_t device = 0; survey->choices && device < survey->problem->device_count; device++) {
    const yk_device_facts *facts = &survey->devices[device];
    if (2 * (uint64_t)facts->choices >= survey->choices &&
        (best == YK_NO_DEVICE || facts->alone < survey->devices[best].alone))
      best = device;
  }
  return best;
}

bool yk_survey_init(yk_survey *survey, const yk_problem *problem, yk_scratch *scratch) {
  *survey = (yk_survey){.problem = problem};
  for (uint32_t task = 0; task < problem->task_count; task++) {
    survey->class_count = YK_MAX(survey->class_count, problem->task_class[task] + 1);
    survey->most_inputs =
        YK_MAX(survey->most_inputs, problem->first_input[task + 1] - problem->first_input[task]);
  }
  survey->classes = yk_scratch_allocate(scratch, survey->class_count, sizeof *survey->classes);
  survey->devices = yk_scratch_allocate(scratch, problem->device_count, sizeof *survey->devices);
  survey->shared_index =
      yk_scratch_allocate(scratch, problem->value_count, sizeof *survey->shared_index);
  if (scratch->failed)
    return false;
  survey_values(survey, survey_machine(survey));
  for (uint32_t task = 0; task < problem->task_count; task++)
    survey->classes[problem->task_class[task]].task_count++;
  for (uint32_t task_class = 0; task_class < survey->class_count; task_class++)
    if (survey->classes[task_class].task_count)
      survey_class(survey, task_class);
  survey->favourite = choose_favourite(survey);
  return true;
}

void yk_survey_paths(const yk_survey *survey, const yk_path_weights *weights, double *out_lengths) {
  const yk_problem *problem = survey->problem;
  double latency = weights->link_weight * survey->mean_link.latency;
  double seconds_per_byte = weights->link_weight * survey->mean_link.seconds_per_byte;
  memset(out_lengths, 0, problem->task_count * sizeof *out_lengths);
  for (uint32_t task = problem->task_count; task--;) {
    double seconds = survey->classes[problem->task_class[task]].seconds[weights->cost];
    double length = out_lengths[task] += seconds;
    for (size_t i = problem->first_input[task]; i < problem->first_input[task + 1]; i++) {
      const yk_value *value = &problem->values[problem->inputs[i]];
      double through = length + latency + value->bytes * seconds_per_byte;
      if (value->producer != YK_NO_TASK)
        out_lengths[value->producer] = YK_MAX(out_lengths[value->producer], through);
    }
  }
}

// For any weights, the makespan times their sum is at least the weighted busy time of the devices.
// Weighing each device by its speed makes the bound tight when speeds are in proportion.
static double work_bound(const yk_survey *survey) {
  const yk_problem *problem = survey->problem;
  double weights = 0, work = 0;
  for (uint32_t device = 0; device < problem->device_count; device++)
    weights += survey->devices[device].work > 0 ? 1 / survey->devices[device].work : 0;
  for (uint32_t task_class = 0; task_class < survey->class_count; task_class++) {
    if (!survey->classes[task_class].task_count)
      continue;
    const double *seconds = problem->class_seconds + (size_t)task_class * problem->device_count;
    double least = INFINITY;
    for (uint32_t device = 0; device < problem->device_count; device++) {
      double total = survey->devices[device].work;
      if (seconds[device] != INFINITY)
        least = fmin(least, total > 0 ? seconds[device] / total : 0);
    }
    work += least * survey->classes[task_class].task_count;
  }
  return weights > 0 ? work / weights : 0;
}

double yk_survey_lower_bound(const yk_survey *survey, const double *paths) {
  double bound = work_bound(survey);
  for (uint32_t task = 0; task < survey->problem->task_count; task++)
    bound = YK_MAX(bound, paths[task]);
  return bound;
}
