#include "scheduler/planning.h"

#include "scheduler/capacity.h"
#include "scheduler/refusal.h"
#include "scheduler/replan.h"
#include "scheduler/replica.h"
#include "scheduler/split/check.h"

#include <math.h>

// A plan is made again when costs have drifted this far, once its runs have taken long enough to
// pay for it: planning may take PLANNING_SHARE of their time, times the drift.
#define LEAST_DRIFT 0.15
#define LEAST_DRIFT_OF_CUTS 0.06

#define PLANNING_SHARE 0.02
#define PLANNING_SECONDS 0.25
#define SEVERAL_DEVICES_MARGIN 0.05
// Replays further ahead than this wait to be planned with the measurements of those before them.
#define LOOKAHEAD_SECONDS 0.02

// Handing a graph this small to a worker would take longer than planning it on the loop.
enum {
  INLINE_NODES = 16,
  SETTLING_RUNS = 64,
  PACKING_RUNS =
      2 // After these, data that are spread for lack of room stay, whatever the costs do.
};
#define INLINE_SECONDS 100e-6

struct yk_planning {
  yk_task task;
  yk_job *job;
  yk_plan_request request;
  yk_region_map *snapshots; // Of the scoreboards, for a worker.
  yk_plan *plan;
  yk_error error;
};

static bool has_choice(const yk_scheduler *scheduler) {
  return scheduler->options.policy == YOKE_POLICY_AUTO &&
         scheduler->station_count - scheduler->losses > 1;
}

static bool still_holds(const yk_job *job) {
  const yk_history *history = job->history;
  const yk_plan *plan = history->plan;
  if (!plan || plan->losses != job->scheduler->losses ||
      plan->capacity_changes != job->scheduler->capacity_changes || job->kind == YK_JOB_PLAN)
    return false;

  if (!has_choice(job->scheduler))
    return true;
  if (plan->is_packed && !plan->cuts.has_choice &&
      history->runs > (plan->is_guess ? 2 * PACKING_RUNS : PACKING_RUNS))
    return true;
  double drift = yk_plan_drift(plan, job->scheduler);
  // The longer a graph is replayed, the more it is worth moving its inputs to a faster device.
  bool is_settling = (plan->moves_inputs || plan->cuts.has_choice) && history->runs_of_plan &&
                     history->runs <= SETTLING_RUNS && !(history->runs & (history->runs - 1));
  double run_seconds = (double)history->runs_of_plan * plan->schedule.makespan * (1 + drift);
  bool is_affordable =
      plan->is_guess || plan->planning_seconds <= PLANNING_SHARE * drift * run_seconds;
  return !is_settling &&
         !(is_affordable && drift > (plan->cuts.has_choice ? LEAST_DRIFT_OF_CUTS : LEAST_DRIFT));
}

// Only while devices are at work, since that ends whatever the application does.
static bool is_too_far_ahead(const yk_job *job) {
  const yk_history *history = job->history;
  return history->plan && history->runs_in_flight >= 2 && job->scheduler->sent_operations &&
         has_choice(job->scheduler) &&
         (history->plan->is_guess ||
          (double)history->runs_in_flight * history->plan->schedule.makespan > LOOKAHEAD_SECONDS);
}

static void start_running(yk_job *job) {
  job->phase = YK_JOB_RUNNING;
  yk_replan_resume(job);
  if (job->has_written) // It has been planned before, and fails only what is left.
    job->is_cancelled |= !job->plan;
  else if (job->error.status && !job->plan)
    yk_refuse_whole(job);
  else if (job->kind == YK_JOB_PLAN)
    job->cursor = job->recipe->nodes.count;
  yk_job_poke(job);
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
  size_t devices = job->scheduler->station_count;
  for (size_t slot = 0; plan->cuts.shares && slot < job->use_count; slot++)
    for (size_t i = 0; job->uses[slot].own && i < devices; i++)
      job->uses[slot].own->holdings[i].share = plan->cuts.shares[slot * devices + i];
}

