#include "scheduler/engine/stream/stream.h"

static yoke_status create(yk_engine *engine, yk_job **out_marker) {
  yk_job_description marker = {YK_JOB_MARKER, .graph = yk_graph_create_compact(0, false, 0)};
  yoke_status status =
      marker.graph ? yk_job_create(engine, &marker, out_marker) : YK_OUT_OF_MEMORY();
  yk_graph_release(marker.graph);
  return status;
}

yoke_status yk_marker_create(yk_engine *engine, yk_job **out_marker) {
  YK_TRY(create(engine, out_marker));
  yk_job *marker = *out_marker;
  if ((marker->shapes = yk_shapes_create()) &&
      (engine->machine->count == 1 || engine->options->policy != YOKE_POLICY_AUTO ||
       (marker->sequence = yk_sequence_create(engine))))
    return YOKE_OK;
  yk_shapes_release(marker->shapes);
  yk_job_release(marker);
  return YK_OUT_OF_MEMORY();
}

yoke_status yk_marker_close(yk_job *marker, const yoke_run_options *options, yk_job **out_next) {
  yk_job *next = NULL;
  yoke_status status = create(marker->engine, &next);
  if (status == YOKE_OK)
    status = yk_events_take(&marker->events, options);
  if (status != YOKE_OK) {
    yk_events_clear(&marker->events);
    yk_job_release(next);
    return status;
  }
  marker->options = *options;
  marker->marker = *out_next = next;
  next->shapes = yk_shapes_retain(marker->shapes);
  next->sequence = marker->sequence ? yk_sequence_retain(marker->sequence) : NULL;
  return YOKE_OK;
}

static bool matters(yk_refusal *refusal) {
  return refusal->told_after == UINT64_MAX && yk_is_shared(&refusal->refcount);
}

// A full list first loses those that have been told, or that nothing else knows of any more.
static void keep_untold(yk_job *marker, yk_refusal *refusal) {
  if (!refusal)
    return;
  size_t kept = marker->untold.count;
  if (kept == marker->untold.capacity) {
    kept = 0;
    YK_EACH (other, marker->untold) {
      if (matters(*other))
        marker->untold.items[kept++] = *other;
      else
        yk_refusal_release(*other);
    }
    marker->untold.count = kept;
    if (!yk_depend_on(marker->engine, YK_RESERVE(marker->untold, 2 * kept + 1)))
      return;
  }
  yk_retain(&refusal->refcount);
  marker->untold.items[marker->untold.count++] = refusal;
}

// A full list first loses those that have succeeded.
yoke_status yk_marker_follow(yk_job *marker, yk_job *leader) {
  size_t kept = marker->leaders.count;
  if (kept == marker->leaders.capacity) {
    kept = 0;
    YK_EACH (other, marker->leaders) {
      if (!(*other)->is_reported || (*other)->result.status)
        marker->leaders.items[kept++] = *other;
      else
        yk_job_release(*other);
    }
    marker->leaders.count = kept;
    if (!YK_RESERVE(marker->leaders, 2 * kept + 1))
      return YK_OUT_OF_MEMORY();
  }
  marker->leaders.items[marker->leaders.count++] = yk_job_retain(leader);
  return YOKE_OK;
}

static void take_failure(yk_job *marker, const yk_job *job) {
  if (job->has_failed && (!marker->error.status || job->serial < marker->first_failure)) {
    yk_error_replace(&marker->error, yk_error_raise(&job->result));
    marker->first_failure = job->serial;
  }
}

static void take_result(yk_job *marker, const yk_job *leader) {
  take_failure(marker, leader);
  marker->earliest = YK_MAX(marker->earliest, leader->earliest);
}

static void stop_waiting(yk_job *marker) {
  if (--marker->awaited == 0 && marker->phase == YK_JOB_POSTPONED)
    yk_job_wake(marker);
}

void yk_marker_admit(yk_job *marker) {
  YK_EACH (leader, marker->leaders) {
    if ((*leader)->has_result)
      take_result(marker, *leader);
    else
      marker->awaited += yk_depend_on(marker->engine, YK_PUSH((*leader)->watchers, marker));
  }
}

