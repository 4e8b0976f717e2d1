#include "scheduler/plan/plan.h"

#include "base/tuning.h"
#include "scheduler/plan/fit.h"
#include "scheduler/plan/infer/infer.h"
#include "scheduler/plan/residency.h"
#include "scheduler/plan/split/expansion.h"

#include <math.h>

yk_pass *const yk_passes[] = {yk_infer_pass, yk_split_pass, NULL};

void yk_plan_release(yk_plan *plan) {
  if (!plan || !yk_release(&plan->refcount))
    return;
  yk_rewrite_destroy(&plan->rewrite);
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

static yoke_status classify(yk_plan *plan, const yk_graph *graph, yoke_node index,
                            yk_table *known_classes) {
  const yk_node *node = &graph->nodes.items[index];
  yk_class own = {0};
  yoke_status status =
      yk_node_needs_device(node) ? yk_fit_devices(graph, index, &own.able) : YOKE_OK;
  if (status != YOKE_ERROR_MEMORY || !yk_node_may_run_on_host(node))
    YK_TRY(status);
  if (own.able) {
    own.kernel = node->kernel;
    own.work = node->range.work;
    own.offered = yk_node_offered(node, own.able);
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

static double class_seconds(yk_costs *costs, const yk_class *class, size_t device) {
  if (!(class->offered >> device & 1))
    return INFINITY;
  return yk_cost_of_kernel(class->kernel->costs, device, class->work).seconds +
         yk_cost_of_launch(costs, device);
}

// Data crosses between two memories by way of the host's.
static yk_link link_between(const yk_plan_request *request, size_t from, size_t to) {
  yk_link link = {from == to ? 0 : YK_HANDOVER_SECONDS, 0};
  size_t ends[] = {from, to};
  for (size_t i = 0; i < 2 && from != to; i++) {
    if (ends[i] == request->machine->count || request->machine->contexts[ends[i]]->shares_memory)
      continue;
    yk_transfer_cost leg =
        yk_cost_of_transfer(request->costs, ends[i], i ? YK_QUEUE_UPLOAD : YK_QUEUE_DOWNLOAD);
    link.latency += leg.latency;
    link.seconds_per_byte += leg.seconds_per_byte;
  }
  return link;
}

static void read_costs(yk_plan *plan, const yk_plan_request *request, yk_link *links) {
  size_t count = plan->device_count;
  double *seconds = plan->class_seconds;
  YK_EACH (class, plan->classes) {
    for (size_t device = 0; device < request->machine->count; device++)
      *seconds++ = class_seconds(request->costs, class, device);
    *seconds++ = class->kernel ? INFINITY : YK_GUESSED_TRANSFER_SECONDS;
  }
  for (size_t i = 0; i < count * count; i++)
    links[i] = link_between(request, i / count, i % count);
}

static void note_doubts(yk_plan *plan, size_t count) {
  for (size_t node = 0; node < count && !plan->is_guess; node += 1 + count / YK_DRIFT_CLASSES) {
    const yk_class *class = &plan->classes.items[plan->node_class[node]];
    plan->is_guess = class->kernel && yk_cost_of_kernel(class->kernel->costs,
                                                        plan->schedule.device[node], class->work)
                                              .sample_count < 2;
  }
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

static void weigh_single_devices(yk_plan *plan, const yk_plan_request *request) {
  uint64_t used = 0;
  for (size_t node = 0; node < request->graph->nodes.count; node++) {
    uint64_t able = plan->classes.items[plan->node_class[node]].able;
    used |= able & (able - 1) ? UINT64_C(1) << plan->schedule.device[node] : 0;
  }
  plan->is_spread = used & (used - 1);
  plan->best_seconds = INFINITY;
  for (size_t device = 0; plan->is_spread && device < request->machine->count; device++) {
    double seconds = 0;
    YK_EACH (class, plan->classes) {
      yk_class there = {class->kernel, class->work, .offered = class->able};
      size_t taker =
          class->able >> device & 1 || !class->able ? device : (size_t)__builtin_ctzll(class->able);
      seconds += class->kernel
                     ? (double)class->node_count * class_seconds(request->costs, &there, taker)
                     : 0;
    }
    if (seconds < plan->best_seconds && !request->machine->is_lost[device]) {
      plan->best_seconds = seconds;
      plan->best_device = device;
    }
  }
}

// Beyond the run itself: the host's wait, and bringing together again what the next graph needs.
// Data that is cut is left out, since the next graph cuts it alike.
static double cost_of_spreading(const yk_plan *plan, const yk_plan_request *request,
                                const yk_link *links) {
  size_t count = request->machine->count + 1;
  double bytes = 0, seconds_per_byte = INFINITY;
  for (size_t i = 0; i + 1 < count; i++)
    for (size_t j = 0; j < i; j++)
      seconds_per_byte = fmin(seconds_per_byte, links[i * count + j].seconds_per_byte);
  double most = 0;
  for (size_t slot = 0; slot < request->slot_count; slot++)
    most += request->origins[slot].is_used_elsewhere ? (double)request->origins[slot].size : 0;
  YK_EACH (arg, request->graph->args)
    if (arg->kind == YOKE_ARG_BUFFER && arg->mode != YOKE_READ &&
        request->origins[arg->slot].is_used_elsewhere)
      bytes += (double)yk_region_bytes(arg->region);
  return (request->is_awaited ? YK_SPREAD_WAIT_SECONDS : 0) +
         (plan->rewrite.cuts.cuts.count || !bytes || count < 3
              ? 0
              : fmin(bytes, most) / 2 * seconds_per_byte);
}

// What other graphs keep on a device can be evicted, so all of its memory counts.
static void describe_machine(const yk_plan_request *request, bool has_capacities,
                             yk_planner_device *devices) {
  const yk_machine *machine = request->machine;
  uint32_t host = (uint32_t)machine->count;
  for (uint32_t i = 0; i <= host; i++) {
    devices[i] = (yk_planner_device){
        .memory = host, .capacity = INFINITY, .free_from = i < host ? request->loads[i] : 0};
    if (i == host || machine->contexts[i]->shares_memory)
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
                          .spread_seconds = cost_of_spreading(plan, request, links),
                          .task_count = (uint32_t)request->graph->nodes.count,
                          .task_class = plan->node_class,
                          .class_seconds = plan->class_seconds,
                          .task_new_bytes = edges->new_bytes,
                          .value_count = (uint32_t)edges->values.count,
                          .values = edges->values.items,
                          .first_input = edges->first_input,
                          .inputs = edges->inputs.items};
    yk_planner_options options = request->options;
    options.margin = request->keeps_together ? 1 : options.margin;
    solved = yk_plan_tasks(&problem, &options, &plan->schedule);
  }
  free(links);
  return solved;
}

// An asynchronous node may wait for the effect of any node before it, such as a reply to a message.
static bool needs_program_order(const yk_graph *graph) {
  YK_EACH (node, graph->nodes)
    if (node->kind == YK_NODE_ASYNC)
      return true;
  return false;
}

// The request's graph has no launch left to cut.
static yoke_status fill(yk_plan *plan, const yk_plan_request *request) {
  const yk_graph *graph = request->graph;
  size_t count = graph->nodes.count;
  if (!(plan->node_class = calloc(count + 1, sizeof(uint32_t))) ||
      !(plan->schedule.device = calloc(count + 1, sizeof(uint32_t))) ||
      !(plan->schedule.order = calloc(count + 1, sizeof(uint32_t))) ||
      !(plan->schedule.start = calloc(count + 1, sizeof(double))))
    return YK_OUT_OF_MEMORY();
  yk_table known_classes = {0};
  yoke_status status = YOKE_OK;
  for (yoke_node node = 0; status == YOKE_OK && node < count; node++)
    status = classify(plan, graph, node, &known_classes);
  yk_table_clear(&known_classes);
  YK_TRY(status);
  YK_TRY(yk_dependencies_infer(request, &plan->dependencies));
  if (!solve(plan, request))
    return YK_OUT_OF_MEMORY();
  note_doubts(plan, count);
  weigh_single_devices(plan, request);
  if (!request->keeps_dependencies)
    yk_dependencies_destroy(&plan->dependencies);
  if (needs_program_order(graph))
    yk_schedule_in_program_order(&plan->schedule, count);
  return yk_lifetimes_find(request, &plan->schedule, &plan->lifetimes) ? YOKE_OK
                                                                       : YK_OUT_OF_MEMORY();
}

static yoke_status create(yk_plan_request request, yk_pass *const *passes, bool may_spread,
                          yk_plan **out_plan) {
  yk_plan *plan = calloc(1, sizeof *plan);
  if (!plan)
    return YK_OUT_OF_MEMORY();
  plan->device_count = request.machine->count + 1;
  plan->losses = request.losses;
  plan->capacity_changes = request.capacity_changes;
  memcpy(plan->loads, request.loads, sizeof plan->loads);
  request.may_spread = may_spread;
  yoke_status status = yk_passes_run(passes, &request, &plan->rewrite);
  if (status == YOKE_OK)
    status = fill(plan, &request);
  free(request.origins);
  if (status == YOKE_OK)
    *out_plan = plan;
  else
    yk_plan_release(plan);
  return status;
}

// Keeps the better of two plans, either of which may be NULL. Cuts know nothing of the nodes around
// them, so they must beat a plan without them, unless that one would evict, which it does not
// count.
static yk_plan *choose(const yk_plan_request *request, yk_plan *spread, double more_seconds,
                       yk_plan *whole) {
  bool whole_wins = !spread || (whole && !whole->lifetimes.overflowing &&
                                whole->schedule.makespan * (1 - request->options.margin) <=
                                    spread->schedule.makespan + more_seconds +
                                        (request->is_awaited ? YK_SPREAD_WAIT_SECONDS : 0));
  yk_plan_release(whole_wins ? spread : whole);
  return whole_wins ? whole : spread;
}

// The plan that does not spread them also serves where the parts of a reduction fit no device.
static yoke_status create_best(const yk_plan_request *request, yk_pass *const *passes,
                               yk_plan **out_plan) {
  yk_plan *spread = NULL, *whole = NULL;
  yoke_status status = create(*request, passes, !request->keeps_together, &spread);
  if (!request->keeps_together &&
      (spread ? spread->rewrite.cuts.is_in_doubt
              : request->graph->has_splits && status == YOKE_ERROR_MEMORY))
    status = create(*request, passes, false, &whole);
  return (*out_plan = choose(request, spread, 0, whole)) ? YOKE_OK : status;
}

// Whether sharing each launch among its devices, at no cost, would be clearly faster.
static bool leaves_devices_idle(const yk_plan *plan, const yk_plan_request *request) {
  bool may_cut = false;
  YK_EACH (node, request->graph->nodes)
    may_cut |= yk_node_may_be_cut(node);
  double shared = 0, longest = 0;
  for (size_t i = 0; may_cut && i < plan->classes.count; i++) {
    const yk_class *class = &plan->classes.items[i];
    double rate = 0, fastest = INFINITY;
    for (size_t device = 0; device < plan->device_count; device++) {
      double seconds = plan->class_seconds[i * plan->device_count + device];
      rate += 1 / seconds;
      fastest = fmin(fastest, seconds);
    }
    shared += (double)class->node_count / rate;
    longest = class->kernel && class->able & (class->able - 1) ? fmax(longest, fastest) : longest;
  }
  return may_cut &&
         (request->follows_cuts || (longest >= YK_LEAST_CUT_SECONDS &&
                                    shared < (1 - YK_LEAST_IDLE_SHARE) * plan->schedule.makespan));
}

// What several devices read has to be sent round again after each write, wherever it lies now.
static double seconds_of_exchange(const yk_plan *plan, const yk_plan_request *request) {
  const yk_graph *graph = plan->rewrite.graph;
  size_t count = request->machine->count;
  YK_SCOPED_FREE double *bytes = yk_allocate(request->slot_count * count, sizeof *bytes);
  for (size_t i = 0; bytes && i < plan->rewrite.cuts.pieces.count; i++) {
    yoke_node node = plan->rewrite.cuts.pieces.items[i].node;
    const yk_arg *args = yk_node_args(graph, &graph->nodes.items[node]);
    for (const yk_arg *arg = args; arg < args + graph->nodes.items[node].arg_count; arg++)
      if (arg->kind == YOKE_ARG_BUFFER && arg->mode == YOKE_READ &&
          arg->slot < request->slot_count && request->origins[arg->slot].device_wrote) {
        double *most = &bytes[arg->slot * count + plan->schedule.device[node]];
        *most = fmax(*most, (double)yk_region_bytes(arg->region));
      }
  }
  double seconds = 0;
  for (size_t slot = 0; bytes && slot < request->slot_count; slot++) {
    double beyond = -(double)request->origins[slot].size;
    for (size_t i = 0; i < count; i++)
      seconds += fmin(fmax(beyond += bytes[slot * count + i], 0), bytes[slot * count + i]) *
                 link_between(request, count, i).seconds_per_byte;
  }
  return seconds;
}

// Replaces the plan by one with launches that are cut unasked, if that is faster.
static yoke_status try_cuts(yk_plan_request request, yk_pass *const *passes, yk_plan **plan) {
  yk_plan *whole = *plan, *cut = NULL;
  double seconds = whole->schedule.makespan;
  whole->rewrite.cuts.has_choice = true;
  whole->may_follow_cuts = !request.follows_cuts;
  if (request.inference.cuts == YK_CUTS_ONCE_BUILT && !request.follows_cuts &&
      request.work_seconds + seconds < YK_SECONDS_BEFORE_CUTS)
    return YOKE_OK;
  if (!request.may_block)
    return YOKE_PENDING;
  if (seconds > YK_SECONDS_WORTH_A_BUILD)
    request.inference.cuts = YK_CUTS_AT_ONCE;
  YK_SCOPED_FREE yk_origin *origins = yk_allocate(request.slot_count, sizeof *origins);
  for (size_t i = 0; origins && i < request.slot_count; i++) {
    origins[i] = request.origins[i];
    origins[i].weight = origins[i].cut_weight;
  }
  if (!(request.origins = origins) || create(request, passes, true, &cut) != YOKE_OK)
    return YOKE_OK;
  if (cut->rewrite.awaited || !cut->rewrite.cuts.cuts.count) {
    whole->rewrite.awaited = cut->rewrite.awaited;
    whole->rewrite.cuts.has_choice = whole->rewrite.cuts.cuts.count || cut->rewrite.awaited;
    yk_plan_release(cut);
  } else {
    *plan = choose(&request, cut, seconds_of_exchange(cut, &request), whole);
  }
  return YOKE_OK;
}

yoke_status yk_plan_create(const yk_plan_request *request, yk_pass *const *passes,
                           yk_plan **out_plan) {
  uint64_t start = uv_hrtime();
  yk_plan_request plain = *request;
  bool has_choice =
      plain.inference.cuts == YK_CUTS_ONCE_BUILT || plain.inference.cuts == YK_CUTS_AT_ONCE;
  plain.inference.cuts = has_choice ? YK_NO_CUTS : plain.inference.cuts;
  yoke_status status = create_best(&plain, passes, out_plan);
  if (status == YOKE_ERROR_MEMORY && plain.inference.cuts == YK_ALL_CUTS) {
    plain.inference.cuts = YK_NO_CUTS; // Pieces and their reductions may need more room.
    status = create_best(&plain, passes, out_plan);
  }
  YK_TRY(status);
  if (has_choice && !request->keeps_together && leaves_devices_idle(*out_plan, request) &&
      try_cuts(*request, passes, out_plan) == YOKE_PENDING) {
    yk_plan_release(*out_plan);
    *out_plan = NULL;
    return YOKE_PENDING;
  }
  (*out_plan)->planning_seconds = yk_seconds(uv_hrtime() - start);
  return YOKE_OK;
}

// How far the costs have moved, as a fraction, on the device where that is most.
static double drift_of(const yk_plan *plan, yk_costs *costs) {
  double worst = 0;
  for (size_t device = 0; device + 1 < plan->device_count; device++) {
    double change = 0, planned = 0, expected = 0;
    for (size_t i = 0; i < plan->classes.count; i += 1 + plan->classes.count / YK_DRIFT_CLASSES) {
      const yk_class *class = &plan->classes.items[i];
      if (!(class->offered >> device & 1))
        continue;
      double then =
          (double)class->node_count * plan->class_seconds[i * plan->device_count + device];
      double now = (double)class->node_count * class_seconds(costs, class, device);
      change += fabs(now - then);
      planned += then;
      expected += now;
    }
    if (change > 0)
      worst = fmax(worst, change / fmin(planned, expected));
  }
  return worst;
}

bool yk_plan_is_outdated(const yk_plan *plan, yk_costs *costs, uint64_t runs,
                         uint64_t runs_of_plan) {
  bool has_cuts = plan->rewrite.cuts.has_choice;
  if (plan->is_packed && !has_cuts &&
      runs > (plan->is_guess ? 2 * YK_PACKING_RUNS : YK_PACKING_RUNS))
    return false;
  // The longer a graph is replayed, the more it is worth moving its inputs to a faster device. So
  // it is looked at again each time the number of runs has doubled.
  if ((plan->moves_inputs || has_cuts) && runs_of_plan && !(runs & (runs - 1)))
    return true;
  double drift = drift_of(plan, costs);
  double run_seconds = (double)runs_of_plan * plan->schedule.makespan * (1 + drift);
  return drift > YK_LEAST_DRIFT &&
         (plan->is_guess || plan->planning_seconds <= YK_PLANNING_SHARE * drift * run_seconds);
}
