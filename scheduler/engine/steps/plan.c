#include "scheduler/engine/steps/steps.h"

#include <math.h>

struct yk_planning {
  yk_task task;
  yk_job *job;
  yk_plan_request request;
  yk_region_map *snapshots; // Of the scoreboards, for a worker.
  yk_plan *plan;
  yk_error error;
};

static bool has_choice(const yk_engine *engine) {
  return engine->options->policy == YOKE_POLICY_AUTO &&
         engine->machine->count - engine->machine->loss_count > 1;
}

static bool still_holds(const yk_job *job) {
  const yk_history *history = job->history;
  const yk_plan *plan = history->plan;
  if (!plan || plan->losses != job->engine->machine->loss_count ||
      plan->capacity_changes != job->engine->memory->capacity_changes || job->kind == YK_JOB_PLAN)
    return false;

  return yk_rewrite_holds(&plan->rewrite, job->source, job->values) &&
         !(has_choice(job->engine) &&
           yk_plan_is_outdated(plan, job->engine->costs, history->runs, history->runs_of_plan));
}

// Only while devices are at work, since that ends whatever the application does.
static bool is_too_far_ahead(const yk_job *job) {
  const yk_history *history = job->history;
  return history->plan && history->runs_in_flight >= 2 && job->engine->operations.sent &&
         has_choice(job->engine) &&
         (history->plan->is_guess ||
          (double)history->runs_in_flight * history->plan->schedule.makespan >
              YK_LOOKAHEAD_SECONDS);
}

static void start_running(yk_job *job) {
  job->phase = YK_JOB_RUNNING;
  yk_replan_resume(job);
  if (job->has_written) // It has been planned before, and fails only what is left.
    job->is_cancelled |= !job->plan;
  else if (job->error.status && !job->plan)
    yk_refuse_whole(job);
  else if (job->kind == YK_JOB_PLAN)
    job->cursor = job->graph->nodes.count;
  yk_job_wake(job);
}

static void adopt_plan(yk_job *job) {
  yk_history *history = job->history;
  yk_error_keep(&job->error, yk_job_adopt(job, history->plan));
  if (job->kind == YK_JOB_RUN) {

    job->expected_length = history->runs_in_flight ? 0 : history->last_length;
    job->began = uv_hrtime();
    history->runs++;
    history->runs_of_plan++;
    history->runs_in_flight++;
    job->counts_in_history = true;
    for (size_t i = 0; i < job->use_count; i++)
      if (job->uses[i].own)
        job->uses[i].own->host_wrote = false;
  }
  start_running(job);
}

// The data remember how they were cut, so that any graph's next plan can leave them where they are.
static void remember_shares(const yk_job *job, const yk_plan *plan) {
  size_t devices = job->engine->machine->count;
  for (size_t slot = 0; plan->rewrite.cuts.shares && slot < job->use_count; slot++)
    for (size_t i = 0; job->uses[slot].own && i < devices; i++)
      job->uses[slot].own->sets[i].share = plan->rewrite.cuts.shares[slot * devices + i];
}

static void conclude(yk_task *task) {
  struct yk_planning *planning = YK_CONTAINER(task, struct yk_planning, task);
  yk_job *job = planning->job;
  job->engine->jobs.planning--;
  if (planning->plan) {
    remember_shares(job, planning->plan);
    yk_history_set_plan(job->history, planning->plan);
    yk_log_write(job->engine->machine->log, YOKE_LOG_INFO,
                 "planned %zu nodes in %.6f s, to take %.6f s%s", job->graph->nodes.count,
                 planning->plan->planning_seconds, planning->plan->schedule.makespan,
                 planning->plan->lifetimes.overflowing ? "; its data overflow a device" : "");
    adopt_plan(job);
  } else {
    yk_error_keep(&job->error, yk_error_raise(&planning->error));
    start_running(job);
  }
  for (size_t i = 0; planning->snapshots && i < planning->request.slot_count; i++)
    yk_region_map_destroy(&planning->snapshots[i]);
  yk_error_clear(&planning->error);
  free(planning->snapshots);
  free(planning->request.origins);
  free(planning->request.shares);
  free(planning);
}

static void make_plan(struct yk_planning *planning) {
  yk_error_keep(&planning->error, yk_plan_create(&planning->request, yk_passes, &planning->plan));
}

static void plan_on_worker(yk_task *task) {
  struct yk_planning *planning = YK_CONTAINER(task, struct yk_planning, task);
  make_plan(planning);
  yk_post(planning->job->engine->loop, task, conclude);
}

