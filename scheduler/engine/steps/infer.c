// When launches are narrowed and cut by their footprints. scheduler/plan/infer/ says how.
#include "scheduler/plan/infer/infer.h"
#include "scheduler/engine/state/planning.h"
#include "scheduler/engine/steps/steps.h"
#include "scheduler/plan/infer/repeat.h"
#include "scheduler/plan/infer/whole.h"

#include <math.h>
#include <strings.h>

static void remark(void *counters, const yk_kernel *kernel, const char *text) {
  yk_counters_remark(counters, kernel->label, text);
}

yoke_status yk_inference_start(yk_engine *engine) {
  const char *path = engine->options->profile_path, *extension = path ? strrchr(path, '.') : NULL;
  engine->inference = (yk_inference_options){
      .is_useful = engine->machine->count > 1 || !engine->machine->contexts[0]->shares_memory,
      .remark = extension && strcasecmp(extension, ".txt") == 0 ? remark : NULL,
      .user = engine->counters};
  engine->inference.is_awaited =
      engine->inference.remark || engine->options->fusion == YOKE_FUSION_FORCE;
  return engine->compiler->analyser.path
             ? yk_counters_label(engine->counters, "reduce", &engine->inference.reduction_label)
             : YOKE_OK;
}

static bool cuts_all(const yk_engine *engine) {
  return engine->options->policy == YOKE_POLICY_ROUND_ROBIN &&
         engine->machine->count - engine->machine->loss_count > 1;
}

static bool may_choose_cuts(const yk_engine *engine) {
  return yk_engine_has_choice(engine) && engine->options->splitting != YOKE_SPLITTING_FIXED;
}

static bool is_analysed(const yk_graph *graph) {
  YK_EACH (kernel, graph->kernels)
    if ((*kernel)->analysis_time != YK_NEVER_ANALYSED)
      return true;
  return false;
}

// The caller frees its origins. False when out of memory.
static bool open_inferrer(const yk_job *job, yk_inferrer *out_inferrer) {
  bool needs_origins = false;
  for (size_t i = 0; i < job->use_count; i++)
    needs_origins |=
        job->uses[i].own && (job->uses[i].own->image.type || job->uses[i].own->is_temporary);
  yk_origin *origins = needs_origins ? yk_allocate(job->use_count, sizeof *origins) : NULL;
  for (size_t i = 0; origins && i < job->use_count; i++)
    if (job->uses[i].own)
      origins[i] = yk_origin_of(job->uses[i].own, 0);
  *out_inferrer = (yk_inferrer){job->source, job->values, origins, &job->engine->inference, NULL};
  return origins || !needs_origins;
}

static void remark_on(const yk_job *job) {
  yk_inferrer inferrer;
  if (!job->engine->inference.remark || job->kind != YK_JOB_RUN || !open_inferrer(job, &inferrer))
    return;
  YK_EACH (node, job->source->nodes)
    yk_infer_remark(&inferrer, node);
  free((void *)inferrer.origins);
}

// ---- Jobs without a plan

// The launch in flight that last used some of its data, or NULL.
static yk_operation *find_predecessor(const yk_job *job) {
  for (size_t i = 0; job->engine->operations.sent && i < job->use_count; i++) {
    yk_operation *found =
        job->uses[i].own ? yk_mark_operation(job->engine, &job->uses[i].own->last_launch) : NULL;
    if (found && found->sequence &&
        yk_operation_node(found)->kernel == job->source->nodes.items->kernel)
      return found;
  }
  return NULL;
}