void yk_marker_time(yk_job *marker, yk_times times) {
  marker->started = marker->started ? YK_MIN(marker->started, times.started) : times.started;
  marker->ended = YK_MAX(marker->ended, times.ended);
}

yoke_status yk_marker_times(const yk_job *marker, uint64_t *out_start, uint64_t *out_end) {
  if (marker->kind != YK_JOB_MARKER)
    return YK_FAIL(YOKE_ERROR_INVALID, "only a marker has times");
  *out_start = marker->started;
  *out_end = marker->ended;
  return YOKE_OK;
}

void yk_marker_hear(yk_job *job) {
  YK_EACH (watcher, job->watchers) {
    take_result(*watcher, job);
    stop_waiting(*watcher);
  }
  yk_job *marker = job->marker;
  if (!marker)
    return;
  job->marker = NULL;
  marker->earliest = YK_MAX(marker->earliest, job->earliest);
  if (job->epoch)
    yk_sequence_time_iteration(marker->sequence, job);
  if (job->kind == YK_JOB_MARKER && job->refusal) {
    marker->inherited = job->inherited;
    memset(&job->inherited, 0, sizeof job->inherited);
    YK_EACH (refusal, job->untold)
      if (matters(*refusal))
        keep_untold(marker, *refusal);
  } else if (job->kind == YK_JOB_RUN && job->result.status) {
    keep_untold(marker, job->refusal);
    keep_untold(marker, job->unmet);
    take_failure(marker, job);
  }
  stop_waiting(marker);
}

static void move_error(yk_error *to, yk_error *from) {
  if (!from->status)
    return;
  yk_error_clear(to);
  *to = *from;
  *from = (yk_error){0};
}

// Like a refusal, an earlier marker's failure concerns this one unless the application was told of
// it before it asked. A marker tells of all before it. One that can no longer tell hands its
// failure to the next, so that the list stays short.
static void review_inherited(yk_job *marker) {
  size_t count = marker->inherited.count, told = count;
  yk_refusal **items = marker->inherited.items;
  while (told && items[told - 1]->told_after >= marker->serial)
    told--;
  marker->inherited.count = 0;
  for (size_t i = 0; i < count; i++) {
    if (i >= told && (yk_is_shared(&items[i]->refcount) || items[i]->told_after != UINT64_MAX)) {
      items[marker->inherited.count++] = items[i];
      continue;
    }
    if (i >= told)
      move_error(i + 1 < count ? &items[i + 1]->cause : &marker->error, &items[i]->cause);
    yk_refusal_release(items[i]);
  }
}

static void settle_times(yk_job *marker) {
  bool is_timed = marker->ended;
  if (!is_timed)
    marker->started = marker->ended = marker->engine->now;
  uint64_t delay = YK_MAX(marker->earliest, marker->started) - marker->started;
  marker->started += delay;
  marker->ended += delay;
  marker->earliest = is_timed ? marker->ended : marker->earliest;
}

void yk_marker_conclude(yk_job *marker) {
  yk_sequence_release(marker->sequence);
  yk_shapes_release(marker->shapes);
  while (marker->leaders.count)
    yk_job_release(marker->leaders.items[--marker->leaders.count]);
  settle_times(marker);
  review_inherited(marker);
  const yk_error *earlier = NULL;
  YK_EACH (refusal, marker->inherited)
    earlier = earlier || !(*refusal)->cause.status ? earlier : &(*refusal)->cause;
  if ((!earlier && !marker->error.status) ||
      !yk_depend_on(marker->engine, YK_RESERVE(marker->inherited, marker->inherited.count + 1) &&
                                        (marker->refusal = calloc(1, sizeof *marker->refusal))))
    return;
  marker->refusal->told_after = UINT64_MAX;
  yk_error_keep(&marker->refusal->cause, yk_error_raise(&marker->error));
  yk_retain(&marker->refusal->refcount);
  marker->inherited.items[marker->inherited.count++] = marker->refusal;
  if (earlier)
    yk_error_replace(&marker->error, yk_error_raise(earlier));
}
