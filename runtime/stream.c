// The stream handle. Each operation becomes a job with a graph of one node, unless it is coalesced.
#include "base/checks.h"
#include "base/process.h"
#include "runtime/operations.h"
#include "runtime/run.h"
#include "runtime/single.h"
#include "runtime/trace.h"

struct yoke_stream {
  yk_refcount refcount;
  yoke_runtime *runtime;
  uv_mutex_t mutex; // Guards the rest, and is held until a job has been submitted.
  yk_error error;
  yk_job *marker;
  bool is_timed; // Until that marker.
  yoke_graph *recording;
  yk_tracer *tracer;
};

yoke_status yoke_stream_create(yoke_runtime *runtime, yoke_stream **out_stream) {
  YK_CLEAR_OUT(out_stream);
  if (!runtime)
    return YK_NULL_HANDLE("the runtime");
  YK_TRY(yk_process_check());
  yoke_stream *stream = calloc(1, sizeof *stream);
  if (!stream)
    return YK_OUT_OF_MEMORY();
  yoke_status status = (stream->tracer = yk_tracer_create(runtime->engine))
                           ? yk_marker_create(runtime->engine, &stream->marker)
                           : YK_OUT_OF_MEMORY();
  if (status != YOKE_OK) {
    yk_tracer_destroy(stream->tracer);
    free(stream);
    return status;
  }
  uv_mutex_init(&stream->mutex);
  yoke_runtime_retain(stream->runtime = runtime);
  *out_stream = stream;
  return YOKE_OK;
}

void yoke_stream_retain(yoke_stream *stream) {
  if (stream)
    yk_retain(&stream->refcount);
}

void yoke_stream_release(yoke_stream *stream) {
  if (!stream || yk_process_is_forked() || !yk_release(&stream->refcount))
    return;
  yoke_runtime *runtime = stream->runtime;
  yk_tracer_destroy(stream->tracer);
  yk_job_submit(stream->marker);
  yk_job_release(stream->marker);
  yoke_graph_release(stream->recording);
  yk_error_clear(&stream->error);
  uv_mutex_destroy(&stream->mutex);
  free(stream);
  yoke_runtime_release(runtime);
}

void yoke_stream_clear_error(yoke_stream *stream) {
  if (!stream || yk_process_is_forked())
    return;
  uv_mutex_lock(&stream->mutex);
  yk_error_clear(&stream->error);
  uv_mutex_unlock(&stream->mutex);
}

static yoke_status begin(const yoke_stream *stream) {
  if (!stream)
    return YK_NULL_HANDLE("the stream");
  YK_TRY(yk_process_check());
  yk_process_watch_thread();
  return YOKE_OK;
}

// Both return the stream's error, which becomes `status` unless it has one.
static yoke_status lock(yoke_stream *stream, yoke_status status) {
  uv_mutex_lock(&stream->mutex);
  yk_error_keep(&stream->error, status);
  return stream->error.status;
}

static yoke_status unlock(yoke_stream *stream, yoke_status status) {
  yk_error_keep(&stream->error, status);
  status = yk_error_raise(&stream->error);
  uv_mutex_unlock(&stream->mutex);
  return status;
}

yoke_status yoke_stream_keep_error(yoke_stream *stream, yoke_status status) {
  if (stream && !yk_process_is_forked()) {
    lock(stream, status);
    uv_mutex_unlock(&stream->mutex);
  }
  return status;
}

// For a locked stream.
static yoke_status create_job(yoke_stream *stream, const yk_draft *draft, yk_job **out_job) {
  YK_TRY(yk_draft_check_data(draft));
  yk_tracer_end_segment(stream->tracer);
  return yk_single_job(stream->runtime->engine, draft, stream->marker, stream->is_timed, out_job);
}

// ---- Operations

static yoke_status explain(const yk_draft *draft, yoke_status status) {
  return status == YOKE_OK ? YOKE_OK
                           : yoke_fail(status, "%s: %s", yk_draft_label(draft), yoke_last_error());
}

// For a locked stream. The graph keeps any error.
static void record(const yoke_stream *stream, yk_draft *draft) {
  if (stream->recording && yk_recorder_lock(stream->recording) == YOKE_OK)
    yk_recorder_unlock(stream->recording, yk_recorder_append(stream->recording, draft));
}