// Long launches that have nothing to do with each other keep the devices busy as they are.
static void weigh_parallelism(yk_job *job, const yk_graph *graph) {
  yk_parallelism *own = &job->engine->parallelism, before = *own;
  bool is_independent = job->engine->operations.count && before.count;
  own->count = 0;
  YK_EACH (arg, graph->args) {
    if (!yk_arg_touches(graph->nodes.items, arg) || own->count == YK_COUNT(own->accesses))
      continue;
    yk_access access = {job->uses[arg->slot].own, arg->region, arg->mode, NULL};
    own->accesses[own->count++] = access;
    for (const yk_access *other = before.accesses; other < before.accesses + before.count; other++)
      is_independent &= other->data != access.data ||
                        (other->mode == YOKE_READ && access.mode == YOKE_READ) ||
                        !yk_regions_overlap(other->region, access.region);
  }
  own->independence += (is_independent - own->independence) / 2;
}

static bool follows_cuts(const yk_job *job) {
  for (size_t i = 0; i < job->use_count; i++)
    if (job->uses[i].own && job->uses[i].own->is_cut)
      return true;
  return false;
}

// A launch whose time is not known waits for the one before it, so that a program that enqueues all
// its work at once can still have it cut.
static yk_next_step weigh_cuts(yk_job *job, const yk_inferrer *inferrer, const yk_graph *narrowed) {
  const yk_node *node = job->source->nodes.items;
  yk_kernel *kernel = node->kernel;
  double seconds = INFINITY;
  uint32_t samples = 0;
  for (uint64_t left = job->able; left; left &= left - 1) {
    const yk_estimate *own =
        yk_cost_estimate(kernel->costs, (size_t)__builtin_ctzll(left), node->range.work);
    seconds = fmin(seconds, own->seconds);
    samples = YK_MAX(samples, own->sample_count);
  }
  bool is_long = seconds >= YK_LEAST_CUT_SECONDS,
       is_unmeasured = samples < 2 && kernel->held_launches < YK_MOST_HELD_LAUNCHES;
  yk_operation *before =
      is_unmeasured || (is_long && !kernel->is_analysed) ? find_predecessor(job) : NULL;
  if (before) {
    kernel->held_launches += !before->holds_back;
    before->holds_back = true;
    return YK_WAIT;
  }
  if (is_long)
    weigh_parallelism(job, narrowed);
  if ((!is_long && !follows_cuts(job)) || job->engine->parallelism.independence > 0.6 ||
      !yk_node_has_footprints(node))
    return YK_GO_UNPLANNED;
  yk_launch launch = yk_launch_of(inferrer, node);
  job->stays_whole = !yk_infer_can_cut(&launch);
  return job->stays_whole ? YK_GO_UNPLANNED : YK_PLAN;
}

static yk_next_step choose_step(yk_job *job, const yk_inferrer *inferrer,
                                const yk_graph *narrowed) {
  const yk_graph *graph = job->source;
  if (cuts_all(job->engine)) {
    YK_EACH (node, graph->nodes) {
      yk_launch launch = {inferrer, node, yk_node_args(graph, node), .is_exact = true};
      if (yk_node_may_be_cut(node) && yk_node_has_footprints(node) && yk_infer_can_cut(&launch))
        return YK_PLAN;
    }
  }
  return job->able & (job->able - 1) && may_choose_cuts(job->engine) && graph->nodes.count == 1 &&
                 yk_node_may_be_cut(graph->nodes.items)
             ? weigh_cuts(job, inferrer, narrowed ? narrowed : graph)
             : YK_GO_UNPLANNED;
}

// A large buffer that is taken for written is no longer on the host, where other devices get it and
// its indices are measured.
static bool would_lose_copies(const yk_job *job) {
  const yk_node *node = job->source->nodes.items;
  if (!(job->able & (job->able - 1)) || !node->kernel || node->kernel->is_analysed ||
      job->engine->machine->contexts[__builtin_ctzll(job->able)]->shares_memory)
    return false;
  YK_EACH (arg, job->source->args)
    if (arg->kind == YOKE_ARG_BUFFER && arg->mode == YOKE_READ_WRITE &&
        yk_region_bytes(arg->region) >= YK_LEAST_SPARSE_BYTES)
      return true;
  return false;
}

