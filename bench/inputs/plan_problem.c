#include "bench/inputs/plan_problem.h"

#include <math.h>
#include <stdlib.h>

const yk_planner_options plan_run_options = {
    .budget_seconds = 0.25, .budget_share = 0.02, .margin = 0.03};
const yk_planner_options plan_dagbench_options = {.budget_seconds = 0.3, .budget_share = INFINITY};

bool plan_problem_allocate(plan_problem *out_owner, uint32_t devices, size_t classes, size_t tasks,
                           size_t values, size_t inputs) {
  plan_problem made = {
      .devices = calloc(devices, sizeof *made.devices),
      .links = calloc((size_t)devices * devices, sizeof *made.links),
      .task_class = calloc(tasks + 1, sizeof *made.task_class),
      .inputs = calloc(inputs + 1, sizeof *made.inputs),
      .class_seconds = calloc(classes * devices + 1, sizeof *made.class_seconds),
      .values = calloc(values + 1, sizeof *made.values),
      .first_input = calloc(tasks + 1, sizeof *made.first_input),
  };
  made.problem = (yk_problem){.device_count = devices,
                              .devices = made.devices,
                              .links = made.links,
                              .task_class = made.task_class,
                              .class_seconds = made.class_seconds,
                              .values = made.values,
                              .first_input = made.first_input,
                              .inputs = made.inputs};
  for (uint32_t device = 0; made.devices && device < devices; device++)
    made.devices[device] = (yk_planner_device){device, INFINITY, 0};
  *out_owner = made;
  return made.devices && made.links && made.task_class && made.inputs && made.class_seconds &&
         made.values && made.first_input;
}

void plan_problem_free(plan_problem *owner) {
  free(owner->devices);
  free(owner->links);
  free(owner->task_class);
  free(owner->inputs);
  free(owner->class_seconds);
  free(owner->values);
  free(owner->first_input);
}

uint32_t plan_problem_add_task(plan_problem *owner, uint32_t task_class) {
  uint32_t task = owner->problem.task_count++;
  owner->task_class[task] = task_class;
  owner->first_input[task + 1] = owner->first_input[task];
  return task;
}

uint32_t plan_problem_add_value(plan_problem *owner, yk_value value) {
  owner->values[owner->problem.value_count] = value;
  return owner->problem.value_count++;
}

void plan_problem_add_input(plan_problem *owner, uint32_t value) {
  owner->inputs[owner->first_input[owner->problem.task_count]++] = value;
}

bool plan_problem_from_dagbench(plan_problem *out_owner, const dagbench_graph *graph) {
  size_t nodes = graph->node_count;
  if (!plan_problem_allocate(out_owner, graph->node_count, graph->task_count, graph->task_count,
                             graph->dependency_count, graph->dependency_count))
    return false;
  for (size_t i = 0; i < nodes * nodes; i++)
    out_owner->links[i].seconds_per_byte = 1 / graph->link_speeds[i];
  for (uint32_t task = 0; task < graph->task_count; task++) {
    plan_problem_add_task(out_owner, task);
    for (size_t node = 0; node < nodes; node++)
      out_owner->class_seconds[task * nodes + node] =
          graph->tasks[task].cost / graph->nodes[node].speed;
    for (size_t i = graph->first_dependency[task]; i < graph->first_dependency[task + 1]; i++) {
      const dagbench_dependency *dependency = &graph->dependencies[i];
      yk_value value = {.producer = dependency->source, .bytes = dependency->size};
      plan_problem_add_input(out_owner, plan_problem_add_value(out_owner, value));
    }
  }
  return true;
}

bool plan_schedule_allocate(yk_schedule *out_schedule, uint32_t tasks) {
  size_t count = (size_t)tasks + 1;
  *out_schedule = (yk_schedule){.device = malloc(count * sizeof(uint32_t)),
                                .start = malloc(count * sizeof(double)),
                                .order = malloc(count * sizeof(uint32_t))};
  return out_schedule->device && out_schedule->start && out_schedule->order;
}

void plan_schedule_free(yk_schedule *schedule) {
  free(schedule->device);
  free(schedule->start);
  free(schedule->order);
}