static bool describe_data(struct yk_planning *planning, bool is_inline) {
  const yk_job *job = planning->job;
  yk_origin *origins = planning->request.origins = calloc(job->use_count + 1, sizeof *origins);
  size_t devices = job->graph->has_splits ? job->engine->machine->count : 0;
  if (!origins ||
      (devices &&
       !(planning->request.shares = calloc(job->use_count * devices + 1, sizeof(float)))) ||
      (!is_inline && !(planning->snapshots = calloc(job->use_count + 1, sizeof(yk_region_map)))))
    return false;
  for (size_t i = 0; i < job->use_count; i++) {
    yk_data *data = job->uses[i].data;
    if (!data)
      continue;
    origins[i] = (yk_origin){.name = data->name,
                             .size = data->size,
                             .is_temporary = data->is_temporary,
                             .host_wrote = data->host_wrote};
    for (size_t device = 0; device < devices; device++)
      planning->request.shares[i * devices + device] = data->sets[device].share;
    // What the host does not rewrite moves once for all runs. As many are likely to follow as have
    // been.
    origins[i].weight = data->host_wrote ? 1 : 1 / (1 + (double)job->history->runs);
    origins[i].places = is_inline ? &data->scoreboard : &planning->snapshots[i];
    if (!is_inline && !yk_region_map_clone(&data->scoreboard, origins[i].places))
      return false;
  }
  return true;
}

static void plan_anew(yk_job *job) {
  yk_engine *engine = job->engine;
  size_t count = job->graph->nodes.count;
  bool is_inline = count <= YK_INLINE_NODES && !job->graph->has_splits;
  struct yk_planning *planning = calloc(1, sizeof *planning);
  if (!planning) {
    yk_error_keep(&job->error, YK_OUT_OF_MEMORY());
    start_running(job);
    return;
  }
  job->phase = YK_JOB_PLANNING;
  engine->jobs.planning++;
  planning->job = job;
  planning->request = (yk_plan_request){
      .machine = engine->machine,
      .costs = engine->costs,
      .graph = job->graph,
      .values = job->values,
      .slot_count = job->use_count,
      .options = {.round_robin = engine->options->policy == YOKE_POLICY_ROUND_ROBIN,
                  .first_turn = engine->jobs.turn,
                  .budget_seconds = is_inline ? YK_INLINE_SECONDS : YK_PLANNING_SECONDS,
                  .budget_share = YK_PLANNING_SHARE,
                  .margin = YK_SEVERAL_DEVICES_MARGIN},
      .has_fixed_cuts = engine->options->splitting == YOKE_SPLITTING_FIXED,
      .check = engine->check,
      .runs = job->history->runs,
      .losses = engine->machine->loss_count,
      .capacity_changes = engine->memory->capacity_changes,
      .keeps_dependencies = job->kind == YK_JOB_PLAN};
  engine->jobs.turn = (uint32_t)((engine->jobs.turn + count) % engine->machine->count);
  for (size_t i = 0; i < engine->machine->count; i++)
    planning->request.capacities[i] = engine->memory->pools[i].capacity;

  if (!describe_data(planning, is_inline)) {
    yk_error_keep(&planning->error, YK_OUT_OF_MEMORY());
  } else if (is_inline) {
    make_plan(planning);
  } else {
    yk_workers_submit(&engine->background, &planning->task, plan_on_worker);
    return;
  }
  conclude(&planning->task);
}

// Host nodes alone run in program order.
static bool needs_plan(const yk_job *job) {
  for (size_t i = 0; i < job->use_count; i++)
    if (job->uses[i].own && job->uses[i].own->is_temporary)
      return true;
  return job->graph->kernels.count || job->kind == YK_JOB_PLAN;
}

void yk_planning_begin(yk_job *job) {
  yk_capacity_expire(job->engine->memory, job->serial);
  bool is_built = true;
  YK_EACH (kernel, job->graph->kernels)
    is_built &= yk_kernel_request(*kernel);
  if ((job->error.status && !job->origin_states) || job->is_cancelled || !job->history ||
      !needs_plan(job))
    start_running(job);
  else if (!is_built || is_too_far_ahead(job))
    yk_job_defer(job);
  else if (still_holds(job))
    adopt_plan(job);
  else
    plan_anew(job);
}

yoke_node yk_planned_node(const yk_job *job, size_t position) {
  return job->plan && !job->is_internal ? job->plan->schedule.order[position] : (yoke_node)position;
}

yoke_status yk_assign(const yk_job *job, yoke_node node, yk_assignment *out_assignment) {
  const yk_plan *plan = job->plan;
  const yk_node *own = &job->graph->nodes.items[node];
  if (!plan) {
    uint64_t able;
    YK_TRY(yk_fit_devices(job->graph, node, &able));
    size_t device = (size_t)__builtin_ctzll(yk_node_offered(own, able));
    *out_assignment = (yk_assignment){.device = device, .able = able};
    return YOKE_OK;
  }
  const yk_class *class = &plan->classes.items[plan->node_class[node]];
  const yk_lifetimes *lifetimes = &plan->lifetimes;
  *out_assignment =
      (yk_assignment){plan->schedule.device[node],
                      class->able,
                      class->offered,
                      {lifetimes->constrained, lifetimes->overflowing, lifetimes->reusing,
                       lifetimes->is_sparse, job->history, job->cursor, job->graph->nodes.count,
                       lifetimes->next_uses ? lifetimes->next_uses + own->first_arg : NULL}};
  return YOKE_OK;
}