static yoke_status narrow(const yk_job *job, yk_inferrer *inferrer, yk_graph **out_graph) {
  const yk_graph *graph = job->source;
  bool may_repeat = graph->is_of_stream && yk_node_has_footprints(graph->nodes.items);
  if (may_repeat && yk_repeat_recall(graph, out_graph))
    return YOKE_OK;
  YK_TRY(open_inferrer(job, inferrer) ? yk_infer_graph(inferrer, out_graph) : YK_OUT_OF_MEMORY());
  if (may_repeat)
    yk_repeat_remember(graph, *out_graph);
  return YOKE_OK;
}

yk_next_step yk_inference_begin(yk_job *job, yoke_status fit) {
  yk_engine *engine = job->engine;
  if (job->kind != YK_JOB_RUN || job->is_internal || !is_analysed(job->source) ||
      (fit != YOKE_OK && fit != YOKE_ERROR_MEMORY)) {
    yk_error_keep(&job->error, fit);
    return YK_GO_UNPLANNED;
  }
  if (fit != YOKE_OK)
    return YK_PLAN;
  bool is_needed = cuts_all(engine) || engine->inference.is_awaited || would_lose_copies(job);
  YK_EACH (kernel, job->source->kernels)
    if ((is_needed || engine->inference.is_useful) && !yk_kernel_request_analysis(*kernel) &&
        is_needed)
      return YK_WAIT;
  yk_inferrer inferrer = {job->source, job->values, .options = &engine->inference};
  yk_graph *narrowed = NULL;
  yoke_status status = narrow(job, &inferrer, &narrowed);
  yk_next_step step = status == YOKE_OK ? choose_step(job, &inferrer, narrowed) : YK_GO_UNPLANNED;
  if (step == YK_GO_UNPLANNED && narrowed && !yk_job_start_stage(job, narrowed))
    status = YK_OUT_OF_MEMORY();
  if (status != YOKE_OK)
    yk_error_keep(&job->error, status);
  else if (step == YK_GO_UNPLANNED)
    remark_on(job);
  yk_graph_release(narrowed);
  free((void *)inferrer.origins);
  return step;
}

// ---- Plans

static bool note_writer(yk_operation *operation, const yk_access *access) {
  access->data->writer = operation;
  return true;
}

// Gives each of the job's data an operation in flight that writes it, or NULL.
static void find_writers(const yk_job *job) {
  for (size_t i = 0; i < job->use_count; i++)
    if (job->uses[i].own)
      job->uses[i].own->writer = NULL;
  YK_LIST_EACH (operation, job->engine->operations.all, yk_operation, item)
    if (!operation->transfer.data && !operation->is_join)
      yk_operation_each_access(operation, YK_WRITES, note_writer);
}

static void find_written_slots(const yk_job *job, bool *is_written) {
  yk_inferrer inferrer = {job->source, .options = &job->engine->inference};
  YK_EACH (node, job->source->nodes) {
    yk_launch launch = {&inferrer, node, yk_node_args(job->source, node), .is_exact = true};
    bool is_known = yk_node_has_footprints(node) &&
                    yk_launch_footprint(&launch, node->kernel->representatives)->parameter_count ==
                        node->arg_count;
    for (size_t i = 0; i < node->arg_count; i++)
      if (launch.args[i].kind == YOKE_ARG_BUFFER && launch.args[i].mode != YOKE_READ)
        is_written[launch.args[i].slot] |= !is_known || launch.args[i].mode == YOKE_DISCARD ||
                                           yk_launch_use(&launch, i).write ||
                                           yk_launch_use(&launch, i).escape;
  }
}

// The job is first in its data's queues, so nothing else can start to write them while it is
// planned. Data that have changed since the last run would outdate each plan.
static bool find_fixed_bytes(const yk_job *job, yk_origin *origins) {
  YK_SCOPED_FREE bool *is_written = yk_allocate(job->use_count, sizeof *is_written);
  if (is_written)
    find_written_slots(job, is_written);
  find_writers(job);
  for (size_t i = 0; is_written && i < job->use_count; i++) {
    yk_data *data = job->uses[i].own;
    if (!data || is_written[i] || data->is_temporary || data->writer ||
        !yk_region_map_has(&data->valid, yk_range(0, data->size), &data->host))
      continue;
    origins[i].fixed_bytes = data->bytes;
    origins[i].id = data->id;
    origins[i].version = data->version;
    origins[i].has_changed = data->version > job->history->last_serial;
  }
  return is_written;
}

