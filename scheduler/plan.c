#include "scheduler/plan.h"

#include "scheduler/costs.h"
#include "scheduler/fit.h"
#include "scheduler/residency.h"

#include <math.h>

#define HOST_NODE_SECONDS 10e-6

enum {
  DRIFT_CLASSES = 256 // Enough to notice a device slowing, at a bounded cost for each replay.
};

void yk_plan_release(yk_plan *plan) {
  if (!plan || !yk_release(&plan->refcount))
    return;
  YK_EACH (partial, plan->spare_partials)
    yk_data_release(*partial);
  free(plan->spare_partials.items);
  yk_cuts_destroy(&plan->cuts);
  yk_expansion_destroy(&plan->expansion);
  yk_lifetimes_destroy(&plan->lifetimes);
  yk_dependencies_destroy(&plan->dependencies);
  free(plan->schedule.device);
  free(plan->schedule.start);
  free(plan->schedule.order);
  free(plan->node_class);
  free(plan->classes.items);
  free(plan->class_seconds);
  free(plan);
}

static yoke_status classify(yk_plan *plan, const yk_recipe *recipe, yoke_node index,
                            yk_table *known_classes) {
  const yk_node *node = &recipe->nodes.items[index];
  yk_class own = {0};
  yoke_status status =
      yk_node_needs_device(node) ? yk_fit_devices(recipe, index, &own.able) : YOKE_OK;
  if (status != YOKE_ERROR_MEMORY || !yk_node_may_run_on_host(node))
    YK_TRY(status);
  if (own.able) {
    own.kernel = node->kernel;
    own.work = node->range.work;
    uint64_t wanted = node->wanted ? own.able & UINT64_C(1) << (node->wanted - 1) : 0;
    own.offered = wanted ? wanted : own.able;
  }
  yk_key key = yk_key_of(&own, sizeof own);
  const yk_table_value *known = yk_table_find(known_classes, key);
  yk_table_value found = known ? *known : (yk_table_value){.index = plan->classes.count};
  if (!known && (!YK_PUSH(plan->classes, own) || !yk_table_set(known_classes, key, found)))
    return YK_OUT_OF_MEMORY();
  plan->node_class[index] = (uint32_t)found.index;
  // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the table holds indices of classes.
  plan->classes.items[found.index].node_count++;
  return YOKE_OK;
}

static double class_seconds(const yk_scheduler *scheduler, const yk_class *class, size_t device) {
  if (device == scheduler->station_count)
    return class->kernel ? INFINITY : HOST_NODE_SECONDS;
  if (!(class->offered >> device & 1))
    return INFINITY;
  return yk_cost_of_kernel(class->kernel, device, class->work) +
         yk_cost_of_launch(&scheduler->stations[device]);
}

// Data crosses between two memories by way of the host's.
static yk_link link_between(const yk_plan_request *request, size_t from, size_t to) {
  const yk_scheduler *scheduler = request->scheduler;
  yk_link link = {from == to ? 0 : YK_HANDOVER_SECONDS, 0};
  size_t ends[] = {from, to};
  for (size_t i = 0; i < 2 && from != to; i++) {
    if (ends[i] == scheduler->station_count || scheduler->stations[ends[i]].context->shares_memory)
      continue;
    yk_link leg =
        yk_cost_of_link(&scheduler->stations[ends[i]], i ? YK_LANE_UPLOAD : YK_LANE_DOWNLOAD);
    link.latency += leg.latency;
    link.seconds_per_byte += leg.seconds_per_byte;
  }
  return link;
}

static void read_costs(yk_plan *plan, const yk_plan_request *request, yk_link *links) {
  yk_scheduler *scheduler = request->scheduler;
  size_t devices = plan->device_count;
  for (size_t i = 0; i < plan->classes.count; i++) {
    uv_mutex_lock(&scheduler->costs_mutex);
    for (size_t device = 0; device < devices; device++)
      plan->class_seconds[i * devices + device] =
          class_seconds(scheduler, &plan->classes.items[i], device);
    uv_mutex_unlock(&scheduler->costs_mutex);
  }
  uv_mutex_lock(&scheduler->costs_mutex);
  for (size_t i = 0; i < devices * devices; i++)
    links[i] = link_between(request, i / devices, i % devices);
  uv_mutex_unlock(&scheduler->costs_mutex);
}

