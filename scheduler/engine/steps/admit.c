#include "scheduler/engine/steps/steps.h"

// A mark's serial is a job's. The last writer, if any, comes first and has this as its place; the
// readers since then follow.
static char writer_tag;

typedef struct footprint {
  yk_job *job;
  bool writes;
} footprint;

static yk_key key_of(uint64_t serial) {
  return yk_key_of(&serial, sizeof serial);
}

// NULL once the job has been let in.
static yk_job *postponed_job(const yk_engine *engine, const yk_mark *mark) {
  const yk_table_value *found = yk_table_find(&engine->jobs.postponed, key_of(mark->serial));
  return found ? found->pointer : NULL;
}

static bool follow_marks(void *context, yoke_region piece, yk_marks *marks) {
  (void)piece;
  const footprint *self = context;
  for (size_t i = 0; i < marks->count && (self->writes || marks->items[i].place); i++) {
    yk_job *before = postponed_job(self->job->engine, &marks->items[i]);
    size_t count = before ? before->followers.count : 0;
    if (!before || (count && before->followers.items[count - 1] == self->job))
      continue;
    if (!YK_PUSH(before->followers, self->job))
      return false;
    self->job->awaited++;
  }
  return true;
}

static bool follow_access(void *job, yk_data *data, const yk_arg *arg) {
  return !data->postponed.size || yk_region_map_visit(&data->postponed, arg->region, follow_marks,
                                                      &(footprint){job, arg->mode != YOKE_READ});
}

static bool add_mark(void *context, yoke_region piece, yk_marks *marks) {
  (void)piece;
  const footprint *self = context;
  if (self->writes) {
    marks->count = 0;
  } else if (marks->count && marks->items[marks->count - 1].serial == self->job->serial) {
    return true;
  } else if (marks->count == marks->capacity) {
    size_t kept = 0;
    YK_EACH (mark, *marks)
      if (postponed_job(self->job->engine, mark))
        marks->items[kept++] = *mark;
    marks->count = kept;
    if (!YK_RESERVE(*marks, 2 * kept))
      return false;
  }
  return YK_PUSH(*marks, (yk_mark){self->writes ? &writer_tag : NULL, NULL, self->job->serial});
}

static bool mark_access(void *job, yk_data *data, const yk_arg *arg) {
  return (data->postponed.size || yk_region_map_init(&data->postponed, data->size, NULL)) &&
         yk_region_map_update(&data->postponed, arg->region, add_mark,
                              &(footprint){job, arg->mode != YOKE_READ});
}

static void postpone(yk_job *job) {
  yk_engine *engine = job->engine;
  job->phase = YK_JOB_POSTPONED;
  job->postponed_uses = job->use_count;
  for (size_t i = 0; i < job->use_count; i++)
    if (job->uses[i].own)
      job->uses[i].own->postponed_jobs++;
  yk_depend_on(engine,
               yk_table_set(&engine->jobs.postponed, key_of(job->serial), (yk_table_value){job}) &&
                   yk_job_each_footprint(job, YK_ANY_MODE, mark_access, job));
}

void yk_admission_begin(yk_job *job) {
  yk_engine *engine = job->engine;
  if (engine->jobs.postponed.count && job->kind != YK_JOB_PLAN)
    yk_depend_on(engine, yk_job_each_footprint(job, YK_ANY_MODE, follow_access, job));
  yk_list_append(&engine->jobs.all, &job->item);
  if (job->awaited) {
    postpone(job);
  } else {
    yk_job_join_queues(job);
    yk_job_wake(job);
  }
}

bool yk_admission_continue(yk_job *job) {
  yk_engine *engine = job->engine;
  if (job->awaited)
    return false;
  job->phase = YK_JOB_WAITING;
  yk_table_remove(&engine->jobs.postponed, key_of(job->serial));
  yk_list_remove(&engine->jobs.all, &job->item);
  yk_list_append(&engine->jobs.all, &job->item);
  yk_job_join_queues(job);
  YK_EACH (follower, job->followers)
    if (--(*follower)->awaited == 0)
      yk_job_wake(*follower);
  job->followers.count = 0;
  return true;
}

void yk_admission_end(yk_job *job) {
  for (size_t i = 0; i < job->postponed_uses; i++) {
    yk_data *data = job->uses[i].own;
    if (data && --data->postponed_jobs == 0)
      yk_region_map_destroy(&data->postponed);
  }
}
