#include "scheduler/engine/state/planning.h"
#include "scheduler/engine/steps/steps.h"

#include <math.h>

struct yk_planning {
  yk_task task;
  yk_job *job;
  yk_plan_request request;
  yk_region_map *snapshots; // Of the scoreboards, for a worker.
  yk_table summaries;
  bool may_measure_later;
  yk_plan *plan;
  yk_error error;
};

// The work that the devices have, unless the job may be waiting for some of it, and would gain
// nothing by going elsewhere.
static void read_loads(const yk_job *job, double *out_loads) {
  const yk_engine *engine = job->engine;
  bool is_independent =
      yk_engine_has_choice(engine) && engine->options->splitting != YOKE_SPLITTING_FIXED;
  for (const yk_use *use = job->uses; is_independent && use < job->uses + job->use_count; use++)
    is_independent = !use->own || !yk_mark_operation(engine, &use->own->last_launch);
  double least = INFINITY;
  for (size_t i = 0; i < engine->machine->count; i++)
    least = engine->machine->is_lost[i] ? least : fmin(least, engine->devices[i].load);
  for (size_t i = 0; i < engine->machine->count; i++)
    out_loads[i] = is_independent ? fmax(engine->devices[i].load - least, 0) : 0;
}

// Whether some device has become busy or free, by more than the run's own length.
static bool has_load_changed(const yk_job *job, const yk_plan *plan) {
  double loads[YOKE_MAX_DEVICES];
  double length =
      fmax(plan->schedule.makespan, fmax(YK_LEAST_STOLEN_SECONDS, plan->planning_seconds));
  read_loads(job, loads);
  for (size_t i = 0; !job->history->runs_in_flight && i < job->engine->machine->count; i++)
    if (fabs(fmin(loads[i], 2 * length) - fmin(plan->loads[i], 2 * length)) > length)
      return true;
  return false;
}

static bool is_to_keep_together(const yk_history *history) {
  return history->weight && history->joint->trial.is_together;
}

static bool still_holds(const yk_job *job) {
  const yk_history *history = job->history;
  const yk_plan *plan = history->plan;
  if (!plan || plan->losses != job->engine->machine->loss_count ||
      plan->capacity_changes != job->engine->memory->capacity_changes || job->kind == YK_JOB_PLAN ||
      history->keeps_together != is_to_keep_together(history) || !yk_inference_holds(job) ||
      yk_plan_awaits_no_more(plan))
    return false;
  return !yk_engine_has_choice(job->engine) ||
         !((history->is_hopeful && history->runs_of_plan >= YK_HOPEFUL_RUNS) ||
           has_load_changed(job, plan) ||
           yk_plan_is_outdated(plan, job->engine->costs, history->runs, history->runs_of_plan));
}

// Only while devices are at work, since that ends whatever the application does.
static bool is_too_far_ahead(const yk_job *job) {
  const yk_history *history = job->history;
  return history->plan && history->runs_in_flight >= 2 && job->engine->operations.sent &&
         yk_engine_has_choice(job->engine) &&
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
    yk_inference_adopt(job);
    history->last_job = job->serial;
    history->last_serial = job->engine->operations.serial;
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
  for (size_t slot = 0; slot < job->use_count; slot++) {
    yk_data *data = job->uses[slot].own;
    for (size_t i = 0; data && plan->rewrite.cuts.shares && i < devices; i++)
      data->sets[i].share = plan->rewrite.cuts.shares[slot * devices + i];
  }
}

// Those of older versions are dropped with the rest, before they take much room.
static void return_summaries(struct yk_planning *planning) {
  yk_table *kept = &planning->job->history->summaries;
  if (kept->count || planning->summaries.count > 2 * planning->request.slot_count)
    yk_table_clear_records(&planning->summaries, NULL);
  else
    *kept = planning->summaries;
}

static void note_plan_in_trial(yk_history *history, const struct yk_planning *planning) {
  if (!history->weight || history->keeps_together != planning->request.keeps_together)
    history->planned = 0;
  history->keeps_together = planning->request.keeps_together;
  yk_joint_trial_replan(history->joint, &history->planned, planning->plan->schedule.makespan);
}

static void plan_anew(yk_job *job, bool may_be_inline);