// For a locked stream. It may give no job.
static yoke_status submit(yoke_stream *stream, yk_draft *draft, yk_job **out_job) {
  if (draft->node.kernel && !stream->is_timed && !stream->recording)
    return yk_tracer_submit(stream->tracer, draft, stream->marker, out_job);
  YK_TRY(create_job(stream, draft, out_job));
  record(stream, draft);
  yk_job_submit(*out_job);
  return YOKE_OK;
}

// `status` is that of making the draft.
static yoke_status add(yoke_stream *stream, yk_draft *draft, yoke_status status) {
  yk_job *job = NULL;
  if ((status = lock(stream, explain(draft, status))) == YOKE_OK)
    status = explain(draft, submit(stream, draft, &job));
  if (status != YOKE_OK)
    return unlock(stream, status);
  uv_mutex_unlock(&stream->mutex);
  if (job)
    yk_job_throttle(job);
  yk_job_release(job);
  return YOKE_OK;
}

yoke_status yoke_stream_launch(yoke_stream *stream, const yoke_launch *launch) {
  yk_draft draft;
  YK_TRY(begin(stream));
  return add(stream, &draft, yk_draft_launch(&draft, stream->runtime, launch));
}

yoke_status yoke_stream_copy(yoke_stream *stream, yoke_buffer *target, yoke_region target_region,
                             yoke_buffer *source, yoke_region source_region) {
  yk_draft draft;
  YK_TRY(begin(stream));
  return add(stream, &draft,
             yk_draft_copy(&draft, stream->runtime, target, target_region, source, source_region));
}

yoke_status yoke_stream_fill(yoke_stream *stream, yoke_buffer *target, yoke_region region,
                             const void *pattern, size_t pattern_size) {
  yk_draft draft;
  YK_TRY(begin(stream));
  return add(stream, &draft,
             yk_draft_fill(&draft, stream->runtime, target, region, pattern, pattern_size));
}

// The function may release the stream before this call returns.
yoke_status yoke_stream_host(yoke_stream *stream, yoke_host_function *function, void *user,
                             const yoke_arg *args, size_t arg_count) {
  yk_draft draft;
  YK_TRY(begin(stream));
  yoke_stream_retain(stream);
  yoke_status status =
      add(stream, &draft, yk_draft_host(&draft, stream->runtime, function, user, args, arg_count));
  yoke_stream_release(stream);
  return status;
}

// For a read or a write that the caller waits for. One that is large is a hold, so that this thread
// copies the bytes and not one that would have to be woken.
static yoke_status access_now(yoke_stream *stream, yk_draft *draft, yoke_status status,
                              char *bytes) {
  if ((status = lock(stream, explain(draft, status))) != YOKE_OK)
    return unlock(stream, status);
  yk_engine *engine = stream->runtime->engine;
  yk_node node = draft->node;
  yoke_region region = draft->args[0].arg.region;
  bool is_held = yk_region_bytes(region) > YOKE_MAX_QUEUED_WRITE;
  draft->node.kind = is_held ? YK_NODE_HOLD : node.kind;
  draft->node.arg_count = 1;
  draft->node.user = bytes;
  yk_job *job = NULL;
  status = create_job(stream, draft, &job);
  draft->node = node;
  if (status != YOKE_OK)
    return unlock(stream, explain(draft, status));
  if (node.kind == YK_NODE_WRITE)
    record(stream, draft);
  if ((status = yk_job_run(job, &stream->mutex)) == YOKE_OK && is_held) {
    if (node.kind == YK_NODE_WRITE)
      yk_engine_write(engine, draft->args[0].data, region, bytes);
    else
      yk_engine_read(engine, draft->args[0].data, region, bytes);
    yk_job_interrupt(job);
  }
  yk_job_release(job);
  return status;
}

yoke_status yoke_stream_write(yoke_stream *stream, yoke_buffer *target, yoke_region region,
                              const void *bytes) {
  yk_draft draft;
  YK_TRY(begin(stream));
  yoke_status status =
      yk_draft_access(&draft, stream->runtime, target, region, YOKE_DISCARD, bytes);
  return status == YOKE_OK && draft.args[1].arg.size > YOKE_MAX_QUEUED_WRITE
             ? access_now(stream, &draft, status, (char *)bytes)
             : add(stream, &draft, status);
}

