// Jobs that a stream's launches join one by one. Such a job is submitted with its first launch, and
// stays *open* until its last has come or the engine has anything else to do. Nothing changes in
// the engine meanwhile, so what held for the first launch holds when the job is admitted.
#include "scheduler/engine/short_way.h"

_Static_assert(YK_COALESCED_NODES <= YK_INLINE_NODES, "a job has room for its nodes' states");

yk_job *yk_job_create_coalesced(yk_engine *engine, const yk_coalescence *launches, yk_job *marker) {
  yk_graph *declared = yk_graph_create_prefix(launches->declared),
           *narrowed = yk_graph_create_prefix(launches->narrowed);
  yk_job *job = NULL;
  yk_job_description description = {YK_JOB_RUN, declared, NULL, launches->slot_count,
                                    .marker = marker};
  if (declared && narrowed && yk_job_create(engine, &description, &job) == YOKE_OK) {
    yk_job_start_stage(job, narrowed); // With no nodes it needs no memory.
    job->is_coalesced = true;
    job->able = launches->able;
    job->kept_device = (uint8_t)launches->device;
  }
  yk_graph_release(declared);
  yk_graph_release(narrowed);
  return job;
}

bool yk_job_is_open(const yk_job *job) {
  return job->engine->open_job == job;
}

// Launches that are submitted alone are refused or cancelled alone. So they share a job only if it
// has nothing to wait for but work that the devices have been sent.
static bool may_open(const yk_job *job) {
  const yk_engine *engine = job->engine;
  return !engine->waiters && !yk_turn_needs_news(engine) &&
         engine->operations.count == engine->operations.sent &&
         !(job->marker->sequence && yk_sequence_is_spread(job->marker->sequence));
}

static bool is_clear(const yk_data *data) {
  return !data->queue.first && !data->postponed_jobs && !data->refusals.count &&
         !data->is_withdrawn;
}

static bool are_clear(const yk_node *node, const yk_arg *args, const void *const *given) {
  for (size_t i = 0; i < node->arg_count; i++)
    if (args[i].kind == YOKE_ARG_BUFFER && !is_clear(given[i]))
      return false;
  return true;
}

static bool open_job(yk_job *job) {
  yk_engine *engine = job->engine;
  if (!may_open(job) || !yk_job_submit_open(job))
    return false;
  job->opened = uv_hrtime();
  engine->open_job = job;
  yk_dispatcher_remind(engine->machine->dispatchers[job->kept_device]);
  return true;
}

static void add_launch(yk_job *job, const yk_node *node, const yk_arg *args,
                       const void *const *given) {
  for (size_t i = 0; i < node->arg_count; i++) {
    yk_use *use = &job->uses[args[i].slot];
    if (args[i].kind == YOKE_ARG_VALUE)
      memcpy(job->source->bytes.items + args[i].start, given[i], args[i].size);
    else if (args[i].kind == YOKE_ARG_BUFFER && !use->own)
      yk_retain(&(use->own = use->data = (yk_data *)given[i])->refcount);
  }
  job->undone_nodes = job->graph->nodes.count = ++job->source->nodes.count;
}

// The loop has news if another thread has submitted a job, which must come first.
bool yk_job_join(yk_job *job, const void *const *given) {
  yk_engine *engine = job->engine;
  if (!yk_visit_begin(engine))
    return false;
  bool may_join =
      !engine->loop->has_news && (job->serial ? yk_job_is_open(job) : !engine->open_job);
  const yk_node *node = may_join ? job->source->nodes.items + job->source->nodes.count : NULL;
  const yk_arg *args = may_join ? yk_node_args(job->source, node) : NULL;
  bool has_joined = may_join && are_clear(node, args, given) && (job->serial || open_job(job));
  if (has_joined)
    add_launch(job, node, args, given);
  if (has_joined && job->source->nodes.count == job->source->whole->nodes.count)
    yk_visit_end(engine);
  else
    yk_visit_abandon(engine);
  return has_joined;
}
