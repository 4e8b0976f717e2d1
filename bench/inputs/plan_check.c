#include "bench/inputs/plan_check.h"

#include <math.h>
#include <stdlib.h>

static const char out_of_memory[] = "no memory to check the schedule";

// Beyond rounding. True also if either is not a number.
static bool later(double time, double limit) {
  return !(time <= limit * (1 + 1e-11));
}

double plan_task_seconds(const yk_problem *problem, uint32_t task, uint32_t device) {
  return problem->class_seconds[(size_t)problem->task_class[task] * problem->device_count + device];
}

static double end_of(const yk_problem *problem, const yk_schedule *schedule, uint32_t task) {
  return schedule->start[task] + plan_task_seconds(problem, task, schedule->device[task]);
}

uint32_t plan_origin(const yk_schedule *schedule, const yk_value *value) {
  return value->producer == YK_NO_TASK ? value->source : schedule->device[value->producer];
}

static bool is_held(const yk_problem *problem, const yk_value *value, uint32_t memory) {
  for (uint32_t i = 0; value->producer == YK_NO_TASK && i < problem->device_count && i < 64; i++)
    if ((value->holders >> i & 1) && problem->devices[i].memory == memory)
      return true;
  return false;
}

bool plan_is_resident(const yk_problem *problem, const yk_schedule *schedule, const yk_value *value,
                      uint32_t memory) {
  return problem->devices[plan_origin(schedule, value)].memory == memory ||
         is_held(problem, value, memory);
}

// The time in which a value must cross for one of its readers.
typedef struct window {
  double opens, closes, seconds;
  uint32_t value, memory;
} window;

typedef struct checker {
  const yk_problem *problem;
  const yk_schedule *schedule;
  bool *done;      // By task.
  double *free_at; // By device.
  window *windows;
  size_t window_count;
} checker;

static const char *check_input(checker *state, uint32_t task, uint32_t index) {
  const yk_problem *problem = state->problem;
  const yk_schedule *schedule = state->schedule;
  const yk_value *value = &problem->values[index];
  uint32_t device = schedule->device[task], memory = problem->devices[device].memory;
  if (is_held(problem, value, memory))
    return NULL;
  if (value->producer != YK_NO_TASK && !state->done[value->producer])
    return "the order has a task before one that it depends on";
  double made = value->producer == YK_NO_TASK ? 0 : end_of(problem, schedule, value->producer);
  yk_link link = problem->links[plan_origin(schedule, value) * problem->device_count + device];
  double seconds = value->bytes * link.seconds_per_byte, start = schedule->start[task];
  if (later(made + seconds + link.latency, start))
    return "a task starts before its input arrives";
  if (problem->contention && seconds > 0)
    state->windows[state->window_count++] =
        (window){made, start * (1 + 1e-9) - link.latency, seconds, index, memory};
  return NULL;
}

static const char *check_tasks(checker *state) {
  const yk_problem *problem = state->problem;
  const yk_schedule *schedule = state->schedule;
  double previous_start = 0, makespan = 0;
  for (uint32_t position = 0; position < problem->task_count; position++) {
    uint32_t task = schedule->order[position];
    if (task >= problem->task_count || state->done[task])
      return "the order does not list each task once";
    uint32_t device = schedule->device[task];
    if (device >= problem->device_count || isinf(plan_task_seconds(problem, task, device)))
      return "a task is on a device that is not able to run it";
    if (later(previous_start, schedule->start[task]))
      return "the order is not by start time";
    if (later(state->free_at[device], schedule->start[task]))
      return "two tasks overlap on a device";
    for (size_t i = problem->first_input[task]; i < problem->first_input[task + 1]; i++) {
      const char *fault = check_input(state, task, problem->inputs[i]);
      if (fault)
        return fault;
    }
    state->done[task] = true;
    previous_start = schedule->start[task];
    state->free_at[device] = end_of(problem, schedule, task);
    makespan = fmax(makespan, state->free_at[device]);
  }
  return makespan == schedule->makespan ? NULL : "the makespan is not the last task's end";
}

// By memory, then by opening, with the windows of one value together and the tightest first.
static int compare_windows(const void *left, const void *right) {
  const window *a = left, *b = right;
  if (a->memory != b->memory)
    return a->memory < b->memory ? -1 : 1;
  if (a->opens != b->opens)
    return a->opens < b->opens ? -1 : 1;
  if (a->value != b->value)
    return a->value < b->value ? -1 : 1;
  return (a->closes > b->closes) - (a->closes < b->closes);
}

// A binary heap by closing time.
static void push_window(window *heap, size_t *count, window added) {
  size_t hole = (*count)++;
  for (; hole && added.closes < heap[(hole - 1) / 2].closes; hole = (hole - 1) / 2)
    heap[hole] = heap[(hole - 1) / 2];
  heap[hole] = added;
}