static void note_doubts(yk_plan *plan, const yk_plan_request *request) {
  yk_scheduler *scheduler = request->scheduler;
  size_t count = request->recipe->nodes.count;
  uv_mutex_lock(&scheduler->costs_mutex);
  for (size_t node = 0; node < count && !plan->is_guess; node += 1 + count / DRIFT_CLASSES) {
    const yk_kernel *kernel = plan->classes.items[plan->node_class[node]].kernel;
    plan->is_guess =
        kernel &&
        yk_kernel_whole(kernel)->instances[plan->schedule.device[node]].curve.sample_count < 2;
  }
  uv_mutex_unlock(&scheduler->costs_mutex);
  uint64_t everywhere = 0;
  YK_EACH (class, plan->classes)
    everywhere |= class->offered;
  YK_EACH (value, plan->dependencies.values)
    plan->moves_inputs |= value->producer == YK_NO_TASK && everywhere & ~value->holders;
}

static double least_seconds(const yk_plan *plan) {
  double total = 0;
  for (size_t i = 0; i < plan->classes.count; i++) {
    double least = INFINITY;
    for (size_t device = 0; device < plan->device_count; device++)
      least = fmin(least, plan->class_seconds[i * plan->device_count + device]);
    total += least * (double)plan->classes.items[i].node_count;
  }
  return total;
}

// What other graphs keep on a device can be evicted, so all of its memory counts.
static void describe_machine(const yk_plan_request *request, bool has_capacities,
                             yk_planner_device *devices) {
  const yk_scheduler *scheduler = request->scheduler;
  uint32_t host = (uint32_t)scheduler->station_count;
  for (uint32_t i = 0; i <= host; i++) {
    devices[i] = (yk_planner_device){.memory = host, .capacity = INFINITY};
    if (i == host || scheduler->stations[i].context->shares_memory)
      continue;
    devices[i].memory = i;
    if (has_capacities)
      devices[i].capacity = YK_PLANNED_MEMORY * (double)request->capacities[i];
  }
}

static bool solve(yk_plan *plan, const yk_plan_request *request) {
  size_t count = plan->device_count;
  yk_dependencies *edges = &plan->dependencies;
  yk_link *links = calloc(count * count, sizeof *links);
  plan->class_seconds = calloc(plan->classes.count * count + 1, sizeof(double));
  bool solved = links && plan->class_seconds;
  if (solved) {
    read_costs(plan, request, links);
    yk_planner_device devices[YOKE_MAX_DEVICES + 1];
    bool keeps_in_place =
        !request->options.round_robin &&
        yk_residency_pays(edges, links + (count - 1) * count, count - 1, least_seconds(plan));
    describe_machine(request, keeps_in_place, devices);
    plan->is_packed = keeps_in_place && yk_residency_needs_several(edges, devices, count - 1);
    yk_problem problem = {.device_count = (uint32_t)count,
                          .devices = devices,
                          .links = links,
                          .contention = true,
                          .task_count = (uint32_t)request->recipe->nodes.count,
                          .task_class = plan->node_class,
                          .class_seconds = plan->class_seconds,
                          .task_new_bytes = edges->new_bytes,
                          .value_count = (uint32_t)edges->values.count,
                          .values = edges->values.items,
                          .first_input = edges->first_input,
                          .inputs = edges->inputs.items};
    solved = yk_plan_tasks(&problem, &request->options, &plan->schedule);
  }
  free(links);
  return solved;
}

// An asynchronous node may wait for the effect of any node before it, such as a reply to a message.
static bool needs_program_order(const yk_recipe *recipe) {
  YK_EACH (node, recipe->nodes)
    if (node->kind == YK_NODE_ASYNC)
      return true;
  return false;
}

// The request's recipe has no launch left to cut.
static yoke_status fill(yk_plan *plan, const yk_plan_request *request) {
  const yk_recipe *recipe = request->recipe;
  size_t count = recipe->nodes.count;
  if (!(plan->node_class = calloc(count + 1, sizeof(uint32_t))) ||
      !(plan->schedule.device = calloc(count + 1, sizeof(uint32_t))) ||
      !(plan->schedule.order = calloc(count + 1, sizeof(uint32_t))) ||
      !(plan->schedule.start = calloc(count + 1, sizeof(double))))
    return YK_OUT_OF_MEMORY();
  yk_table known_classes = {0};
  yoke_status status = YOKE_OK;
  for (yoke_node node = 0; status == YOKE_OK && node < count; node++)
    status = classify(plan, recipe, node, &known_classes);
  yk_table_clear(&known_classes);
  YK_TRY(status);
  YK_TRY(yk_dependencies_infer(request, &plan->dependencies));
  if (!solve(plan, request))
    return YK_OUT_OF_MEMORY();
  note_doubts(plan, request);
  if (!request->keeps_dependencies)
    yk_dependencies_destroy(&plan->dependencies);
  if (needs_program_order(recipe))
    yk_schedule_in_program_order(&plan->schedule, count);
  return yk_lifetimes_find(request, &plan->schedule, &plan->lifetimes) ? YOKE_OK
                                                                       : YK_OUT_OF_MEMORY();
}

