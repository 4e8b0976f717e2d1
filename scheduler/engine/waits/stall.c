#include "scheduler/engine/waits/waits.h"

#include <inttypes.h>

// Each of these gives the stall, and describes it as this thread's message.
#define STALL(kind, serial, ...) (yoke_fail(YOKE_PENDING, __VA_ARGS__), (yk_stall){kind, serial})

static yk_stall describe(const yk_operation *operation) {
  const yk_job *job = operation->job;
  const yk_node *node = yk_operation_node(operation);
  const yk_arg *arg = yk_node_args(job->graph, node);
  yk_name device = yk_device_name(job->engine->machine, operation->device);
  if (operation->transfer.data)
    return STALL(YK_STALL_WORK, operation->serial, "a transfer of %s on %s",
                 operation->transfer.data->name, device.text);
  if (node->kind == YK_NODE_HOLD && arg)
    return STALL(YK_STALL_APPLICATION, operation->serial,
                 "the host's hold on %s of %s, which yoke_host_release ends",
                 yk_region_describe(arg->region).text, job->uses[0].own->name);
  yk_name name = yk_node_describe(job->graph, operation->node);
  if (node->kind == YK_NODE_ASYNC)
    return STALL(YK_STALL_FUNCTION, operation->serial,
                 "the task of %s in run %" PRIu64 ", which yoke_task_finish ends", name.text,
                 job->run);
  if (node->kind == YK_NODE_HOST)
    return STALL(YK_STALL_FUNCTION, operation->serial, "the host function of %s in run %" PRIu64,
                 name.text, job->run);
  return STALL(YK_STALL_WORK, operation->serial, "%s in run %" PRIu64 ", on %s", name.text,
               yk_job_run_of(job, operation->node), device.text);
}

static bool is_with_application(const yk_operation *operation) {
  return operation->state == YK_OPERATION_WORKING && !operation->transfer.data &&
         !yk_node_is_builtin(yk_operation_node(operation));
}

// Of two causes, the one that yoke cannot end by itself, and then the older.
static const yk_operation *worse(const yk_operation *a, const yk_operation *b) {
  if (!a || !b)
    return a ? a : b;
  if (is_with_application(a) != is_with_application(b))
    return is_with_application(a) ? a : b;
  return a->serial < b->serial ? a : b;
}

// What the job's operations wait for, or those that use a full device's memory. Edges lead from
// older operations to newer ones.
static const yk_operation *find_cause(const yk_job *job, bool needs_room) {
  const yk_engine *engine = job->engine;
  const yk_operation *found = NULL;
  YK_LIST_EACH (operation, engine->operations.all, yk_operation, item) {
    const yk_operation *cause = worse(operation->cause, operation);
    operation->cause = NULL;
    YK_EACH (edge, operation->successors)
      edge->operation->cause = worse(edge->operation->cause, cause);
    if (operation->job == job || (needs_room && operation->device != YK_ON_HOST &&
                                  engine->memory->pools[operation->device].is_short))
      found = worse(found, cause);
  }
  return found;
}

// The job that waits for an event, and that a postponed one follows. Followers are newer.
static const yk_job *find_gated(const yk_job *job) {
  const yk_job *found = job;
  YK_LIST_EACH (other, job->engine->jobs.all, yk_job, item) {
    const yk_job *gated = other->is_gated ? other : other->gated_leader;
    other->gated_leader = NULL;
    YK_EACH (follower, other->followers)
      (*follower)->gated_leader = gated ? gated : (*follower)->gated_leader;
    found = other == job && gated ? gated : found;
  }
  return found;
}

static const yk_job *first_in_line(const yk_job *job) {
  for (const yk_use *use = job->uses; job->blocked && use < job->uses + job->use_count; use++)
    if (use->own && use->item.previous)
      return YK_CONTAINER(use->own->queue.first, yk_use, item)->job;
  return job;
}

// The oldest job that a marker is waiting for. Those of earlier markers come before it in the list.
static const yk_job *first_marked(const yk_job *job) {
  const yk_job *found = job;
  for (const yk_item *item = job->item.previous; item; item = item->previous) {
    const yk_job *other = YK_CONTAINER((yk_item *)item, yk_job, item);
    if (other->marker == job)
      found = other;
    job = other->marker == job && other->kind == YK_JOB_MARKER ? other : job;
  }
  return found;
}

