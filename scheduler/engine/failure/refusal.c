#include "scheduler/engine/failure/failure.h"

#include <stdlib.h>

enum {
  LEAST_SWEPT = 16
};

typedef struct screening {
  yk_job *job;
  yk_data *data;
  yk_refusal *found;
} screening;

static yk_refusal *retained(yk_refusal *refusal) {
  yk_retain(&refusal->refcount);
  return refusal;
}

void yk_refuse(yk_job *job) {
  if (job->is_refused)
    return;
  job->is_refused = job->engine->has_refused = true;
  job->is_screened = false;
  if (job->kind != YK_JOB_RUN ||
      !yk_depend_on(job->engine, (job->refusal = calloc(1, sizeof *job->refusal))))
    return;
  job->refusal->serial = job->serial;
  job->refusal->told_after = UINT64_MAX;
  yk_error_keep(&job->refusal->cause,
                yk_error_raise(job->unmet ? &job->unmet->cause : &job->error));
  if (!job->unmet && !job->is_cancelled)
    yk_log_write(job->engine->machine->log, YOKE_LOG_WARNING, "a run was refused: %s",
                 yk_error_message(&job->error));
}

void yk_refuse_whole(yk_job *job) {
  if (!job->is_refused)
    job->cursor = job->graph->nodes.count;
  yk_refuse(job);
}

static void tell(yk_refusal *refusal) {
  uint64_t never = UINT64_MAX;
  if (refusal)
    atomic_compare_exchange_strong(&refusal->told_after, &never, yk_latest_job_serial);
}

void yk_job_tell(const yk_job *job) {
  tell(job->refusal);
  tell(job->unmet);
  YK_EACH (refusal, job->untold)
    tell(*refusal);
}

static bool concerns(const yk_refusal *refusal, const yk_job *job) {
  return refusal->serial < job->serial && job->serial <= refusal->told_after;
}

// Forgets the data's marks once no job can meet them. Returns whether this job may.
static bool review(yk_data *data, const yk_job *job) {
  bool is_needed = data->postponed_jobs;
  YK_EACH (refusal, data->refusals) {
    if (concerns(*refusal, job))
      return true;
    is_needed |= (*refusal)->told_after >= job->serial;
  }
  if (!is_needed)
    yk_data_forget_refusals(data);
  return false;
}

static bool find_concern(void *context, yoke_region piece, yk_marks *marks) {
  screening *self = context;
  yk_job *job = self->job;
  YK_EACH (mark, *marks)
    if (!self->found && concerns(mark->owner, job)) {
      self->found = mark->owner;
      yoke_fail(YOKE_ERROR_DATA_LOST,
                "%s of %s were not written, since an earlier run changed nothing: %s",
                yk_region_describe(piece).text, self->data->name,
                yk_error_message(&self->found->cause));
    }
  return true;
}

// The job keeps what it takes off, in case it does not get to write after all.
static bool overwrite(void *context, yoke_region piece, yk_marks *marks) {
  (void)piece;
  yk_job *job = ((screening *)context)->job;
  size_t kept = 0;
  YK_EACH (mark, *marks) {
    yk_refusal *refusal = mark->owner;
    if (refusal->serial >= job->serial) {
      marks->items[kept++] = *mark;
    } else if (concerns(refusal, job) && refusal->overwriter != job->serial &&
               yk_depend_on(job->engine, YK_PUSH(job->overwritten, refusal))) {
      retained(refusal)->overwriter = job->serial;
    }
  }
  marks->count = kept;
  return true;
}

static bool screen_access(void *context, yk_data *data, const yk_arg *arg) {
  screening *self = context;
  self->data = data;
  if (!data->refusals.count || self->found)
    return true;
  return arg->mode == YOKE_DISCARD
             ? yk_region_map_update(&data->unwritten, arg->region, overwrite, self)
             : yk_region_map_visit(&data->unwritten, arg->region, find_concern, self);
}