static void conclude(yk_task *task) {
  struct yk_planning *planning = YK_CONTAINER(task, struct yk_planning, task);
  yk_job *job = planning->job;
  job->engine->jobs.planning--;
  return_summaries(planning);
  if (planning->plan) {
    remember_shares(job, planning->plan);
    note_plan_in_trial(job->history, planning);
    yk_history_set_plan(job->history, planning->plan);
    yk_log_write(job->engine->machine->log, YOKE_LOG_INFO,
                 "planned %zu nodes in %.6f s, to take %.6f s%s", job->graph->nodes.count,
                 planning->plan->planning_seconds, planning->plan->schedule.makespan,
                 planning->plan->lifetimes.overflowing ? "; its data overflow a device" : "");
    adopt_plan(job);
  } else if (planning->error.status == YOKE_PENDING) {
    plan_anew(job, false);
  } else if (planning->error.status == YOKE_ERROR_MEMORY && planning->may_measure_later) {
    job->phase = YK_JOB_WAITING;
    job->awaits_inputs = true;
    yk_job_wake(job);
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
  free((void *)planning->request.inference.varying);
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

// An input that other graphs rewrite would have to move for every run, unless they follow it. That
// is tried each time the number of runs has doubled. A move that only avoids other work serves one
// run.
static bool describe_data(struct yk_planning *planning, bool is_inline) {
  const yk_job *job = planning->job;
  yk_history *history = job->history;
  uint64_t runs = history->runs;
  for (size_t i = 0; i < job->engine->machine->count; i++)
    runs = planning->request.loads[i] > YK_LEAST_STOLEN_SECONDS ? 0 : runs;
  bool is_hopeful = runs > YK_HOPEFUL_RUNS && !(runs & (runs - 1));
  history->is_hopeful = false;
  yk_origin *origins = planning->request.origins = calloc(job->use_count + 1, sizeof *origins);
  size_t devices = is_inline ? 0 : job->engine->machine->count;
  if (!origins ||
      (devices &&
       !(planning->request.shares = calloc(job->use_count * devices + 1, sizeof(float)))) ||
      (!is_inline && !(planning->snapshots = calloc(job->use_count + 1, sizeof(yk_region_map)))))
    return false;
  for (size_t i = 0; i < job->use_count; i++) {
    yk_data *data = job->uses[i].data;
    if (!data)
      continue;
    bool is_rewritten = history->runs && data->last_write > history->last_job;
    history->is_hopeful |= is_rewritten && is_hopeful;
    origins[i] = yk_origin_of(data, is_rewritten && !is_hopeful ? 0 : runs);
    origins[i].is_used_elsewhere = history->runs && data->last_use > history->last_job;
    for (size_t device = 0; device < devices; device++)
      planning->request.shares[i * devices + device] = data->sets[device].share;
    origins[i].places = is_inline ? &data->scoreboard : &planning->snapshots[i];
    if (!is_inline && !yk_region_map_clone(&data->scoreboard, origins[i].places))
      return false;
  }
  planning->may_measure_later =
      !is_inline && !job->awaits_inputs && yk_inference_awaits_writer(job);
  return yk_inference_describe(job, &planning->request);
}

static void plan_anew(yk_job *job, bool may_be_inline) {
  yk_engine *engine = job->engine;
  size_t count = job->graph->nodes.count;
  bool is_inline = may_be_inline && count <= YK_INLINE_NODES && !job->graph->has_splits;
  struct yk_planning *planning = calloc(1, sizeof *planning);
  if (!planning) {
    yk_error_keep(&job->error, YK_OUT_OF_MEMORY());
    start_running(job);
    return;
  }
  job->phase = YK_JOB_PLANNING;
  engine->jobs.planning++;
  planning->job = job;
  yk_plan_request *request = &planning->request;
  *request = yk_request_for(engine, job->graph, job->use_count);
  request->values = job->values;
  request->summaries = &planning->summaries;
  planning->summaries = job->history->summaries;
  job->history->summaries = (yk_table){0};
  request->may_block = !is_inline;
  request->options.first_turn = engine->jobs.turn;
  request->options.budget_seconds = is_inline ? YK_INLINE_SECONDS : YK_PLANNING_SECONDS;
  request->runs = job->history->runs;
  request->keeps_together = is_to_keep_together(job->history);
  request->is_awaited = !job->history->runs_in_flight;
  request->keeps_dependencies = job->kind == YK_JOB_PLAN;
  read_loads(job, request->loads);
  engine->jobs.turn = (uint32_t)((engine->jobs.turn + count) % engine->machine->count);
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

// Host nodes alone run in program order. So does the first run of a graph too small for a plan to
// choose anything better.
static bool needs_plan(const yk_job *job) {
  const yk_graph *graph = job->graph;
  if (!job->history)
    return graph->has_splits;
  if (graph->is_of_stream)
    return true;
  for (size_t i = 0; i < job->use_count; i++)
    if (job->uses[i].own && job->uses[i].own->is_temporary)
      return true;
  return job->kind == YK_JOB_PLAN ||
         (graph->kernels.count &&
          (job->history->has_run || job->history->plan || graph->has_splits ||
           graph->nodes.count > (job->engine->machine->count > 1 ? 1 : YK_INLINE_NODES)));
}

// Planning would have refused the run as a whole for any of these.
static yoke_status check_nodes(yk_job *job) {
  const yk_graph *graph = job->graph;
  for (yoke_node node = 0; node < graph->nodes.count; node++) {
    const yk_node *own = &graph->nodes.items[node];
    yoke_status status =
        yk_node_needs_device(own) ? yk_fit_devices(graph, node, &job->able) : YOKE_OK;
    if (status != YOKE_ERROR_MEMORY || !yk_node_may_run_on_host(own))
      YK_TRY(status);
  }
  return YOKE_OK;
}

static void go_with_plan(yk_job *job) {
  if (!job->history && !yk_shapes_give_history(job)) {
    yk_error_keep(&job->error, YK_OUT_OF_MEMORY());
    start_running(job);
  } else if (is_too_far_ahead(job) || (job->awaits_inputs && yk_inference_awaits_writer(job))) {
    yk_job_defer(job);
  } else if (still_holds(job)) {
    adopt_plan(job);
  } else {
    plan_anew(job, true);
  }
}

static void go_without_plan(yk_job *job) {
  yk_next_step step = yk_inference_begin(job, check_nodes(job));
  if (step == YK_WAIT) {
    yk_job_defer(job);
  } else if (step == YK_PLAN) {
    go_with_plan(job);
  } else {
    if (job->history)
      job->history->has_run = true;
    start_running(job);
  }
}

// Its launches all fitted the same devices when they were alone, and only a loss changes that. It
// is not woken, since it is issued next and would then look like work that the turn has left over.
static void go_as_traced(yk_job *job) {
  job->phase = YK_JOB_RUNNING;
  if (job->engine->machine->loss_count)
    yk_error_keep(&job->error, yk_fit_devices(job->source, 0, &job->able));
  if (job->error.status)
    yk_refuse_whole(job);
}

void yk_planning_begin(yk_job *job) {
  yk_capacity_expire(job->engine->memory, job->serial);
  bool is_built = true;
  YK_EACH (kernel, job->graph->kernels)
    is_built &= yk_kernel_request(*kernel);
  if ((job->error.status && !job->origin_states) || job->is_cancelled)
    start_running(job);
  else if (job->is_coalesced)
    go_as_traced(job);
  else if (!is_built)
    yk_job_defer(job);
  else if (needs_plan(job))
    go_with_plan(job);
  else
    go_without_plan(job);
}

static void add_to_trial(const yk_job *job, double seconds) {
  yk_history *history = job->history;
  yk_joint_trial *joint = history->joint;
  const yk_plan *plan = job->plan;
  double together = plan->is_spread ? plan->best_seconds : plan->schedule.makespan;
  if (!history->keeps_together && !yk_plan_has_rival(plan))
    return;
  if (!history->weight && history->runs > 1)
    yk_joint_trial_admit(joint, history->weight = together);
  if (history->weight && history->keeps_together == joint->trial.is_together &&
      yk_joint_trial_add(joint,
                         (yk_timed_run){history->weight, seconds, together, plan->is_spread}))
    yk_trial_log(job->engine, &joint->trial, "graph");
}

void yk_planning_end(yk_job *job) {
  yk_engine *engine = job->engine;
  yk_history *history = job->history;
  const yk_plan *plan = job->plan;
  uint64_t now = uv_hrtime(), start = YK_MAX(job->began, history->last_end);
  for (const yk_use *use = job->uses; use < job->uses + job->use_count; use++)
    start = use->own ? YK_MAX(start, use->own->last_end) : start;
  history->runs_in_flight--;
  history->last_length = now - job->began;
  history->last_end = now;
  yk_jobs_resume_deferred(engine);
  if (plan && plan == history->plan && !job->error.status && !engine->is_late &&
      !job->meets_old_cuts && yk_engine_has_choice(engine) &&
      engine->options->splitting == YOKE_SPLITTING_AUTO)
    add_to_trial(job, yk_seconds(now - start));
}