static yoke_status fill_expanded(yk_plan *plan, const yk_plan_request *request, bool may_spread,
                                 yoke_task_function *check) {
  YK_TRY(yk_cuts_choose(request, may_spread, &plan->cuts));
  if (!yk_expand(request->recipe, request->slot_count, &plan->cuts, check, &plan->expansion))
    return YK_OUT_OF_MEMORY();
  yk_plan_request expanded = *request;
  expanded.recipe = plan->expansion.recipe;
  expanded.slot_count += plan->expansion.partial_sizes.count;
  if (!(expanded.origins = calloc(expanded.slot_count + 1, sizeof(yk_origin))))
    return YK_OUT_OF_MEMORY();
  for (size_t slot = 0; slot < expanded.slot_count; slot++)
    expanded.origins[slot] =
        slot < request->slot_count
            ? request->origins[slot]
            : (yk_origin){.size = plan->expansion.partial_sizes.items[slot - request->slot_count],
                          .is_temporary = true};
  yoke_status status = fill(plan, &expanded);
  free(expanded.origins);
  return status;
}

static yoke_status create(const yk_plan_request *request, bool may_spread,
                          yoke_task_function *check, yk_plan **out_plan) {
  yk_plan *plan = calloc(1, sizeof *plan);
  if (!plan)
    return YK_OUT_OF_MEMORY();
  plan->device_count = request->scheduler->station_count + 1;
  plan->losses = request->losses;
  plan->capacity_changes = request->capacity_changes;
  yoke_status status = request->recipe->has_splits ? fill_expanded(plan, request, may_spread, check)
                                                   : fill(plan, request);
  if (status == YOKE_OK)
    *out_plan = plan;
  else
    yk_plan_release(plan);
  return status;
}

// Cuts know nothing of the nodes around them, so they must beat a plan without them, unless that
// one would evict, which it does not count. It also serves where the parts of a reduction fit no
// device.
static yoke_status create_better(const yk_plan_request *request, yoke_task_function *check,
                                 yk_plan **out_plan) {
  yk_plan *spread = NULL, *whole = NULL;
  yoke_status status = create(request, true, check, &spread);
  if (request->recipe->has_splits &&
      (spread ? spread->cuts.is_in_doubt : status == YOKE_ERROR_MEMORY))
    status = create(request, false, check, &whole);
  bool whole_wins = !spread || (whole && !whole->lifetimes.tight &&
                                whole->schedule.makespan * (1 - request->options.margin) <=
                                    spread->schedule.makespan);
  *out_plan = whole_wins ? whole : spread;
  yk_plan_release(whole_wins ? spread : whole);
  return *out_plan ? YOKE_OK : status;
}

yoke_status yk_plan_create(const yk_plan_request *request, yoke_task_function *check,
                           yk_plan **out_plan) {
  uint64_t start = uv_hrtime();
  YK_TRY(create_better(request, check, out_plan));
  (*out_plan)->planning_seconds = yk_seconds(uv_hrtime() - start);
  return YOKE_OK;
}

double yk_plan_drift(const yk_plan *plan, const yk_scheduler *scheduler) {
  double worst = 0;
  for (size_t device = 0; device < scheduler->station_count; device++) {
    double change = 0, planned = 0, expected = 0;
    for (size_t i = 0; i < plan->classes.count; i += 1 + plan->classes.count / DRIFT_CLASSES) {
      const yk_class *class = &plan->classes.items[i];
      if (!(class->offered >> device & 1))
        continue;
      double then =
          (double)class->node_count * plan->class_seconds[i * plan->device_count + device];
      double now = (double)class->node_count * class_seconds(scheduler, class, device);
      change += fabs(now - then);
      planned += then;
      expected += now;
    }
    if (change > 0)
      worst = fmax(worst, change / fmin(planned, expected));
  }
  return worst;
}