// A job that has written already loses only this node and its dependants. A write-back goes on.
static void screen_node(yk_job *job, const yk_graph *graph, yoke_node node) {
  screening self = {.job = job};
  const yk_node *own = &graph->nodes.items[node];
  yk_depend_on(job->engine, yk_job_each_access(job, graph, own, YK_READS, screen_access, &self) &&
                                yk_job_each_access(job, graph, own, YK_MODE(YOKE_DISCARD),
                                                   screen_access, &self));
  if (!self.found)
    return;
  if (!job->unmet)
    job->unmet = retained(self.found);
  if (job->has_written) {
    yk_error_replace(&job->last_refusal, YOKE_ERROR_DATA_LOST);
    yk_depend_on(job->engine, yk_job_add_refusers(job, node, UINT64_MAX));
    return;
  }
  if (job->kind == YK_JOB_RUN)
    yoke_fail(YOKE_ERROR_DATA_LOST, "%s: %s", yk_node_describe(graph, node).text,
              yoke_last_error());
  yk_error_keep(&job->error, YOKE_ERROR_DATA_LOST);
  if (job->kind != YK_JOB_WRITE_BACK)
    yk_refuse(job);
}

static bool note_marked(void *unused, yoke_region piece, yk_marks *marks) {
  (void)unused, (void)piece;
  YK_EACH (mark, *marks)
    ((yk_refusal *)mark->owner)->is_marked = true;
  return true;
}

// Lets go of the refusals that no mark names any more.
static bool sweep(yk_data *data) {
  YK_EACH (refusal, data->refusals)
    (*refusal)->is_marked = false;
  if (!yk_region_map_visit(&data->unwritten, yk_range(0, data->size), note_marked, NULL))
    return false;
  size_t kept = 0;
  YK_EACH (refusal, data->refusals) {
    if ((*refusal)->is_marked)
      data->refusals.items[kept++] = *refusal;
    else
      yk_refusal_release(*refusal);
  }
  data->refusals.count = kept;
  return YK_RESERVE(data->refusals, 2 * kept + LEAST_SWEPT);
}

static void screen_nodes(yk_job *job) {
  bool is_concerned = false;
  for (const yk_use *use = job->uses; use < job->uses + job->use_count; use++)
    is_concerned |= use->own && use->own->refusals.count && review(use->own, job);
  const yk_graph *graph = job->has_written ? job->graph : job->source;
  for (yoke_node node = 0; is_concerned && !job->is_refused && node < graph->nodes.count; node++)
    if (!job->has_written || job->node_states[node] == YK_NODE_UNISSUED)
      screen_node(job, graph, node);
  for (const yk_use *use = job->uses; use < job->uses + job->use_count; use++)
    if (job->overwritten.count && use->own && use->own->refusals.count)
      yk_depend_on(job->engine, sweep(use->own));
}

// A later refusal stands for an earlier one of the same cause, so that lists stay short.
static bool add_mark(void *context, yoke_region piece, yk_marks *marks) {
  (void)piece;
  const screening *self = context;
  size_t kept = 0;
  YK_EACH (mark, *marks) {
    const yk_refusal *other = mark->owner;
    if (other->serial > self->found->serial ||
        (other->told_after >= self->job->serial &&
         strcmp(yk_error_message(&other->cause), yk_error_message(&self->found->cause)) != 0))
      marks->items[kept++] = *mark;
  }
  marks->count = kept;
  return YK_PUSH(*marks, (yk_mark){.owner = self->found});
}

static bool mark_access(void *context, yk_data *data, const yk_arg *arg) {
  const screening *self = context;
  size_t count = data->refusals.count;
  if (!count || data->refusals.items[count - 1] != self->found) {
    if ((!data->unwritten.size && !yk_region_map_init(&data->unwritten, data->size, NULL)) ||
        (count == data->refusals.capacity && !sweep(data)))
      return false;
    data->refusals.items[data->refusals.count++] = retained(self->found);
  }
  return yk_region_map_update(&data->unwritten, arg->region, add_mark, context);
}

static void mark_outputs(yk_job *job, yk_refusal *refusal) {
  screening self = {.job = job, .found = refusal};
  yk_depend_on(job->engine, yk_job_each_footprint(job, YK_WRITES, mark_access, &self));
}

void yk_refusals_screen(yk_job *job) {
  // A recoverable run between its stages has nodes to come.
  if (job->is_screened || (!job->is_refused && job->cursor == job->graph->nodes.count))
    return;
  if (!job->is_refused && !job->is_cancelled && job->engine->has_refused)
    screen_nodes(job);
  job->is_screened = true;
  if (!job->refusal || job->has_marked)
    return;
  job->has_marked = true;
  YK_EACH (earlier, job->overwritten)
    mark_outputs(job, *earlier);
  mark_outputs(job, job->refusal);
}