static bool meets_cut_data(const yk_job *job) {
  for (const yk_use *use = job->uses; use < job->uses + job->use_count; use++)
    if (use->own && use->own->is_cut && use->own->last_use > job->history->last_job)
      return true;
  return false;
}

// Launches that take turns on the same data gain only if all are cut. So each counts on the others
// to follow, unless one has shown that it will not.
static void weigh_data(const yk_job *job, yk_origin *origins) {
  const yk_history *history = job->history;
  for (size_t i = 0; i < job->use_count; i++) {
    const yk_data *data = job->uses[i].own;
    if (!data)
      continue;
    origins[i].device_wrote = history->runs && data->last_write >= history->last_job;
    origins[i].cut_weight = data->last_whole_use > history->last_job
                                ? origins[i].weight
                                : yk_origin_of(data, history->runs).weight;
  }
}

bool yk_inference_describe(const yk_job *job, yk_plan_request *request) {
  const yk_engine *engine = job->engine;
  const yk_starts *varying = &job->history->varying;
  request->inference = engine->inference;
  request->inference.cuts = cuts_all(engine)           ? YK_ALL_CUTS
                            : !may_choose_cuts(engine) ? YK_NO_CUTS
                            : job->kind == YK_JOB_PLAN ? YK_CUTS_AT_ONCE
                                                       : YK_CUTS_ONCE_BUILT;
  if (!is_analysed(job->source))
    return true;
  YK_EACH (kernel, job->source->kernels)
    request->work_seconds += (*kernel)->work_seconds;
  request->follows_cuts = meets_cut_data(job);
  weigh_data(job, request->origins);
  size_t *starts = yk_allocate(varying->count, sizeof *starts);
  if ((request->inference.varying = starts) && (request->inference.varying_count = varying->count))
    memcpy(starts, varying->items, varying->count * sizeof *starts);
  return starts && (!request->may_block || find_fixed_bytes(job, request->origins));
}

void yk_inference_adopt(yk_job *job) {
  yk_engine *engine = job->engine;
  const yk_rewrite *rewrite = &job->history->plan->rewrite;
  job->stays_whole = job->history->keeps_together || !rewrite->cuts.has_choice;
  job->meets_old_cuts = engine->last_awaiting_cuts > job->history->last_job;
  if (rewrite->awaited)
    engine->last_awaiting_cuts = job->serial;
  remark_on(job);
}

bool yk_inference_awaits_writer(const yk_job *job) {
  if (!is_analysed(job->source))
    return false;
  find_writers(job);
  for (size_t i = 0; i < job->use_count; i++) {
    yk_operation *writer = job->uses[i].own ? job->uses[i].own->writer : NULL;
    if (writer && writer->job->kind != YK_JOB_HOLD)
      return writer->holds_back = true;
  }
  return false;
}

bool yk_inference_holds(const yk_job *job) {
  yk_history *history = job->history;
  const yk_plan *plan = history->plan;
  if (plan->may_follow_cuts && meets_cut_data(job))
    return false;
  YK_EACH (measured, plan->rewrite.measures.used)
    if (job->uses[measured->slot].own->id != measured->id ||
        job->uses[measured->slot].own->version != measured->version)
      return false;
  if (yk_rewrite_holds(&plan->rewrite, job->source, job->values))
    return true;
  if (plan->planning_seconds > YK_PLANNING_SHARE * plan->schedule.makespan)
    yk_rewrite_find_changes(&plan->rewrite, job->source, job->values, &history->varying);
  return false;
}