static void pop_window(window *heap, size_t *count) {
  window last = heap[--*count];
  size_t hole = 0;
  for (size_t child; (child = 2 * hole + 1) < *count; hole = child) {
    child += child + 1 < *count && heap[child + 1].closes < heap[child].closes;
    if (last.closes <= heap[child].closes)
      break;
    heap[hole] = heap[child];
  }
  heap[hole] = last;
}

// A schedule gives no times for transfers. If any times fit on a bus, then serving the earliest
// deadline first, with interruptions, fits too. The heap reuses the windows already read.
static const char *check_buses(window *windows, size_t count) {
  qsort(windows, count, sizeof *windows, compare_windows);
  size_t waiting = 0;
  window previous = {.memory = UINT32_MAX};
  double now = 0;
  for (size_t i = 0; i <= count; i++) {
    window next = i < count ? windows[i] : (window){.memory = UINT32_MAX};
    if (next.memory == previous.memory && next.value == previous.value)
      continue;
    double until = next.memory == previous.memory ? next.opens : INFINITY;
    while (waiting && now + windows[0].seconds <= until) {
      now += windows[0].seconds;
      if (now > windows[0].closes)
        return "transfers into one memory overlap";
      pop_window(windows, &waiting);
    }
    if (waiting)
      windows[0].seconds -= until - now;
    now = next.opens;
    push_window(windows, &waiting, previous = next);
  }
  return NULL;
}

const char *plan_check(const yk_problem *problem, const yk_schedule *schedule) {
  checker state = {
      .problem = problem,
      .schedule = schedule,
      .done = calloc((size_t)problem->task_count + 1, sizeof(bool)),
      .free_at = calloc(problem->device_count, sizeof(double)),
      .windows = malloc((problem->first_input[problem->task_count] + 1) * sizeof(window)),
  };
  const char *fault =
      state.done && state.free_at && state.windows ? check_tasks(&state) : out_of_memory;
  if (!fault)
    fault = check_buses(state.windows, state.window_count);
  free(state.done);
  free(state.free_at);
  free(state.windows);
  return fault;
}

static double dagbench_end(const dagbench_graph *graph, const yk_schedule *schedule,
                           uint32_t task) {
  return schedule->start[task] +
         graph->tasks[task].cost / graph->nodes[schedule->device[task]].speed;
}

const char *plan_check_dagbench(const dagbench_graph *graph, const yk_schedule *schedule) {
  double free_at[DAGBENCH_MAX_NODES] = {0};
  for (uint32_t position = 0; position < graph->task_count; position++) {
    uint32_t task = schedule->order[position], node = schedule->device[task];
    if (later(free_at[node], schedule->start[task]))
      return "two tasks overlap on a node";
    free_at[node] = dagbench_end(graph, schedule, task);
  }
  for (uint32_t i = 0; i < graph->dependency_count; i++) {
    const dagbench_dependency *edge = &graph->dependencies[i];
    uint32_t from = schedule->device[edge->source], to = schedule->device[edge->target];
    double crossing =
        from == to ? 0 : edge->size / graph->link_speeds[from * graph->node_count + to];
    if (later(dagbench_end(graph, schedule, edge->source) + crossing,
              schedule->start[edge->target]))
      return "a task starts before a dependency arrives";
  }
  return NULL;
}

static uint32_t count_able_devices(const yk_problem *problem) {
  uint32_t count = 0;
  for (uint32_t device = 0; device < problem->device_count; device++) {
    uint32_t task = 0;
    while (task < problem->task_count && isinf(plan_task_seconds(problem, task, device)))
      task++;
    count += task < problem->task_count;
  }
  return count;
}

double plan_lower_bound(const yk_problem *problem) {
  double *ends = calloc((size_t)problem->task_count + 1, sizeof *ends);
  if (!ends)
    return NAN;
  double work = 0, path = 0;
  for (uint32_t task = 0; task < problem->task_count; task++) {
    double fastest = INFINITY, ready = 0;
    for (uint32_t device = 0; device < problem->device_count; device++)
      fastest = fmin(fastest, plan_task_seconds(problem, task, device));
    for (size_t i = problem->first_input[task]; i < problem->first_input[task + 1]; i++) {
      uint32_t producer = problem->values[problem->inputs[i]].producer;
      ready = fmax(ready, producer == YK_NO_TASK ? 0 : ends[producer]);
    }
    ends[task] = ready + fastest;
    path = fmax(path, ends[task]);
    work += fastest;
  }
  free(ends);
  return fmax(path, work / fmax(count_able_devices(problem), 1));
}
