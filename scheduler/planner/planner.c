#include "scheduler/planner/planner.h"

#include <math.h>

#include "base/array.h"

static double task_seconds(const yk_problem *problem, uint32_t task, uint32_t device) {
  return problem->class_seconds[(size_t)problem->task_class[task] * problem->device_count + device];
}

static double inputs_ready(const yk_problem *problem, const yk_schedule *schedule, uint32_t task,
                           uint32_t device) {
  double ready = 0;
  for (size_t i = problem->first_input[task]; i < problem->first_input[task + 1]; i++) {
    const yk_value *value = &problem->values[problem->inputs[i]];
    uint32_t from = value->source;
    double made = 0;
    if (value->producer != YK_NO_TASK) {
      from = schedule->device[value->producer];
      made = schedule->start[value->producer] + task_seconds(problem, value->producer, from);
    } else if (device < 64 && (value->holders >> device & 1)) {
      continue;
    }
    const yk_link *link = &problem->links[(size_t)from * problem->device_count + device];
    ready = fmax(ready, made + link->latency + value->bytes * link->seconds_per_byte);
  }
  return ready;
}

static int compare_starts(const void *left, const void *right, void *starts) {
  uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
  const double *start = starts;
  return start[a] != start[b] ? (start[a] < start[b] ? -1 : 1) : (a > b) - (a < b);
}

bool yk_plan_tasks(const yk_problem *problem, const yk_planner_options *options,
                   yk_schedule *out_schedule) {
  double *free_at = calloc(problem->device_count, sizeof *free_at);
  if (!free_at)
    return false;
  uint32_t turn = options->first_turn;
  out_schedule->makespan = 0;
  for (uint32_t task = 0; task < problem->task_count; task++) {
    double best = INFINITY;
    for (uint32_t i = 0; i < problem->device_count; i++) {
      uint32_t device = options->round_robin ? (turn + i) % problem->device_count : i;
      double start = fmax(free_at[device], inputs_ready(problem, out_schedule, task, device));
      double end = start + task_seconds(problem, task, device);
      if (end >= best)
        continue;
      best = end;
      out_schedule->device[task] = device;
      out_schedule->start[task] = start;
      if (options->round_robin)
        break;
    }
    turn = out_schedule->device[task] + 1;
    free_at[out_schedule->device[task]] = best;
    out_schedule->makespan = fmax(out_schedule->makespan, best);
    out_schedule->order[task] = task;
  }
  qsort_r(out_schedule->order, problem->task_count, sizeof(uint32_t), compare_starts,
          out_schedule->start);
  free(free_at);
  return true;
}