yoke_status yoke_stream_read(yoke_stream *stream, yoke_buffer *source, yoke_region region,
                             void *out_bytes) {
  yk_draft draft;
  YK_TRY(begin(stream));
  return access_now(stream, &draft,
                    yk_draft_access(&draft, stream->runtime, source, region, YOKE_READ, out_bytes),
                    out_bytes);
}

yoke_status yoke_stream_start_read(yoke_stream *stream, yoke_buffer *source, yoke_region region,
                                   void *out_bytes, yoke_run **out_run) {
  YK_CLEAR_OUT(out_run);
  YK_TRY(begin(stream));
  yk_draft draft;
  yoke_run *run = NULL;
  yoke_status status =
      yk_draft_access(&draft, stream->runtime, source, region, YOKE_READ, out_bytes);
  draft.node.user = out_bytes;
  if (status == YOKE_OK)
    status = yk_run_create(stream->runtime, NULL, &(yoke_run_options){0}, &run);
  if ((status = lock(stream, explain(&draft, status))) == YOKE_OK && run)
    status = explain(&draft, create_job(stream, &draft, &run->job));
  if (status != YOKE_OK || !run) {
    yoke_run_release(run);
    return unlock(stream, status);
  }
  yk_job_submit(run->job);
  uv_mutex_unlock(&stream->mutex);
  yk_job_throttle((*out_run = run)->job);
  return YOKE_OK;
}

// ---- Markers and recording

yoke_status yoke_stream_mark(yoke_stream *stream, const yoke_run_options *options,
                             yoke_run **out_run) {
  if (out_run)
    *out_run = NULL;
  YK_TRY(begin(stream));
  yoke_run_options whole;
  yoke_run *run = NULL;
  yk_job *next = NULL;
  yoke_status status = yk_run_create(stream->runtime, options, &whole, &run);
  if (status == YOKE_OK && whole.recoverable)
    status = YK_FAIL(YOKE_ERROR_INVALID, "a marker cannot be recoverable");
  yoke_stream_retain(stream); // The callback may release it before this call returns.
  if ((status = lock(stream, status)) == YOKE_OK &&
      (status = yk_marker_close(stream->marker, &whole, &next)) == YOKE_OK) {
    yk_tracer_end_segment(stream->tracer);
    run->job = stream->marker;
    stream->marker = next;
    stream->is_timed = false;
    if (out_run)
      yoke_run_retain(*out_run = run);
    yk_job_submit(run->job);
  }
  if ((status = unlock(stream, status)) == YOKE_OK)
    yk_job_throttle(run->job);
  yoke_run_release(run);
  yoke_stream_release(stream);
  return status;
}

yoke_status yoke_stream_follow(yoke_stream *stream, yoke_run *run) {
  YK_TRY(begin(stream));
  yoke_status status = !run ? YK_NULL_HANDLE("the run")
                       : run->runtime != stream->runtime
                           ? YK_FAIL(YOKE_ERROR_INVALID, "the run belongs to another runtime")
                           : YOKE_OK;
  if ((status = lock(stream, status)) == YOKE_OK && run)
    status = yk_marker_follow(stream->marker, run->job);
  return unlock(stream, status);
}

yoke_status yoke_stream_time(yoke_stream *stream) {
  YK_TRY(begin(stream));
  if (lock(stream, YOKE_OK) == YOKE_OK)
    stream->is_timed = true;
  return unlock(stream, YOKE_OK);
}

yoke_status yoke_stream_finish(yoke_stream *stream) {
  yoke_run *run;
  YK_TRY(yoke_stream_mark(stream, NULL, &run));
  yoke_status status = yoke_run_wait(run, YOKE_FOREVER);
  yoke_run_release(run);
  return status;
}

yoke_status yoke_stream_record(yoke_stream *stream, yoke_graph *graph) {
  YK_TRY(begin(stream));
  yoke_status status = graph && graph->runtime != stream->runtime
                           ? YK_FAIL(YOKE_ERROR_INVALID, "the graph belongs to another runtime")
                           : YOKE_OK;
  yoke_graph *old = NULL;
  // A recording that lacks an operation must not be run, and can always be ended.
  if ((status = lock(stream, status)) == YOKE_OK || !graph) {
    old = stream->recording;
    yoke_graph_retain(stream->recording = graph);
  }
  status = yoke_graph_keep_error(old, unlock(stream, status));
  yoke_graph_release(old);
  return status;
}