static void conclude(yk_task *task) {
  struct yk_planning *planning = YK_CONTAINER(task, struct yk_planning, task);
  yk_job *job = planning->job;
  job->scheduler->plannings--;
  yk_replicas_free_removed(job->scheduler);
  if (planning->plan) {
    remember_shares(job, planning->plan);
    yk_plan_release(job->history->plan);
    job->history->plan = planning->plan;
    job->history->runs_of_plan = 0;
    yk_log_write(job->scheduler->log, YOKE_LOG_INFO,
                 "planned %zu nodes in %.6f s, to take %.6f s%s", job->recipe->nodes.count,
                 planning->plan->planning_seconds, planning->plan->schedule.makespan,
                 planning->plan->lifetimes.tight ? "; its data overflow a device" : "");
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
  bool checks = planning->request.scheduler->options.splitting == YOKE_SPLITTING_CHECK;
  yk_error_keep(&planning->error, yk_plan_create(&planning->request, checks ? yk_split_check : NULL,
                                                 &planning->plan));
}

static void plan_on_worker(yk_task *task) {
  struct yk_planning *planning = YK_CONTAINER(task, struct yk_planning, task);
  make_plan(planning);
  yk_post(planning->request.scheduler, task, conclude);
}

static bool describe_data(struct yk_planning *planning, bool is_inline) {
  const yk_job *job = planning->job;
  yk_origin *origins = planning->request.origins = calloc(job->use_count + 1, sizeof *origins);
  size_t devices = job->recipe->has_splits ? job->scheduler->station_count : 0;
  if (!origins ||
      (devices &&
       !(planning->request.shares = calloc(job->use_count * devices + 1, sizeof(float)))) ||
      (!is_inline && !(planning->snapshots = calloc(job->use_count + 1, sizeof(yk_region_map)))))
    return false;
  for (size_t i = 0; i < job->use_count; i++) {
    yk_data *data = job->uses[i].data;
    if (!data)
      continue;
    origins[i] = (yk_origin){.data = data,
                             .size = data->size,
                             .is_temporary = data->is_temporary,
                             .host_wrote = data->host_wrote};
    for (size_t device = 0; device < devices; device++)
      planning->request.shares[i * devices + device] = data->holdings[device].share;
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
  yk_scheduler *scheduler = job->scheduler;
  size_t count = job->recipe->nodes.count;
  bool is_inline = count <= INLINE_NODES && !job->recipe->has_splits;
  struct yk_planning *planning = calloc(1, sizeof *planning);
  if (!planning) {
    yk_error_keep(&job->error, YK_OUT_OF_MEMORY());
    start_running(job);
    return;
  }
  job->phase = YK_JOB_AWAY;
  scheduler->plannings++;
  planning->job = job;
  planning->request = (yk_plan_request){
      .scheduler = scheduler,
      .recipe = job->recipe,
      .slot_count = job->use_count,
      .options = {.round_robin = scheduler->options.policy == YOKE_POLICY_ROUND_ROBIN,
                  .first_turn = scheduler->turn,
                  .budget_seconds = is_inline ? INLINE_SECONDS : PLANNING_SECONDS,
                  .budget_share = PLANNING_SHARE,
                  .margin = SEVERAL_DEVICES_MARGIN},
      .runs = job->history->runs,
      .losses = scheduler->losses,
      .capacity_changes = scheduler->capacity_changes,
      .keeps_dependencies = job->kind == YK_JOB_PLAN};
  scheduler->turn = (uint32_t)((scheduler->turn + count) % scheduler->station_count);
  for (size_t i = 0; i < scheduler->station_count; i++)
    planning->request.capacities[i] = scheduler->stations[i].capacity;

  if (!describe_data(planning, is_inline)) {
    yk_error_keep(&planning->error, YK_OUT_OF_MEMORY());
  } else if (is_inline) {
    make_plan(planning);
  } else {
    yk_workers_submit(&scheduler->chores, &planning->task, plan_on_worker);
    return;
  }
  conclude(&planning->task);
}

// Host nodes alone run in program order.
static bool needs_plan(const yk_job *job) {
  for (size_t i = 0; i < job->use_count; i++)
    if (job->uses[i].own && job->uses[i].own->is_temporary)
      return true;
  return job->recipe->kernels.count || job->kind == YK_JOB_PLAN;
}

void yk_planning_begin(yk_job *job) {
  yk_capacity_expire(job);
  bool is_built = true;
  YK_EACH (kernel, job->recipe->kernels)
    is_built &= yk_kernel_request(*kernel);
  if ((job->error.status && !job->origin_states) || job->is_cancelled || !needs_plan(job))
    start_running(job);
  else if (!is_built || is_too_far_ahead(job))
    yk_job_defer(job);
  else if (still_holds(job))
    adopt_plan(job);
  else
    plan_anew(job);
}