static const yk_job *first_leader(const yk_job *job) {
  YK_EACH (leader, job->leaders)
    if (!(*leader)->has_result)
      return *leader;
  return job;
}

static yk_stall find_stall(const yk_job *job) {
  for (const yk_job *marker = NULL;
       job != marker && job->phase == YK_JOB_POSTPONED && job->kind == YK_JOB_MARKER;)
    job = first_leader(first_marked(marker = job));
  if (job->phase == YK_JOB_ENDED)
    return STALL(YK_STALL_FUNCTION, job->serial, "its callback");
  if (job->phase == YK_JOB_POSTPONED && (job = find_gated(job))->is_gated)
    return STALL(YK_STALL_APPLICATION, job->serial, "wait event %zu of run %" PRIu64,
                 (size_t)job->events.pending, job->run);
  for (const yk_job *ahead; (ahead = first_in_line(job)) != job;)
    job = ahead;
  YK_EACH (kernel, job->graph->kernels)
    if (job->phase == YK_JOB_WAITING && (*kernel)->unbuilt)
      return STALL(YK_STALL_WORK, job->serial, "the build of kernel '%s'", (*kernel)->name);
  const yk_operation *cause =
      find_cause(job, job->phase == YK_JOB_RUNNING && job->agenda == &job->engine->jobs.deferred);
  if (cause)
    return describe(cause);
  return STALL(YK_STALL_WORK, job->serial, "the %s of run %" PRIu64,
               job->phase == YK_JOB_PLANNING ? "planning" : "turn", job->run);
}

static void answer(yk_task *task) {
  yk_job *job = YK_CONTAINER(task, yk_job, inquiry.task);
  uint64_t start = uv_hrtime();
  yk_stall stall = find_stall(job);
  uint64_t now = uv_hrtime();
  yk_lock(yk_job_monitor(job));
  job->inquiry.stall = stall;
  yk_error_clear(&job->inquiry.text);
  yk_error_keep(&job->inquiry.text, YOKE_PENDING);
  job->inquiry.expiry = now + YK_MAX(YK_REST_PER_COST * (now - start), YK_STALL_PERIOD / 2);
  job->inquiry.is_open = false;
  yk_wake_all(yk_job_monitor(job));
  yk_unlock(yk_job_monitor(job));
  yk_job_release(job);
}

yk_stall yk_stall_of(yk_job *job, uint64_t deadline) {
  yk_lock(yk_job_monitor(job));
  if (!job->inquiry.is_open && uv_hrtime() > job->inquiry.expiry) {
    job->inquiry.is_open = true;
    yk_retain(&job->refcount);
    yk_post(job->engine->loop, &job->inquiry.task, answer);
  }
  while (job->inquiry.is_open && yk_wait(yk_job_monitor(job), deadline)) {
  }
  yk_stall stall = job->inquiry.stall;
  yoke_fail(YOKE_PENDING, "%s",
            job->inquiry.text.message ? job->inquiry.text.message : "the scheduler");
  yk_unlock(yk_job_monitor(job));
  return stall;
}

uint64_t yk_stall_length(yk_job *job, yk_stall_watch *watch) {
  yk_stall stall = yk_stall_of(job, YK_NEVER);
  uint64_t now = uv_hrtime();
  if (!watch->since || stall.kind != watch->stall.kind || stall.serial != watch->stall.serial)
    *watch = (yk_stall_watch){stall, now};
  return now - watch->since;
}

static void log_oldest(yk_task *task) {
  yk_engine *engine = (yk_engine *)((char *)task - offsetof(yk_engine, inquiry));
  engine->is_inquiring = false;
  if (!engine->jobs.all.first)
    return;
  yk_stall stall = find_stall(YK_CONTAINER(engine->jobs.all.first, yk_job, item));
  yk_log_write(engine->machine->log, stall.kind == YK_STALL_WORK ? YOKE_LOG_INFO : YOKE_LOG_WARNING,
               "the runtime's last release is still waiting for %s", yoke_last_error());
}

void yk_stall_log_oldest(yk_engine *engine) {
  if (!atomic_exchange(&engine->is_inquiring, true))
    yk_post(engine->loop, &engine->inquiry, log_oldest);
}
