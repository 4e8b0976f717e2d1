// Takes a job from its submission to its end.
#include "scheduler/engine/steps/steps.h"

// A run that has yet to write is refused instead, so that it loses nothing. Whatever was issued
// behind it has to be issued again.
static void cancel(yk_job *job) {
  if (job->is_coalesced && job->has_written) // Its launches count as sent together.
    return;
  job->is_cancelled = true;
  if (job->phase != YK_JOB_ENDED && !job->is_refused && !job->has_written &&
      yk_job_writes(job, NULL)) {
    yk_error_keep(&job->error, yk_job_cancellation());
    yk_refuse(job);
    job->engine->needs_rewind |= job->open_operations > 0;
  }
  yk_job_wake(job);
}

static void open_gate(yk_task *task) {
  yk_job *job = YK_CONTAINER(task, yk_job, task);
  job->is_gated = false;
  job->awaited--;
  if (job->is_interrupted)
    cancel(job);
  yk_error_keep(&job->error, yk_error_take(&job->gate_error));
  yk_job_wake(job);
}

void yk_job_admit(yk_job *job) {
  yk_engine *engine = job->engine;
  yk_open_job_admit(engine);
  engine->jobs.serial = job->serial;
  job->run = job->is_internal ? 0 : engine->jobs.run_count + 1;
  engine->jobs.run_count += job->is_coalesced ? job->source->nodes.count : !job->is_internal;
  for (size_t i = 0; i < job->use_count; i++) {
    yk_data *data = job->uses[i].data;
    if (data && data->is_withdrawn)
      yk_error_keep(&job->error, yk_data_check_present(data));
    else if (data && job->kind == YK_JOB_WRITE_BACK)
      data->is_withdrawn = true;
  }
  YK_EACH (kernel, job->graph->kernels)
    yk_kernel_request(*kernel);
  for (size_t i = 0; job->kind == YK_JOB_MARKER && i < engine->machine->count; i++)
    engine->devices[i].queues[YK_QUEUE_COMPUTE].awaitable = job->serial;
  if (job->kind == YK_JOB_MARKER)
    yk_marker_admit(job);
  engine->jobs.calling_back += yk_job_calls_back(job);
  if (job->marker)
    job->marker->awaited++;
  if (job->marker && job->marker->sequence)
    yk_sequence_observe(job->marker->sequence, job);
  job->awaited += job->is_gated = job->events.awaited.count > 0;
  if (job->is_gated)
    yk_gate_watch(job, open_gate);
  yk_admission_begin(job);
}

void yk_open_job_admit(yk_engine *engine) {
  yk_job *job = engine->open_job;
  if (!job)
    return;
  engine->open_job = NULL;
  yk_job_admit(job);
}

void yk_job_stop(yk_job *job) {
  if (job->hold) {
    job->engine->operations.holds--;
    yk_host_end(job->hold);
    return;
  }
  for (yk_job *marker = job; marker && marker->kind == YK_JOB_MARKER && !marker->has_result;) {
    yk_job *earlier = NULL;
    YK_LIST_EACH (other, job->engine->jobs.all, yk_job, item) {
      if (other->marker == marker && other->kind == YK_JOB_RUN)
        cancel(other);
      earlier = other->marker == marker && other->kind == YK_JOB_MARKER ? other : earlier;
    }
    marker = earlier;
  }
  cancel(job);
}

// The graph and the buffers are let go of first, so that whoever is woken can change them in place.
static void end(yk_job *job) {
  yk_engine *engine = job->engine;
  yk_job_leave_queues(job);
  if (job->agenda)
    yk_list_remove(job->agenda, &job->agenda_item);
  job->phase = YK_JOB_ENDED;
  yk_list_remove(&engine->jobs.all, &job->item);
  if (job->counts_in_history)
    yk_planning_end(job);
  for (const yk_use *use = job->uses; use < job->uses + job->use_count; use++)
    if (use->own && use->own->last_write >= job->serial)
      use->own->last_end = engine->now;
  yk_admission_end(job);
  if (job->kind == YK_JOB_WRITE_BACK) {
    yk_data_drop_views(job->uses[0].own);
    yk_wraps_remove(job->uses[0].own);
  }
  yk_recovery_destroy(job->recovery);
  yk_job_unbind(job);
  engine->jobs.ended++;
  if (job->kind == YK_JOB_MARKER)
    yk_marker_conclude(job);
  yk_job_report(job, yk_error_raise(&job->error));
  yk_job_release(job);
}

// No job ends while anything is in flight, since the scheduler no longer knows who uses what
// memory.
static void abandon(yk_job *job) {
  const yk_engine *engine = job->engine;
  if (job->phase == YK_JOB_PLANNING || job->open_operations)
    return;
  if (engine->operations.sent || engine->operations.working) {
    yk_job_defer(job);
    return;
  }
  yk_error_replace(&job->error, YK_FAIL(YOKE_ERROR_MEMORY,
                                        "the scheduler ran out of host memory and has stopped"));
  end(job);
}

// What a cancelled job has yet to skip may wait for other jobs, and the application need not.
static void report_if_cancelled(yk_job *job) {
  if (!job->is_cancelled || job->active_nodes || !job->undone_nodes || job->has_result ||
      job->graph->hears_skips)
    return;
  yk_job_report(job, job->error.status ? yk_error_raise(&job->error) : yk_job_cancellation());
}

static void begin_recovery(yk_job *job) {
  if (!job->options.recoverable || job->recovery || job->cursor || job->is_cancelled ||
      job->is_refused || !job->undone_nodes)
    return;
  yk_error_keep(&job->error, yk_recovery_begin(job));
  if (job->error.status)
    yk_refuse_whole(job);
}

// Returns how many nodes it issued.
static size_t advance(yk_job *job, size_t limit) {
  if (job->phase == YK_JOB_POSTPONED && !yk_admission_continue(job)) {
    report_if_cancelled(job);
    return 0;
  }
  if (job->engine->is_broken) {
    abandon(job);
    return 0;
  }
  report_if_cancelled(job);
  if (job->wants_new_plan && (job->open_operations || job->blocked))
    return 0;
  if (job->wants_new_plan)
    yk_replan_begin(job);
  if (job->phase == YK_JOB_WAITING && !job->blocked)
    yk_planning_begin(job);
  if (job->phase != YK_JOB_RUNNING || (job->is_refused && job->blocked))
    return 0;
  if (!job->blocked) {
    begin_recovery(job);
    yk_refusals_screen(job);
  }
  size_t issued = job->blocked ? 0 : yk_issue(job, limit);
  if (job->cursor < job->graph->nodes.count) {
    if (!job->blocked && !job->agenda)
      yk_job_wake(job);
  } else if (job->open_operations) {
    if (!job->recovery)
      yk_job_leave_queues(job);
  } else if (job->recovery && !job->is_refused && yk_recovery_continue(job)) {
    yk_job_wake(job);
  } else if (!job->engine->is_broken) {
    end(job);
  }
  return issued;
}

size_t yk_jobs_advance(yk_engine *engine, size_t limit) {
  size_t done = 0;
  while (done < limit && engine->jobs.runnable.first && !engine->needs_rewind) {
    yk_job *job = YK_CONTAINER(yk_list_take(&engine->jobs.runnable), yk_job, agenda_item);
    job->agenda = NULL;
    // Ending costs little, and no more jobs can end than have been issued.
    bool is_finished = job->phase == YK_JOB_RUNNING && !job->undone_nodes && !job->recovery;
    done += !is_finished + advance(job, limit - done);
  }
  return done;
}
